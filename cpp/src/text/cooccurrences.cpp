// Counts co-occurrences within a memory budget, in four stages: tokenise the corpus, choose the vocabulary, count the
// windows, and unpack the counts into sparse rows, sampling them if they do not fit.
#include "text/cooccurrences.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/agreement.hpp"
#include "ranks/ranks.hpp"
#include "support/message.hpp"
#include "text/corpus/thinning.hpp"
#include "text/corpus/tokens.hpp"
#include "text/corpus/vocabulary.hpp"
#include "text/corpus/windows.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMaxWindow = 10'000;
constexpr double kMinBudget = 1e6;

template <class T>
void require(bool holds, const char* name, const std::string& range, const T& value) {
  if (!holds) throw OptionError(option(name) + " must be " + range + ", got " + option_text(value));
}

Cooccurrences count_on_ranks(const Corpus& corpus, const CorpusOptions& options, Run& run) {
  check_options(options);
  run.ranks().require_same("window", option_text(options.window));
  run.ranks().require_same("min_count", option_text(options.min_count));
  run.ranks().require_same("max_words", option_text(options.max_words));

  const MemoryPlan plan(options.memory_budget);
  Spool spool(plan.spool());
  Tokens tokens = read_tokens(corpus, plan, spool, run);
  Cooccurrences result;
  result.vocabulary = choose_vocabulary(tokens, options, plan, run);
  std::vector<std::int32_t> numbers = vocabulary_indices(tokens.dictionary, result.vocabulary, run);
  tokens.dictionary = {};

  PairCounts counts(result.vocabulary.counts, options.window, plan, spool, run);
  count_windows(tokens, numbers, counts, plan, spool, run);
  numbers = std::vector<std::int32_t>();
  counts.finish();
  const double capacity = (plan.result() - bytes_of(result.vocabulary)) / kBytesPerPair;
  unpack_pairs(counts, static_cast<std::int64_t>(std::min(capacity, 1e18)), result, run);
  if (result.n_pairs_found == 0) {
    throw std::invalid_argument(
        "no two words of the vocabulary share a sentence; put a sentence on each line, "
        "or in each list, not a word");
  }
  const int n_steps = millions_of_tokens(tokens.count);
  run.report({"count", n_steps, n_steps, run.seconds(), 0, {}});
  return result;
}

}  // namespace

void check_options(const CorpusOptions& options) {
  require(options.window >= 1 && options.window <= kMaxWindow, "window", "from 1 to " + std::to_string(kMaxWindow),
          options.window);
  require(options.min_count >= 1, "min_count", "at least 1", options.min_count);
  require(options.max_words.value_or(2) >= 2, "max_words", "at least 2", options.max_words);
  require(options.memory_budget >= kMinBudget && std::isfinite(options.memory_budget), "memory_budget",
          "a finite number of bytes, at least 1e6", options.memory_budget);
}

Cooccurrences count_cooccurrences(const Corpus& corpus, const CorpusOptions& options, Run& run) {
  Cooccurrences result;
  run.ranks().collective_scope("counting co-occurrences", [&] { result = count_on_ranks(corpus, options, run); });
  return result;
}

}  // namespace parlearn::detail
