// A fit's course: annealing, sweeps until the likelihood levels off, and the mean of the last sweeps' counts.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/agreement.hpp"
#include "core/pass_log.hpp"
#include "decomposition/lda/likelihood.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace lda {
namespace {

constexpr int kSweepsPerRound = 10;  // between looks at the likelihood
constexpr int kSweepsPerStep = 5;    // between changes of the priors
constexpr int kSweepsPerSample = 2;  // between the states that are averaged
// These were chosen on 20 newsgroups and Wikipedia, at 50 and 1,000 topics.
constexpr double kAnnealedShare = 0.7;  // of a given number of sweeps
constexpr double kLevelGain = 5e-3;     // of the log-likelihood, in a round
constexpr int kMostSweeps = 1000;
constexpr int kBatchSweeps = 30;

// In sweeps. Between `fewest` and `most`, the fit ends once the likelihood is level.
struct SweepPlan {
  int annealed;
  int fewest;
  int most;
};

// The priors are learned only after the annealing, whose high beta would lead alpha to empty some topics for good.
SweepPlan plan_sweeps(const LatentDirichletAllocationOptions& options, std::int64_t occurrences) {
  if (const std::optional<int> sweeps = options.max_iter) {
    return {static_cast<int>((options.learn_priors ? kAnnealedShare / 2 : kAnnealedShare) * *sweeps), *sweeps, *sweeps};
  }
  // A small corpus gets more sweeps, which cost it little.
  const auto rounds = static_cast<int>(std::clamp<std::int64_t>(2'000'000 / (occurrences + 1), 3, 30));
  return {rounds * kSweepsPerRound, (rounds + (options.learn_priors ? 6 : 1)) * kSweepsPerRound, kMostSweeps};
}

// Of a topic, in a document and for a word.
struct MeanCounts {
  double in_document;
  double of_word;
};

// The priors start at half of the mean counts, and fall geometrically as `left` goes from 1 to 0. Occurrences then
// change topics freely while the topics form, and the chain reaches a given likelihood in about half of the sweeps.
Priors annealed(Priors priors, const MeanCounts& means, double left) {
  constexpr double kMostAlphaScale = 10;
  for (double& alpha : priors.alpha)
    alpha *= std::pow(std::clamp(means.in_document / 2 / alpha, 1.0, kMostAlphaScale), left);
  priors.beta *= std::pow(std::max(1.0, means.of_word / 2 / priors.beta), left);
  return priors;
}

// Runs task(place) for each word of the grid.
template <class Task>
void for_each_word(const WordBands& words, std::int32_t n_topics, Run& run, const Task& task) {
  run.for_ranges(static_cast<std::int64_t>(words.words.size()), grain_for(n_topics),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t place = begin; place < end; ++place) task(place);
                 });
}

// Sweeps, and leaves in state.components the sum of several states' n_wt. Returns their number.
int run_chain(TopicSampler& sampler, const SweepPlan& plan, const MeanCounts& means, bool learns, double weight,
              LDAState& state, Run& run) {
  const TopicGrid& grid = sampler.grid();
  Priors& priors = state.priors;
  const double of_earlier_counts = log_likelihood(sampler, priors, run);
  sampler.initialize();

  int n_samples = 0;
  for (int& done = state.n_iter; done < plan.most;) {
    // The rounds end at the last sweep, so only the first can be short.
    const int end = done + 1 + ((plan.most - done - 1) % kSweepsPerRound);
    const bool averages = end >= plan.fewest;
    if (n_samples > 0) {
      run.for_each(grid.n_topics, [&](std::int64_t topic, int /*thread*/) {
        std::fill_n(&state.components[topic * state.n_features], state.n_features, 0.0);
      });
      n_samples = 0;
    }
    while (done < end) {
      const int count = std::min(end - done, averages ? kSweepsPerSample : kSweepsPerStep);
      sampler.sweep(count, done < plan.annealed
                               ? annealed(priors, means, 1 - (static_cast<double>(done) / plan.annealed))
                               : priors);
      done += count;
      if (learns && done > plan.annealed) learn_priors(sampler, priors, run);
      if (!averages || (done <= plan.annealed && done < end)) continue;
      for_each_word(grid.words, grid.n_topics, run, [&](std::int64_t place) {
        grid.words.for_each_count(place, grid.n_topics, [&](std::int64_t topic, std::int32_t held) {
          state.components[(topic * state.n_features) + grid.words.words[place]] += held;
        });
      });
      ++n_samples;
    }
    const double loss = weight > 0 ? (of_earlier_counts - log_likelihood(sampler, priors, run)) / weight : 0;
    const bool is_level = averages && !state.history.empty() && state.history.back().loss - loss <= kLevelGain * loss;
    log_pass({"fit", done, plan.most, 0, loss, {}}, state.history, run);
    if (is_level) break;
  }
  return n_samples;
}

// Puts a model's counts of the grid's words into the grid. Returns each topic's total over the other words.
std::vector<std::int64_t> load_counts(const LDAState& earlier, double unit, TopicGrid& grid, Run& run) {
  std::vector<std::int64_t> other_totals(grid.n_topics);
  WordBands& words = grid.words;
  run.for_each(grid.n_topics, [&](std::int64_t topic, int /*thread*/) {
    const double* const row = &earlier.components[topic * earlier.n_features];
    double others = 0;
    for (std::int64_t word = 0; word < earlier.n_features; ++word) others += row[word] - earlier.priors.beta;
    for (std::size_t place = 0; place < words.words.size(); ++place) {
      const double count = row[words.words[place]] - earlier.priors.beta;
      words.state[words.runs[place].state + topic] = static_cast<std::int32_t>(std::rint(count / unit));
      others -= count;
    }
    other_totals[topic] = static_cast<std::int64_t>(std::clamp(others / unit, 0.0, 1e18));
  });
  return other_totals;
}

