#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "linear/lasso/column_space.hpp"
#include "linear/lasso/column_store.hpp"
#include "linear/lasso/gram_space.hpp"

namespace parlearn::detail {

/// The columns under one set of row weights S, less their weighted means if there is an intercept. Rows of weight 0 are
/// left out, which makes a fold. Targets may share one from many threads.
///
/// The image of a vector v is S v, followed by its sum. Sparse columns are added uncentred, and the sum corrects for
/// it.
class Design : public ColumnSpace {
 public:
  /// Empty weights are all 1. If `n_solves`, of targets times penalties, repay it, the whole Gram matrix is formed.
  static std::unique_ptr<const Design> make(ColumnStore& store, std::vector<double> weights, bool has_intercept,
                                            std::int64_t n_solves, Run& run);

  [[nodiscard]] ColumnStore& store() const { return store_; }
  [[nodiscard]] std::int64_t rows() const { return store_.matrix().rows(); }
  [[nodiscard]] std::int64_t cols() const { return store_.matrix().cols(); }
  [[nodiscard]] bool has_intercept() const { return has_intercept_; }
  [[nodiscard]] double weight(std::int64_t row) const { return weights_.empty() ? 1 : weights_[row]; }
  [[nodiscard]] double total_weight() const { return total_weight_; }
  [[nodiscard]] double mean(std::int64_t feature) const { return means_[feature]; }
  /// x' S x. A column with 0 takes no part.
  [[nodiscard]] double norm(std::int64_t feature) const { return norms_[feature]; }
  [[nodiscard]] const GramSpace* whole_gram() const { return gram_ ? &*gram_ : nullptr; }
  /// The most features that a Gram matrix may have, so that it and its factor stay small beside the data.
  [[nodiscard]] std::int64_t gram_limit() const;

  [[nodiscard]] std::int64_t length() const final { return rows() + 1; }
  [[nodiscard]] double squared_norm(Span<const Coordinate> columns, const double* image) const final;
  /// The correlation of every feature with an image.
  virtual void correlate_all(const double* image, double* out, Run& run) const = 0;
  /// Adds features, which the store must have fetched, to a Gram matrix.
  void extend(GramSpace& gram, const std::vector<std::int32_t>& features, Run& run) const;

 protected:
  Design(ColumnStore& store, std::vector<double> weights, bool has_intercept);
  /// Ends a subclass's constructor.
  void set_moments(ColumnMoments moments);

  /// Null if all are 1.
  [[nodiscard]] const double* weights() const { return weights_.empty() ? nullptr : weights_.data(); }
  [[nodiscard]] const std::vector<double>& means() const { return means_; }
  /// The rows whose weight is above 0, and those weights.
  [[nodiscard]] const DataMatrix& counted() const { return counted_; }
  [[nodiscard]] const std::vector<double>& counted_weights() const { return counted_weights_; }
  /// Fills the rows of `gram` from `first` on, up to the diagonal.
  virtual void multiply_columns(const std::vector<ColumnPlace>& columns, std::int64_t first, MatrixView<double> gram,
                                Run& run) const = 0;

 private:
  void form_whole_gram(Run& run);

  ColumnStore& store_;
  std::vector<double> weights_;
  std::vector<double> inverse_weights_;
  bool has_intercept_;
  DataMatrix counted_;
  std::vector<double> counted_weights_;
  double total_weight_ = 0;
  std::vector<double> means_;
  std::vector<double> norms_;
  std::optional<GramSpace> gram_;
};

}  // namespace parlearn::detail
