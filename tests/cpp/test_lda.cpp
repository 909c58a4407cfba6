#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "decomposition/lda/gamma.hpp"
#include "decomposition/lda/likelihood.hpp"
#include "parlearn/lda.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {
namespace lda_tests {

using namespace detail;
using namespace detail::lda;

// An occurrence, with its document and its word numbered in the order in which they are met.
struct Token {
  int document;
  int word;
  int topic;
  int weight;
};

std::vector<Token> tokens_of(const TopicGrid& grid) {
  std::map<std::pair<const DocumentBand*, std::uint32_t>, int> documents;
  std::map<std::int64_t, int> words;
  std::vector<Token> tokens;
  for (const DocumentBand& band : grid.documents) {
    const kernels::Occurrence* next = band.occurrences.data();
    for (const kernels::WordRun& run : band.runs) {
      for (int copy = 0; copy < run.size; ++copy, ++next) {
        const int document = documents.emplace(std::pair{&band, next->document}, documents.size()).first->second;
        tokens.push_back({document, words.emplace(run.state, words.size()).first->second, next->topic, next->weight});
      }
    }
  }
  return tokens;
}

// log p(w, z) by the chain rule, which needs no gamma function for weights of 1.
double joint(const std::vector<Token>& tokens, const Priors& priors, double n_words) {
  const double alpha_sum = std::accumulate(priors.alpha.begin(), priors.alpha.end(), 0.0);
  std::map<std::pair<int, int>, int> in_document;
  std::map<std::pair<int, int>, int> of_word;
  std::map<int, int> lengths;
  std::map<int, int> totals;
  double sum = 0;
  for (const Token& token : tokens) {
    sum += std::log((in_document[{token.document, token.topic}]++ + priors.alpha[token.topic]) /
                    (lengths[token.document]++ + alpha_sum) * (of_word[{token.word, token.topic}]++ + priors.beta) /
                    (totals[token.topic]++ + (n_words * priors.beta)));
  }
  return sum;
}

TopicSampler start(const FeatureMatrix& counts, int n_topics, GridShape shape, Run& run) {
  const OccurrenceCounts found = count_occurrences(counts, 0, run);
  return {lay_out_topics(counts, found, n_topics, shape, false, 1, run), found.unit, counts.cols(), {}, 2, run};
}

// Six occurrences, and three topics that have nearly all of the prior. The others only change the sampler's path.
void check_posterior(int n_topics, const std::vector<int>& live) {
  const std::vector<double> values{2, 1, 0, 1, 0, 2};
  const RunContext context;
  Run run(context);
  TopicSampler sampler = start(MatrixView(values.data(), 2, 3), n_topics, {1, 1}, run);
  Priors priors{std::vector<double>(n_topics, kLeastPrior), 0.4};
  for (int topic = 0; topic < 3; ++topic) priors.alpha[live[topic]] = 0.4 + (0.3 * topic);
  sampler.initialize();
  sampler.sweep(100, priors);

  constexpr int kStates = 729;
  constexpr int kDraws = 12'000;
  std::vector<double> expected(kStates);
  std::vector<Token> tokens = tokens_of(sampler.grid());
  for (int state = 0; state < kStates; ++state) {
    for (int at = 0, rest = state; at < 6; ++at, rest /= 3) tokens[at].topic = live[rest % 3];
    expected[state] = std::exp(joint(tokens, priors, 3));
  }
  const double scale = kDraws / std::accumulate(expected.begin(), expected.end(), 0.0);
  std::vector<double> seen(kStates);
  for (int draw = 0; draw < kDraws; ++draw) {
    sampler.sweep(4, priors);
    int state = 0;
    for (int at = 5; at >= 0; --at) {
      const auto found = std::find(live.begin(), live.end(), sampler.grid().documents[0].occurrences[at].topic);
      state = (3 * state) + static_cast<int>((found - live.begin()) % 3);
    }
    ++seen[state];
  }
  double chi_squared = 0;
  for (int state = 0; state < kStates; ++state) {
    chi_squared += std::pow(seen[state] - (scale * expected[state]), 2) / (scale * expected[state]);
  }
  CHECK_NEAR(chi_squared, kStates - 1, 5 * std::sqrt(2.0 * kStates));
}

TEST(lda_vector_scan_samples_the_enumerated_posterior) {
  check_posterior(3, {0, 1, 2});
  check_posterior(120, {5, 69, 118});
}

TEST(lda_lists_and_the_tree_sample_the_enumerated_posterior) { check_posterior(150, {3, 19, 149}); }

// Long and short documents, and common and rare words.
std::vector<double> mixed_counts(int n_documents, int n_words) {
  Random random(0, Stream::kSynthetic);
  std::vector<double> values(static_cast<std::size_t>(n_documents) * n_words);
  for (std::int64_t document = 0; document < n_documents; ++document) {
    for (std::int64_t left = random.below(document % 4 == 0 ? 150 : 15); left > 0; --left) {
      ++values[(document * n_words) + static_cast<std::int64_t>(std::pow(n_words, random.uniform())) - 1];
    }
  }
  return values;
}

TEST(lda_counts_match_the_assignments_on_any_threads) {
  const std::vector<double> values = mixed_counts(120, 200);
  for (const int n_topics : {1, 7, 200}) {
    const Priors priors{std::vector<double>(n_topics, 0.2), 0.05};
    std::vector<double> likelihoods;
    for (const int threads : {1, 3}) {
      RunContext context;
      context.n_jobs = threads;
      Run run(context);
      TopicSampler sampler = start(MatrixView(values.data(), 120, 200), n_topics, {4, 6}, run);
      sampler.initialize();
      sampler.sweep(8, priors);
      const std::vector<Token> tokens = tokens_of(sampler.grid());
      CHECK(static_cast<double>(tokens.size()) == std::accumulate(values.begin(), values.end(), 0.0));
      std::vector<std::int64_t> totals(n_topics);
      for (const Token& token : tokens) totals[token.topic] += token.weight;
      CHECK(std::equal(totals.begin(), totals.end(), sampler.totals().begin()));
      likelihoods.push_back(log_likelihood(sampler, priors, run));
      CHECK_NEAR(likelihoods.back(), joint(tokens, priors, 200), 1e-6);
    }
    CHECK(likelihoods[0] == likelihoods[1]);
  }
}

TEST(lda_gamma_functions_are_accurate) {
  double log_factorial = 0;
  double harmonic = -0.5772156649015329;
  for (int n = 1; n < 40; ++n) {
    CHECK_NEAR(log_gamma(n), log_factorial, 1e-10);
    CHECK_NEAR(digamma(n), harmonic, 1e-10);
    log_factorial += std::log(n);
    harmonic += 1.0 / n;
  }
  CHECK_NEAR(log_gamma(0.5), 0.5723649429247001, 1e-10);
}

TEST(lda_finds_two_vocabularies_and_adds_a_batch) {
  const std::vector<double> values{9, 5, 0, 0, 8, 4, 0, 0, 0, 0, 3, 9, 0, 0, 4.5, 9};
  const MatrixView X(values.data(), 4, 4);
  LatentDirichletAllocationOptions options;
  options.n_components = 2;
  options.doc_topic_prior = options.topic_word_prior = 0.01;
  const LatentDirichletAllocation model = fit_lda(X, options);
  const std::int64_t first = model.top_words(0, 1)[0] == 0 ? 0 : 1;
  CHECK(model.top_words(first, 2) == std::vector{0, 1});
  CHECK(model.top_words(1 - first, 2) == std::vector{3, 2});
  std::vector<double> mixes(8);
  model.transform(X, MatrixView(mixes.data(), 4, 2));
  CHECK(mixes[first] > 0.99 && mixes[7 - first] > 0.99);
  CHECK_NEAR(model.perplexity(X), std::exp(-model.score(X) / 51.5), 1e-9);
  CHECK_NEAR(partial_fit(model, X).components()(first, 0), 34.01, 0.3);
  CHECK_THROWS(std::invalid_argument, "a column for each topic", model.transform(X, MatrixView(mixes.data(), 4, 1)));
  options.topic_word_prior = 0;
  CHECK_THROWS(std::invalid_argument, "topic_word_prior", fit_lda(X, options));
}

}  // namespace lda_tests
}  // namespace
}  // namespace parlearn::test
