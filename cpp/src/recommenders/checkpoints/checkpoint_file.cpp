// Decides when a fit writes its checkpoint, and resumes a fit from one.
#include "recommenders/checkpoints/checkpoint_file.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <variant>

#include "container/settings_codec.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/trend.hpp"
#include "recommenders/checkpoints/checkpoint_codec.hpp"
#include "recommenders/checkpoints/fit_identity.hpp"
#include "recommenders/checkpoints/model_settings_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

// Seconds between writes, and the least ratio of training time to writing time, which caps the overhead near 3%.
constexpr double kDefaultInterval = 60;
constexpr double kMinTrainingToWriteRatio = 30;
// Events let the model mask seen items. More of them would need much memory, and be most of every write.
constexpr std::int64_t kMaxEventsKept = 5'000'000;

// All of a model but what training changes.
RecommenderState describe(const TrainingData& data, double global_bias, const ModelSettings& settings, Run& run) {
  RecommenderState model;
  data.describe(model);
  model.global_bias = global_bias;
  model.predicts_ratings = predicts_ratings(settings);
  TrainingData::set_events(model, sort_into_rows(data.source.events, data.n_users, data.n_items, global_bias, run),
                           run);
  model.timeline = data.timeline(run);
  model.trend = choose_trend(model, run);
  if (model.n_events > kMaxEventsKept) {
    model.events.reset();
    model.timeline.reset();
  }
  return model;
}

std::uint64_t& seed_in(ModelSettings& settings) {
  return std::visit([](auto& options) -> std::uint64_t& { return options.random_state; }, settings);
}

class CheckpointFile final : public Checkpoints {
 public:
  CheckpointFile(FitStart start, const TrainingData& data, double global_bias, const FitExtras& extras,
                 std::vector<Progress>& history, Run& run)
      : Checkpoints(std::move(start)),
        options_(extras.checkpoint),
        history_(history),
        run_(run),
        given_settings_(start_.settings),
        resumed_file_(open_resumed_file()),
        model_(describe(data, global_bias, given_settings_, run)),
        identity_(model_, data.source, extras, run),
        next_write_(run.seconds() + options_.interval.value_or(kDefaultInterval)) {
    journal_.is_warm = start_.is_warm;
    if (resumed_file_) {
      resume(*resumed_file_);
    } else if (options_.resume) {
      notify(Resumption::kAfresh,
             "There is no checkpoint at " + options_.path.string() + " yet, so training starts afresh.");
    }
  }

  RunProgress& begin_run(const RunState& state) override {
    state_ = state;
    if (journal_.stage == CheckpointStage::kFinished) state_.tables.clear();
    if (++runs_begun_ > journal_.runs.size()) journal_.runs.emplace_back();
    if (resumed_file_ && runs_begun_ == journal_.runs.size()) {
      restore_run(*resumed_file_, state_, run_);
      resumed_file_.reset();
    }
    last_check_ = {run_.seconds(), history_.size()};
    return journal_.runs[runs_begun_ - 1];
  }

  [[nodiscard]] int passes_until_check() const override { return passes_until_check_; }

  void save_if_due(const std::function<void()>& synchronize) override {
    const double now = run_.seconds();
    const double pass_seconds = (now - last_check_.seconds) / static_cast<double>(history_.size() - last_check_.passes);
    // The ranks' clocks differ, so the first one's decides.
    const double passes_left = run_.ranks().allgather((next_write_ - now) / std::max(pass_seconds, 1e-9))[0];
    // Check again after half of those passes, since later ones may be slower.
    passes_until_check_ = static_cast<int>(std::clamp(passes_left / 2, 1.0, 1e6));
    if (passes_left <= 0 && !resumed_file_) {
      if (synchronize) synchronize();
      write();
      const double end = run_.seconds();
      next_write_ =
          end + options_.interval.value_or(std::max(kDefaultInterval, kMinTrainingToWriteRatio * (end - now)));
    }
    last_check_ = {run_.seconds(), history_.size()};
  }

  void end_search() override {
    if (journal_.stage != CheckpointStage::kSearch) return;
    journal_ = {CheckpointStage::kFit, journal_.is_warm, {}};
    runs_begun_ = 0;
    passes_until_check_ = 1;
    resumed_file_.reset();
  }

