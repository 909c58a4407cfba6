#include <algorithm>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/select_best.hpp"
#include "recommenders/base/unit_rows.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "support/option_checks.hpp"
#include "text/word_rank_state.hpp"

namespace parlearn {
namespace detail {
namespace {

using WordLists = std::vector<std::vector<SimilarWord>>;

// A signed sum of words' unit vectors: the first `n_negative` are subtracted, and the rest are added.
struct WordSum {
  Span<const std::int32_t> words;
  std::int64_t n_negative = 0;
};

void check_word(std::int32_t word, const WordRankState& model) {
  if (word == kUnknown) throw std::invalid_argument("a word is unknown to the model, so it has no vector");
  if (word < 0 || word >= model.words.size()) {
    throw std::invalid_argument("a word has the index " + std::to_string(word) + ", outside 0 to " +
                                std::to_string(model.words.size() - 1));
  }
}

void add_unit_vectors(const WordSum& sum, const Matrix& unit_vectors, float* total) {
  for (std::int64_t at = 0; at < sum.words.size(); ++at) {
    const float sign = at < sum.n_negative ? -1 : 1;
    const float* unit_vector = unit_vectors.row(sum.words[at]);
    for (std::int64_t factor = 0; factor < unit_vectors.cols(); ++factor) total[factor] += sign * unit_vector[factor];
  }
}

WordLists nearest_words(const WordRankState& model, const std::vector<WordSum>& sums,
                        const SimilarWordsOptions& options, const RunContext& context) {
  check_at_least_one("n", options.n);
  check_at_least_one("max_words", options.max_words);
  for (const WordSum& sum : sums) {
    for (const std::int32_t word : sum.words) check_word(word, model);
  }
  const std::int64_t n_words = model.words.size();
  const std::int64_t n_candidates = std::min(n_words, options.max_words.value_or(n_words));
  const auto n_sums = static_cast<std::int64_t>(sums.size());
  const double row_bytes = sizeof(float) * static_cast<double>(model.vectors.stride());
  const double list_bytes = sizeof(SimilarWord) * static_cast<double>(std::min(options.n, n_candidates));
  require_memory(static_cast<double>(n_sums) * (row_bytes + list_bytes), "the lists of words");

  Run run(context);
  const Matrix& unit_vectors = model.unit_vectors.get([&] {
    require_memory(static_cast<double>(n_words) * row_bytes, "the words' unit vectors");
    return unit_rows(model.vectors, run);
  });
  const auto pack = [&] { return PackedCandidates(unit_vectors.view(), {}, all_ids(n_candidates), 1.0, run); };
  std::optional<PackedCandidates> commonest;
  if (n_candidates < n_words) commonest = pack();

  Matrix targets(n_sums, unit_vectors.cols());
  WordLists lists(n_sums);
  Selection selection;
  selection.n_queries = n_sums;
  selection.n = options.n;
  selection.query = [&](std::int64_t index) {
    add_unit_vectors(sums[index], unit_vectors, targets.row(index));
    write_unit_row(targets, index, targets.row(index));
    return Query{targets.row(index), sums[index].words, {}};
  };
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> words, Span<const float> cosines) {
    lists[index].resize(words.size());
    for (std::int64_t at = 0; at < words.size(); ++at) {
      lists[index][at] = {words[at], std::clamp(cosines[at], -1.0F, 1.0F)};
    }
  };
  select_best(commonest ? *commonest : model.packed_unit_vectors.get(pack), selection, run);
  return lists;
}

}  // namespace
}  // namespace detail

double WordRank::similarity(std::int32_t first, std::int32_t second) const {
  detail::check_word(first, *state_);
  detail::check_word(second, *state_);
  const detail::Matrix& rows = state_->vectors;
  const double lengths =
      detail::wide_norm(rows.row(first), rows.cols()) * detail::wide_norm(rows.row(second), rows.cols());
  if (lengths == 0) return 0;
  return std::clamp(detail::wide_dot(rows.row(first), rows.row(second), rows.cols()) / lengths, -1.0, 1.0);
}

std::vector<SimilarWord> WordRank::most_similar(const std::vector<std::int32_t>& positive,
                                                const std::vector<std::int32_t>& negative,
                                                const SimilarWordsOptions& options, const RunContext& context) const {
  std::vector<std::int32_t> given = negative;
  given.insert(given.end(), positive.begin(), positive.end());
  if (given.empty()) throw std::invalid_argument("most_similar needs at least one word, positive or negative");
  const detail::WordSum sum{given, static_cast<std::int64_t>(negative.size())};
  return std::move(detail::nearest_words(*state_, {sum}, options, context).front());
}

std::vector<std::vector<SimilarWord>> WordRank::analogies(const std::vector<Analogy>& questions,
                                                          const SimilarWordsOptions& options,
                                                          const RunContext& context) const {
  std::vector<detail::WordSum> sums;
  sums.reserve(questions.size());
  for (const Analogy& question : questions) sums.push_back({question, 1});
  return detail::nearest_words(*state_, sums, options, context);
}

}  // namespace parlearn
