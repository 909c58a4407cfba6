#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct Decomposition;
struct DecompositionAccess;
}  // namespace detail

/// What PCA and TruncatedSVD share. Immutable, cheap to copy, and safe to use from many threads at once.
/// Views last as long as any copy of the model does.
class ComponentModel {
 public:
  [[nodiscard]] std::int64_t n_components() const;
  [[nodiscard]] std::int64_t n_features() const;
  /// n_components x n_features: orthonormal rows, by falling singular value, each with its largest entry positive.
  [[nodiscard]] MatrixView<const double> components() const;
  [[nodiscard]] Span<const double> singular_values() const;
  /// The variance of the training rows along each component, and its share of their total.
  [[nodiscard]] Span<const double> explained_variance() const;
  [[nodiscard]] Span<const double> explained_variance_ratio() const;
  /// "covariance" or "gram", which are direct; "lanczos"; or "randomized".
  [[nodiscard]] const std::string& solver() const;
  /// False if "lanczos" stopped short of its tolerance.
  [[nodiscard]] bool converged() const;
  /// For the iterative solvers, the largest relative residual each time that it was looked at.
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// Writes each row's coordinates to a matrix of rows x n_components.
  void transform(const FeatureMatrix& rows, MatrixView<double> out, const RunContext& context = {}) const;
  void transform(const FeatureMatrix& rows, MatrixView<float> out, const RunContext& context = {}) const;
  /// Writes the points with these coordinates to a matrix of rows x n_features.
  void inverse_transform(const FeatureMatrix& coordinates, MatrixView<double> out,
                         const RunContext& context = {}) const;
  void inverse_transform(const FeatureMatrix& coordinates, MatrixView<float> out, const RunContext& context = {}) const;

 protected:
  ComponentModel(std::shared_ptr<const detail::Decomposition> state, bool whitens);

 private:
  friend struct detail::DecompositionAccess;
  std::shared_ptr<const detail::Decomposition> state_;
  bool whitens_;
};

}  // namespace parlearn
