#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "linalg/data_matrix.hpp"
#include "linear/logistic/vectors.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail::logistic {

/// The features, and after them a constant one for the intercept. Weights are a Vector with a row for each of those
/// and a column for each output. Whatever takes a Run is collective.
struct Design {
  /// A free intercept lets the features be centred, so that an offset slows nothing.
  Design(const FeatureMatrix& checked, const Vector& weights, double constant_feature, bool is_free, Run& run);

  /// A copy of these columns, which ascend, and the constant.
  [[nodiscard]] Design select(const std::vector<std::int32_t>& columns, Run& run) const;
  /// Keeps the columns of sparse rows, if they are too wide for each thread to have sums of its own.
  void prepare_products(Run& run);

  [[nodiscard]] std::int64_t n_features() const { return matrix.cols(); }
  /// The features' mean squares under other weights, or if those are all 0 their usual ones.
  [[nodiscard]] Vector squares_under(const Vector& weights, Run& run) const;
  /// The processor cycles of a round trip, roughly.
  [[nodiscard]] double product_cost(std::int64_t width) const;

  /// out = X' step(X in) in Real, where step(first, scores) changes the scores of the rows from `first` on. Returns the
  /// sum of what it returns.
  template <class Real, class BlockStep>
  double round_trip(MatrixView<const Real> in, const BlockStep& step, MatrixView<Real> out, Run& run) const {
    const std::int64_t width = in.cols();
    const Real* intercepts = in.row(n_features());
    std::map<std::int64_t, Vector> block_sums;
    std::mutex guard;
    const auto block_step = [&](std::int64_t begin, std::int64_t /*end*/, MatrixView<Real> scores, int /*thread*/) {
      Vector sums(width);
      shift_rows(static_cast<Real>(constant), intercepts, scores);
      const double total = step(begin, scores);
      add_column_sums(scores, sums.data());
      const std::scoped_lock lock(guard);
      block_sums[begin] = std::move(sums);
      return total;
    };
    const double total =
        matrix.round_trip<Real>(rows_of(in, 0, n_features()), block_step, rows_of(out, 0, n_features()), run);
    Vector sums(width);
    for (const auto& block : block_sums) {
      for (std::int64_t at = 0; at < width; ++at) sums[at] += block.second[at];
    }
    for (std::int64_t at = 0; at < width; ++at) out(n_features(), at) = static_cast<Real>(constant * sums[at]);
    run.ranks().sum(out.data(), out.rows() * out.stride());
    return total;
  }

  DataMatrix matrix;
  double constant;  ///< 0 for no intercept.
  bool has_free_intercept;
  Vector squares;         ///< Each feature's weighted mean square, the constant's too.
  double total_rows = 0;  ///< Of all ranks.
  double total_stored = 0;
  bool suits_floats = true;  ///< Products in float32 neither overflow nor lose a column to its offset.

 private:
  std::shared_ptr<const void> storage_;
};

/// l1 |w| + l2 w^2 / 2, for each weight but a free intercept.
struct Penalty {
  double l1 = 0;
  double l2 = 0;

  [[nodiscard]] bool exists() const { return l1 > 0 || l2 > 0; }
};

/// How many of the weights, from the first, are penalised.
inline std::int64_t count_penalized(const Design& design, std::int64_t width) {
  return (design.n_features() + (design.has_free_intercept ? 0 : 1)) * width;
}

}  // namespace parlearn::detail::logistic
