#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct LDAState;
struct LDAAccess;
}  // namespace detail

struct LatentDirichletAllocationOptions {
  std::int64_t n_components = 10;          ///< Topics, at most 65,535.
  std::optional<double> doc_topic_prior;   ///< Alpha, from 1e-8 to 1e4. Left empty, 1 / n_components.
  std::optional<double> topic_word_prior;  ///< Beta, likewise.
  bool learn_priors = false;               ///< Start from those two, and learn beta and each topic's own alpha.
  std::optional<int> max_iter;             ///< Sweeps. Left empty, the fit ends once the likelihood levels off.
  double mean_change_tol = 1e-3;           ///< A document's inference ends when its topics' counts move by less.
  int max_doc_update_iter = 100;           ///< The most steps of that inference.
  std::uint64_t random_state = 0;
};

/// scikit-learn's variational bound on the log-likelihood of some documents is `documents + topics`.
struct TopicBound {
  double documents = 0;  ///< The terms of the documents' words and mixes.
  double topics = 0;     ///< Minus the divergence of the topics from their prior, which is the same for any documents.
  double words = 0;      ///< The sum of the documents' counts.
};

/// A topic model. Immutable, cheap to copy, and safe to use from many threads at once.
/// Views last as long as any copy of the model does.
class LatentDirichletAllocation {
 public:
  /// The options that it was fitted with, none left empty.
  [[nodiscard]] const LatentDirichletAllocationOptions& settings() const;
  /// n_components x n_features: beta, plus each word's count in each topic as a mean over the last sweeps.
  [[nodiscard]] MatrixView<const double> components() const;
  [[nodiscard]] std::int64_t n_components() const;
  [[nodiscard]] std::int64_t n_features() const;
  [[nodiscard]] Span<const double> doc_topic_prior() const;  ///< For each topic.
  [[nodiscard]] double topic_word_prior() const;
  [[nodiscard]] int n_iter() const;              ///< The sweeps of the last fit or partial_fit.
  [[nodiscard]] std::int64_t n_batches() const;  ///< 1, and 1 more for each partial_fit.
  /// After about every tenth of those sweeps, -log p(words, their topics) for each word.
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// Writes each document's mix of topics, by variational inference, to a matrix of rows x n_components.
  /// A row sums to 1; or without `normalize`, to the document's counts and the prior.
  void transform(const FeatureMatrix& X, MatrixView<double> out, const RunContext& context = {},
                 bool normalize = true) const;
  void transform(const FeatureMatrix& X, MatrixView<float> out, const RunContext& context = {},
                 bool normalize = true) const;
  [[nodiscard]] TopicBound bound(const FeatureMatrix& X, const RunContext& context = {}) const;
  /// The whole of bound().
  [[nodiscard]] double score(const FeatureMatrix& X, const RunContext& context = {}) const;
  /// exp(-score / words). Throws std::invalid_argument if there are no words.
  [[nodiscard]] double perplexity(const FeatureMatrix& X, const RunContext& context = {}) const;
  /// The columns of a topic's `n` most likely words, the most likely first.
  [[nodiscard]] std::vector<std::int32_t> top_words(std::int64_t topic, std::int64_t n = 10) const;

 private:
  friend struct detail::LDAAccess;
  explicit LatentDirichletAllocation(std::shared_ptr<const detail::LDAState> state);
  std::shared_ptr<const detail::LDAState> state_;
};

/// Finds topics in X, which has a row for each document and a count for each word, by collapsed Gibbs sampling. A count
/// that is not whole is sampled as occurrences of less weight. It gives the same bits on any number of threads.
/// Throws std::invalid_argument on a bad option, bad features or a negative value; also MemoryLimitError and
/// Interrupted.
[[nodiscard]] LatentDirichletAllocation fit_lda(const FeatureMatrix& X,
                                                const LatentDirichletAllocationOptions& options = {},
                                                const RunContext& context = {});

/// The model with more documents, which are sampled given the counts that it has. Its priors stay as they are.
[[nodiscard]] LatentDirichletAllocation partial_fit(const LatentDirichletAllocation& model, const FeatureMatrix& X,
                                                    const RunContext& context = {});

void save(const LatentDirichletAllocation& model, const std::filesystem::path& path);
template <>
[[nodiscard]] LatentDirichletAllocation load<LatentDirichletAllocation>(const std::filesystem::path& path);

}  // namespace parlearn