// With `earlier`, the documents are added to that model.
LDAState fit(const FeatureMatrix& X, const LatentDirichletAllocationOptions& options, const LDAState* earlier,
             Run& run) {
  LDAState state;
  state.settings = options;
  const std::int64_t n_topics = options.n_components;
  const std::int64_t n_words = state.n_features = X.cols();
  state.settings.doc_topic_prior = options.doc_topic_prior.value_or(1 / static_cast<double>(n_topics));
  state.settings.topic_word_prior = options.topic_word_prior.value_or(1 / static_cast<double>(n_topics));
  state.priors = {std::vector<double>(n_topics, *state.settings.doc_topic_prior), *state.settings.topic_word_prior};
  require_memory(8 * static_cast<double>(n_topics) * static_cast<double>(n_words),
                 "a model with this " + option("n_components"));

  double largest_earlier = 0;
  if (earlier != nullptr) {
    state.priors = earlier->priors;
    state.n_batches = earlier->n_batches + 1;
    largest_earlier = *std::max_element(earlier->components.begin(), earlier->components.end());
  }
  const OccurrenceCounts found = count_occurrences(X, largest_earlier, run);
  TopicGrid grid = lay_out_topics(X, found, static_cast<std::int32_t>(n_topics), shape_for_topics(found, run),
                                  earlier != nullptr, options.random_state, run);
  std::vector<std::int64_t> other_totals;
  if (earlier != nullptr) other_totals = load_counts(*earlier, found.unit, grid, run);
  const std::uint64_t seed = Random(options.random_state, Stream::kBatches, state.n_batches).next();
  TopicSampler sampler(std::move(grid), found.unit, n_words, std::move(other_totals), seed, run);
  const WordBands& words = sampler.grid().words;
  state.components = Buffer<double>(n_topics * n_words);

  const double per_topic = found.sum / static_cast<double>(n_topics);
  const MeanCounts means{per_topic / static_cast<double>(std::max<std::int64_t>(1, run.ranks().sum(X.rows()))),
                         per_topic / static_cast<double>(std::max<std::size_t>(1, words.words.size()))};
  // The topics of an earlier model have formed, so a batch needs few sweeps.
  const SweepPlan plan =
      earlier != nullptr ? SweepPlan{0, kBatchSweeps, kBatchSweeps} : plan_sweeps(options, found.total);
  const int n_samples = found.total == 0 ? 0
                                         : run_chain(sampler, plan, means, options.learn_priors && earlier == nullptr,
                                                     found.sum, state, run);
  if (!options.max_iter) state.settings.max_iter = std::max(1, state.n_iter);

  const double scale = found.unit / std::max(1, n_samples);
  run.for_each(n_topics, [&](std::int64_t topic, int /*thread*/) {
    for (std::int64_t word = 0; word < n_words; ++word) {
      const std::int64_t at = (topic * n_words) + word;
      const bool keeps = earlier != nullptr && found.of_word[word] == 0;
      state.components[at] = keeps ? earlier->components[at] : (state.components[at] * scale) + state.priors.beta;
    }
  });
  return state;
}

}  // namespace

void check_options(const LatentDirichletAllocationOptions& options) {
  if (options.n_components < 1 || options.n_components > kMaxTopics) {
    throw OptionError(option("n_components") + " must be from 1 to 65,535, not " +
                      std::to_string(options.n_components));
  }
  for (const auto& [name, prior] : {std::pair{"doc_topic_prior", options.doc_topic_prior},
                                    std::pair{"topic_word_prior", options.topic_word_prior}}) {
    if (prior && (std::isnan(*prior) || *prior < kLeastPrior || *prior > kLargestPrior)) {
      throw OptionError(option(name) + " must be from 1e-8 to 1e4, not " + option_text(*prior));
    }
  }
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("mean_change_tol", options.mean_change_tol);
  check_at_least_one("max_doc_update_iter", options.max_doc_update_iter);
}

}  // namespace lda

void OptionFields<LatentDirichletAllocationOptions>::check_resolved(const Options& options) {
  lda::check_options(options);
  if (!options.doc_topic_prior || !options.topic_word_prior || !options.max_iter) {
    throw std::invalid_argument("an option was left empty");
  }
}

LatentDirichletAllocation fit_lda_part(Transport* transport, const FeatureMatrix& part,
                                       const LatentDirichletAllocationOptions& options, const RunContext& context) {
  Run run(context, transport);
  LDAState state;
  run.ranks().collective_scope("fit_lda", [&] {
    lda::check_options(options);
    require_same_fields(options, run.ranks());
    state = lda::fit(check_local_rows(part, "X", run), options, nullptr, run);
  });
  return LDAAccess::publish(std::move(state));
}

}  // namespace detail

LatentDirichletAllocation fit_lda(const FeatureMatrix& X, const LatentDirichletAllocationOptions& options,
                                  const RunContext& context) {
  return detail::fit_lda_part(nullptr, X, options, context);
}

LatentDirichletAllocation partial_fit(const LatentDirichletAllocation& model, const FeatureMatrix& X,
                                      const RunContext& context) {
  detail::Run run(context);
  detail::check_features(X, model.n_features(), "X", run);
  return detail::LDAAccess::publish(detail::lda::fit(X, model.settings(), &detail::LDAAccess::state(model), run));
}

}  // namespace parlearn
