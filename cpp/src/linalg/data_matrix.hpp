#pragma once
// The algebra that decompositions and linear models do on the caller's data.
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/run.hpp"
#include "linalg/dense_matrix.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

struct ColumnMoments {
  double weight = 0;              ///< Of all the rows.
  std::vector<double> means;      ///< Exact for a constant column.
  std::vector<double> variances;  ///< sum w (x - mean)^2 / weight: exactly 0 for a constant column.
};

/// Collective: the moments of all ranks' rows, from each rank's own.
ColumnMoments pool_moments(ColumnMoments own, Run& run);

/// How the Gram matrix of dense data is multiplied. Float is twice as fast, is good to about 2e-7 of
/// sqrt(G_ii G_jj), and needs centred values within about 1e-15 to 1e15. Long sums are in double either way.
enum class GramPrecision : std::uint8_t { kFloat, kDouble };

/// Changes the scores of rows [begin, end) in place, and returns those rows' share of a scalar such as the loss.
/// Row 0 of `scores` is row `begin`. It is called once for each row, from many threads.
template <class Real>
using ScoreStep = std::function<double(std::int64_t begin, std::int64_t end, MatrixView<Real> scores, int thread)>;

/// X: a checked FeatureMatrix (which may have no rows), or some of its rows, less a centre from each row if given one.
/// It is a cheap handle: the data is not copied, and must outlive it.
///
/// Every result has the same bits at any thread count, and covers this rank's rows only. Methods open parallel regions
/// on `run`, so a task that is itself one of many passes a one-thread Run of its own. `weights` has a value for each
/// of rows(), or is empty for all 1.
class DataMatrix {
 public:
  DataMatrix() = default;
  explicit DataMatrix(const FeatureMatrix& checked) : features_(checked) {}

  [[nodiscard]] std::int64_t rows() const { return subset_ ? std::int64_t(subset_->size()) : features_.rows(); }
  [[nodiscard]] std::int64_t cols() const { return features_.cols(); }
  [[nodiscard]] bool is_sparse() const { return std::holds_alternative<SparseView>(features_.view()); }
  [[nodiscard]] bool holds_floats() const;
  /// The number of stored values; for a subset, in proportion.
  [[nodiscard]] std::int64_t stored() const;

  /// The storage, with all its rows and no centre.
  [[nodiscard]] const FeatureMatrix& features() const { return features_; }
  /// Which rows of features() these are, or null for all.
  [[nodiscard]] const std::int32_t* row_numbers() const { return subset_ ? subset_->data() : nullptr; }
  /// cols() values, or null.
  [[nodiscard]] const double* center() const { return center_ ? center_->data() : nullptr; }

  /// These rows of this matrix, in this order, as for a fold. It drops a kept column copy.
  [[nodiscard]] DataMatrix subset(std::vector<std::int32_t> chosen) const;
  /// The stored rows less `center`, in place of any earlier one; empty for none. Dense values are centred in double as
  /// they are read, so an offset costs no accuracy. Sparse data stays sparse: its Gram matrices are as exact, but its
  /// products are corrected afterwards, so use double blocks if a sparse column may be far from 0.
  [[nodiscard]] DataMatrix centered(std::vector<double> center) const;

  /// The transpose of the stored rows, with no centre, in storage of its own and of the same real type. Its
  /// features() are a MatrixView whose rows are whole cache lines padded with zeros, or a SparseView with int64s()
  /// offsets and int32s() indices, ascending and without repeats.
  [[nodiscard]] DataMatrix transposed(Run& run) const;
  /// Keeps transposed() of sparse data, so that X' B gathers instead of scattering. That is faster, and uses every
  /// core, if X is wide or B has many columns. It does nothing to dense data, whose products need no copy.
  void keep_columns(Run& run);
  /// What keep_columns kept, or null.
  [[nodiscard]] const DataMatrix* kept_columns() const { return columns_.get(); }

  /// out = X in, and out = X' in, for one vector.
  void multiply(const double* in, double* out, Run& run) const;
  void multiply_transposed(const double* in, double* out, Run& run) const;

  /// The same for blocks of any width, multiplied in Real: float or double, whatever X holds. Any strides will do, and
  /// nothing is written beyond out.cols(). A DenseMatrix, or a core Matrix, saves a padded copy of `in`.
  template <class Real>
  void multiply(MatrixView<const Real> in, MatrixView<Real> out, Run& run) const;
  template <class Real>
  void multiply_transposed(MatrixView<const Real> in, MatrixView<Real> out, Run& run) const;

  /// out = X' step(X in), as for a gradient or a Hessian's product; returns the sum of what `step` does.
  /// Tall data is read from memory only once. One vector is a block with one column, and is fastest in double.
  template <class Real>
  double round_trip(MatrixView<const Real> in, const ScoreStep<Real>& step, MatrixView<Real> out, Run& run) const;

  /// Of the stored rows, whatever the centre.
  [[nodiscard]] ColumnMoments moments(Span<const double> weights, Run& run) const;

  /// X' diag(weights) X, for weights that are not negative. One triangle is computed, and both are filled.
  [[nodiscard]] DenseMatrix<double> gram(Span<const double> weights, GramPrecision precision, Run& run) const;
  /// X X', likewise. Sparse data is transposed meanwhile, unless its columns are kept.
  [[nodiscard]] DenseMatrix<double> row_gram(GramPrecision precision, Run& run) const;

 private:
  FeatureMatrix features_;
  std::shared_ptr<const void> storage_;  ///< Owns the features of a transpose.
  std::shared_ptr<const std::vector<std::int32_t>> subset_;
  std::shared_ptr<const std::vector<double>> center_;
  std::shared_ptr<const DataMatrix> columns_;
};

}  // namespace parlearn::detail
