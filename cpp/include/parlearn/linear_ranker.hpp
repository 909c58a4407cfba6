#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct LinearRankerState;
struct RankerAccess;
}  // namespace detail

/// A row for each document of each query, in any order.
struct QueryDocuments {
  FeatureMatrix features;
  RealSpan grades;                   ///< Above 0 is relevant, and higher is better. Below 0 is a dislike.
  Span<const std::int64_t> queries;  ///< Rows with the same number are ranked against each other.
};

/// Minimises the robust ranking loss (Yun, Raman and Vishwanathan, 2014) of the scores f = features . w:
///   sum over relevant documents d of r_d log2(1 + S_d)  +  regularization / 2 * sum (spread_j w_j)^2
///   S_d = sum over the query's other documents e of log2(1 + 2^(f_e - f_d))
///   r_d = (2^grade - 1) / the query's ideal DCG
/// A dislike has the same term with the scores negated. A feature's spread is mean(x^2) / mean(|x|), x being its
/// deviations within queries, so units and offsets do not matter. Queries whose grades are all equal are left out.
struct LinearRankerOptions {
  /// Left empty ("auto" in Python), it is the one with the least loss on held-out queries.
  std::optional<double> regularization;
  int max_iter = 500;  ///< The most iterations of L-BFGS.
  double tol = 1e-4;   ///< On the gradient's norm, scaled to be roughly the change in scores that remains.
  std::uint64_t random_state = 0;
};

/// A trained model. Immutable, cheap to copy, and safe to use from many threads at once.
class LinearRanker {
 public:
  /// In the features' own units. The view lasts as long as any copy of the model does.
  [[nodiscard]] Span<const double> coefficients() const;
  /// The settings that the model ended with. Passed back, they train the same model with no search.
  [[nodiscard]] const LinearRankerOptions& settings() const;
  /// False if L-BFGS stopped short of `tol`.
  [[nodiscard]] bool converged() const;
  /// Each regularization tried, then each iteration. Losses are per unit of r.
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// A score for each row. Only differences within a query have a meaning.
  [[nodiscard]] std::vector<double> predict(const FeatureMatrix& features, const RunContext& context = {}) const;

 private:
  friend struct detail::RankerAccess;
  explicit LinearRanker(std::shared_ptr<const detail::LinearRankerState> state);
  std::shared_ptr<const detail::LinearRankerState> state_;
};

/// Trains on all of `data`, with the same bits on any number of threads. `validation` replaces the internal folds.
/// Throws std::invalid_argument on a bad option, bad features, a grade that is not finite, lengths that differ, or no
/// query with two different grades; also MemoryLimitError and Interrupted.
[[nodiscard]] LinearRanker fit_linear_ranker(const QueryDocuments& data, const LinearRankerOptions& options = {},
                                             const RunContext& context = {},
                                             const std::optional<QueryDocuments>& validation = std::nullopt);

/// The mean NDCG at k, with gain 2^grade - 1, over the queries that have a grade above 0. The lower grade wins a tie.
/// Throws std::invalid_argument if there is no such query, on a value that is not finite, or on lengths that differ.
[[nodiscard]] double ndcg_score(RealSpan grades, RealSpan scores, Span<const std::int64_t> queries, std::int64_t k = 10,
                                const RunContext& context = {});

}  // namespace parlearn
