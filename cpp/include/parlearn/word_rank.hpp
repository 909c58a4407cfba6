#pragma once
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "parlearn/corpus.hpp"
#include "parlearn/id_map.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

/// WordRank (Ji, Yun, Yanardag, Matsushima and Vishwanathan, 2016) ranks each word's contexts. It minimises
///   sum over w, c of  r_wc rho((S_wc + beta) / alpha),   S_wc = sum over c' != c of l(u_w . (v_c - v_c'))
/// where r_wc = min(1, (X_wc / 100)^0.75), with X less what chance explains. A word's vector is u_w + v_w, centred and
/// partly whitened (multiplied by the covariance to the power -1/4).
struct WordRankOptions : CorpusOptions {
  std::int64_t n_factors = 100;
  /// l(t): "hinge" for max(0, 1 - t), or "logistic" for log2(1 + 2^-t).
  std::string loss = "logistic";
  /// rho(z): "log" for log2(1 + z), "dcg" for 1 - 1 / log2(2 + z), or "power" for 2 (1 - z^-0.5).
  std::string rank_transform = "log";
  double alpha = 100;
  double beta = 99;
  std::optional<double> learning_rate;  ///< Left empty, 0.4 for the hinge and 0.8 for the logistic loss.
  std::optional<int> max_iter;          ///< Passes. Left empty, 20, or up to 100 for a small corpus.
  std::uint64_t random_state = 0;
};

namespace detail {
struct WordRankState;
struct WordRankAccess;
}  // namespace detail

struct SimilarWord {
  std::int32_t word = kUnknown;
  double cosine = 0;
};

/// The words a, b and c of the question "a is to b as c is to what?".
using Analogy = std::array<std::int32_t, 3>;

struct SimilarWordsOptions {
  std::int64_t n = 10;                    ///< A list is shorter if too few words are left.
  std::optional<std::int64_t> max_words;  ///< Only so many of the commonest words may be listed.
};

/// A vector for each word. It is immutable, cheap to copy, and safe to use from many threads at once.
/// Calls name a word by its index in words(), and throw std::invalid_argument on kUnknown or any other that is none.
class WordRank {
 public:
  /// The options, with those that were left empty filled in.
  [[nodiscard]] const WordRankOptions& settings() const;
  /// Commonest first.
  [[nodiscard]] const IdMap& words() const;
  /// How often each word occurred.
  [[nodiscard]] Span<const std::int64_t> counts() const;
  /// The length of the corpus, with the words that were left out.
  [[nodiscard]] std::int64_t n_tokens() const;
  /// Pairs of a word and a context. Fewer are kept than found if memory_budget could not hold them all.
  [[nodiscard]] std::int64_t n_pairs_found() const;
  [[nodiscard]] std::int64_t n_pairs_kept() const;
  /// Words x n_factors.
  [[nodiscard]] MatrixView<const float> vectors() const;
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// The cosine of two words' vectors. Here and below, a vector of zeros has cosine 0 with any other.
  [[nodiscard]] double similarity(std::int32_t first, std::int32_t second) const;

  /// The other words whose vectors have the highest cosine with the sum of the positive words' unit vectors, less that
  /// of the negative ones'. The best comes first, and the commoner word wins a tie.
  [[nodiscard]] std::vector<SimilarWord> most_similar(const std::vector<std::int32_t>& positive,
                                                      const std::vector<std::int32_t>& negative = {},
                                                      const SimilarWordsOptions& options = {},
                                                      const RunContext& context = {}) const;

  /// most_similar({b, c}, {a}) for each question, in one parallel pass: the rule known as 3CosAdd.
  [[nodiscard]] std::vector<std::vector<SimilarWord>> analogies(const std::vector<Analogy>& questions,
                                                                const SimilarWordsOptions& options = {},
                                                                const RunContext& context = {}) const;

 private:
  friend struct detail::WordRankAccess;
  explicit WordRank(std::shared_ptr<const detail::WordRankState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::WordRankState> state_;
};

/// Counts the corpus, in the stages "read" and "count", and trains in the stage "fit". Throws std::invalid_argument on
/// a bad option or a corpus with nothing to learn from; also MemoryLimitError, DivergenceError and Interrupted.
[[nodiscard]] WordRank fit_word_rank(const Corpus& corpus, const WordRankOptions& options = {},
                                     const RunContext& context = {});

void save(const WordRank& model, const std::filesystem::path& path);

template <>
[[nodiscard]] WordRank load<WordRank>(const std::filesystem::path& path);

struct Word2VecOptions {
  bool binary = false;  ///< Little-endian float32, in place of the shortest decimals that read back exactly.
};

/// Writes the words and vectors in word2vec's format, replacing an older file as save does.
/// The format cannot hold a word that is empty or has ASCII white space: that throws std::invalid_argument.
void save_word2vec(const WordRank& model, const std::filesystem::path& path, const Word2VecOptions& options = {},
                   const RunContext& context = {});

}  // namespace parlearn
