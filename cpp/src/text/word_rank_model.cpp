#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/agreement.hpp"
#include "text/cooccurrences.hpp"
#include "text/word_rank_solver.hpp"
#include "text/word_rank_state.hpp"

namespace parlearn {
namespace detail {
namespace {

// If n_factors is too large for even this many words to fit in memory, the fit is refused before the corpus is read.
constexpr std::int64_t kSmallVocabulary = 1000;

WordRankState learn_words(const Corpus& part, const WordRankOptions& options, Run& run) {
  require_same_fields(options, run.ranks());
  check_options(options);
  if (!part) throw std::invalid_argument("the corpus is an empty function");
  const std::int64_t few_words = std::min(kSmallVocabulary, options.max_words.value_or(kSmallVocabulary));
  require_word_rank_memory(static_cast<double>(few_words), options, run);

  Cooccurrences counted = count_cooccurrences(part, options, run);
  WordRankState state;
  state.settings = options;
  state.words = IdMap(std::exchange(counted.vocabulary.words, {}));
  state.counts = std::move(counted.vocabulary.counts);
  state.n_tokens = counted.vocabulary.n_tokens;
  state.n_pairs_found = counted.n_pairs_found;
  state.n_pairs_kept = counted.n_pairs_kept;
  require_word_rank_memory(state.words.size(), options, run);
  state.vectors = train_word_rank(std::move(counted.pairs), state.settings, state.history, run);
  return state;
}

}  // namespace

void OptionFields<WordRankOptions>::check_resolved(const WordRankOptions& options) { check_options(options); }

WordRank fit_word_rank_part(Transport* transport, const Corpus& part, const WordRankOptions& options,
                            const RunContext& context) {
  Run run(context, transport);
  WordRankState state;
  run.ranks().collective_scope("fit_word_rank", [&] { state = learn_words(part, options, run); });
  return WordRankAccess::publish(std::move(state));
}

}  // namespace detail

const WordRankOptions& WordRank::settings() const { return state_->settings; }
const IdMap& WordRank::words() const { return state_->words; }
Span<const std::int64_t> WordRank::counts() const { return state_->counts; }
std::int64_t WordRank::n_tokens() const { return state_->n_tokens; }
std::int64_t WordRank::n_pairs_found() const { return state_->n_pairs_found; }
std::int64_t WordRank::n_pairs_kept() const { return state_->n_pairs_kept; }
MatrixView<const float> WordRank::vectors() const { return state_->vectors.view(); }
const std::vector<Progress>& WordRank::history() const { return state_->history; }

WordRank fit_word_rank(const Corpus& corpus, const WordRankOptions& options, const RunContext& context) {
  return detail::fit_word_rank_part(nullptr, corpus, options, context);
}

}  // namespace parlearn
