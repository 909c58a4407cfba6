#include "recommenders/checkpoints/checkpoint_codec.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "parlearn/errors.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/checkpoints/model_settings_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kStageKey = "checkpoint.stage";
constexpr const char* kSearchVersionKey = "checkpoint.search_version";
constexpr const char* kStateVersionKey = "checkpoint.version";
constexpr std::array<Choice<CheckpointStage>, 3> kStages{
    {{"search", CheckpointStage::kSearch}, {"fit", CheckpointStage::kFit}, {"finished", CheckpointStage::kFinished}}};

int search_version_of(const ContainerReader& file) {
  return file.has(kSearchVersionKey) ? file.scalar<std::int32_t>(kSearchVersionKey) : 1;
}

std::string tensor_name(const StateTable& table) {
  return (table.of_users ? "checkpoint.users." : "checkpoint.items.") + table.name;
}

// Converting to the ratings' units rounds, so a model of ratings is also saved in the solver's units, to resume
// exactly.
StateTables tables_of(const RunState& state) {
  StateTables tables = state.tables;
  if (!predicts_ratings(state.settings)) return tables;
  for (const RunSide* side : {&state.users, &state.items}) {
    tables.push_back({"factors", side == &state.users, side->factors});
    tables.push_back({"biases", side == &state.users, as_column(side->biases)});
  }
  return tables;
}

Buffer<float> scaled(Span<const float> values, float unit) {
  Buffer<float> result(values.size());
  std::transform(values.begin(), values.end(), result.begin(), [unit](float value) { return value * unit; });
  return result;
}

void copy_biases(const RunSide& trained, float unit, FactorSide& side) {
  side.biases = scaled(trained.biases, unit);
  side.baseline_biases = scaled(trained.baseline_biases, 1);
}

}  // namespace

std::optional<std::string> checkpoint_stage_name(const ContainerReader& file) {
  return file.has_metadata(kStageKey) ? std::optional(file.metadata(kStageKey)) : std::nullopt;
}

CheckpointStage read_stage(const ContainerReader& file) {
  const std::optional<std::string> name = checkpoint_stage_name(file);
  if (!name) {
    throw std::invalid_argument(file.name() + " is a saved model and no checkpoint; choose another path for those");
  }
  if (*name == "finished") return CheckpointStage::kFinished;
  return *name == "fit" ? CheckpointStage::kFit : CheckpointStage::kSearch;
}

bool is_resumable_version(const ContainerReader& file) {
  return file.metadata(kStateVersionKey) == std::to_string(kCheckpointVersion) &&
         search_version_of(file) <= kSearchVersion;
}

void check_fresh_checkpoint(const std::filesystem::path& path) {
  if (!FileReplacement(path).has_older_file()) return;
  try {
    if (read_stage(ContainerReader(open_file(path))) == CheckpointStage::kFinished) return;
  } catch (const ModelFileError& error) {
    throw std::invalid_argument(std::string(error.what()) +
                                ", so no checkpoint will replace it; remove it or choose another path");
  }
  throw OptionError(path.string() + " is the checkpoint of an unfinished fit; set " + option("resume") +
                    " to go on from it, or remove it");
}

void add_journal(ContainerWriter& file, const Journal& journal) {
  file.add_metadata(kStateVersionKey, std::to_string(kCheckpointVersion));
  file.add_metadata(kStageKey, name_in(kStages, journal.stage));
  file.add_scalar<std::uint8_t>("checkpoint.warm", journal.is_warm ? 1 : 0);
  file.add_scalar<std::int32_t>(kSearchVersionKey, journal.search_version);
  const auto add_column = [&](const std::string& name, auto field) {
    std::vector<std::decay_t<decltype(RunProgress{}.*field)>> column;
    column.reserve(journal.runs.size());
    for (const RunProgress& run : journal.runs) column.push_back(run.*field);
    file.add_vector("checkpoint.runs." + name, std::move(column));
  };
  add_column("passes", &RunProgress::passes);
  add_column("score", &RunProgress::score);
  add_column("best_pass", &RunProgress::best_pass);
  add_column("best_score", &RunProgress::best_score);
}

Journal read_journal(const ContainerReader& file, std::int64_t n_passes) {
  Journal journal{read_stage(file), file.scalar<std::uint8_t>("checkpoint.warm") != 0, {}};
  journal.search_version = search_version_of(file);
  const auto passes = file.buffer<std::int32_t>("checkpoint.runs.passes");
  const auto scores = file.buffer<double>("checkpoint.runs.score", passes.size());
  const auto best_passes = file.buffer<std::int32_t>("checkpoint.runs.best_pass", passes.size());
  const auto best_scores = file.buffer<double>("checkpoint.runs.best_score", passes.size());
  if (passes.empty() || (journal.stage != CheckpointStage::kSearch && passes.size() > 1)) {
    file.refuse("checkpoint.runs do not match its stage");
  }
  for (std::int64_t run = 0; run < passes.size(); ++run) {
    n_passes -= passes[run];
    if (best_passes[run] < 0 || best_passes[run] > passes[run] || n_passes < 0) {
      file.refuse("checkpoint.runs do not match the history");
    }
    journal.runs.push_back({passes[run], scores[run], best_passes[run], best_scores[run]});
  }
  return journal;
}

ContainerWriter encode_run(const RecommenderState& model, const RunState& state, FactorModel& biases, Ranks& ranks) {
  copy_biases(state.users, state.bias_unit, biases.users);
  copy_biases(state.items, state.bias_unit, biases.items);
  const auto add_factors = [&](ContainerWriter& file, const std::string& name, Axis axis) {
    const ModelSide& side = axis == Axis::kUsers ? model.users : model.items;
    const MatrixView<float> factors = (axis == Axis::kUsers ? state.users : state.items).factors;
    // A row with no event is never trained on, and may still hold its random start.
    const auto make_row = [factors, &side, unit = state.factor_unit](std::int64_t row, float* target) {
      for (std::int64_t col = 0; col < factors.cols(); ++col) {
        target[col] = side.counts[row] > 0 ? factors(row, col) * unit : 0;
      }
    };
    file.add_generated_rows(name, factors.rows(), factors.cols(), make_row);
  };
  ContainerWriter file = encode_in_training(model, kind_of(state.settings), ranks);
  std::visit([&](const auto& options) { add_options(file, "", options); }, state.settings);
  add_factor_model(file, biases, model.predicts_ratings, {"", true, ranks}, add_factors);
  for (const StateTable& table : tables_of(state)) {
    const MatrixView<float> rows = table.rows;
    const auto add = [&](ContainerWriter& target) {
      target.add_rows(tensor_name(table), {rows.data(), rows.rows(), rows.cols(), rows.stride()});
    };
    table.of_users ? file.add_shares(ranks, add) : add(file);
  }
  return file;
}

void restore_run(const ContainerReader& file, const RunState& state, Run& run) {
  const RankRanges users = run.ranks().ranges(state.users.factors.rows());
  const auto read = [&](const std::string& name, bool of_users, MatrixView<float> rows) {
    file.read_rows(name, of_users ? users.total() : rows.rows(), of_users ? users.begin(run.ranks().rank()) : 0, rows);
    run.check_interrupt();
  };
  for (const StateTable& table : tables_of(state)) read(tensor_name(table), table.of_users, table.rows);
  if (predicts_ratings(state.settings)) return;
  read("users.factors", true, state.users.factors);
  read("items.factors", false, state.items.factors);
}

}  // namespace parlearn::detail