  void finish(Span<const float> item_prior) override {
    if (std::exchange(journal_.stage, CheckpointStage::kFinished) == CheckpointStage::kFinished) return;
    state_.tables.clear();
    write(item_prior);
  }

 private:
  struct Timestamp {
    double seconds = 0;
    std::size_t passes = 0;
  };

  // Only the first rank reads the whole file, to verify it.
  std::optional<ContainerReader> open_resumed_file() {
    Ranks& ranks = run_.ranks();
    std::optional<ContainerReader> file;
    if (ranks.rank() == 0) {
      if (!options_.resume) {
        check_fresh_checkpoint(options_.path);
      } else if (FileReplacement(options_.path).has_older_file()) {
        file.emplace(open_file(options_.path));
        read_stage(*file);
      }
    }
    if (!ranks.any(file.has_value())) return file;
    const std::uint32_t checksum = ranks.allgather(file ? file->checksum() : 0)[0];
    if (!file) file.emplace(open_file(options_.path), checksum);
    return file;
  }

  void resume(const ContainerReader& file) {
    const CheckpointStage stage = read_stage(file);
    ModelSettings saved = read_settings(file);
    if (options_.adopt_seed) seed_in(given_settings_) = seed_in(saved);
    identity_.check(file, given_settings_);
    if (saved.index() != given_settings_.index() || n_factors_of(saved) != n_factors_of(given_settings_)) {
      file.refuse("its settings do not match its options");
    }
    start_.search_is_done = stage != CheckpointStage::kSearch;
    start_.settings = start_.search_is_done ? saved : given_settings_;
    if (!is_resumable_version(file)) {
      start_.warm_start = decode_recommender(file);
      start_.is_warm = journal_.is_warm = true;
      notify(Resumption::kWarmStart, "The solver's state in " + file.name() +
                                         " is from another release, so training makes a warm start from its model.");
      resumed_file_.reset();
      return;
    }
    history_ = read_history(file);
    journal_ = read_journal(file, static_cast<std::int64_t>(history_.size()));
    start_.search_version = journal_.search_version;
    if (start_.search_is_done) start_.is_warm = journal_.is_warm;
    journal_.is_warm = start_.is_warm;
    const std::string pass = std::to_string(history_.size());
    notify(Resumption::kContinued,
           "Resuming from " + file.name() +
               (stage == CheckpointStage::kFinished ? ", which is finished." : ", after pass " + pass + "."));
  }

  void notify(Resumption how, const std::string& sentence) const {
    if (options_.on_resume) options_.on_resume(how, sentence);
  }

  void write(Span<const float> item_prior = {}) {
    model_.history = history_;
    FactorModel biases{{}, {}, Buffer<float>(item_prior.size()), time_axis_};
    std::copy(item_prior.begin(), item_prior.end(), biases.item_prior.begin());
    ContainerWriter file = encode_run(model_, state_, biases, run_.ranks());
    identity_.add_to(file, given_settings_);
    add_journal(file, journal_);
    file.save(options_.path, run_);
  }

  const CheckpointOptions& options_;
  std::vector<Progress>& history_;
  Run& run_;
  ModelSettings given_settings_;
  std::optional<ContainerReader> resumed_file_;  // until its state is restored
  RecommenderState model_;
  FitIdentity identity_;
  double next_write_;
  Journal journal_;
  std::size_t runs_begun_ = 0;
  RunState state_;
  Timestamp last_check_;
  int passes_until_check_ = 1;
};

}  // namespace

std::unique_ptr<Checkpoints> open_checkpoints(const TrainingData& data, double global_bias,
                                              const ModelSettings& settings, const FitExtras& extras,
                                              std::vector<Progress>& history, Run& run) {
  const CheckpointOptions& options = extras.checkpoint;
  check_nonnegative("checkpoint_interval", options.interval);
  if (!options.path.empty()) {
    return std::make_unique<CheckpointFile>(fresh_start(settings, extras), data, global_bias, extras, history, run);
  }
  if (options.resume || options.interval) {
    throw std::invalid_argument(std::string(options.resume ? "resume" : "checkpoint_interval") +
                                " needs the path of a checkpoint");
  }
  return no_checkpoints(data, global_bias, settings, extras, history, run);
}

}  // namespace parlearn::detail
