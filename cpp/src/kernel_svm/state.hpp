#pragma once
#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/sparse_rows.hpp"
#include "kernel_svm/fields.hpp"
#include "kernel_svm/rows.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

/// What a fit learns, as KernelSVM describes it. A *group* is a class's support vectors, or all those of a regression.
struct KernelSVMState {
  [[nodiscard]] std::int64_t n_groups() const { return n_support.size(); }
  [[nodiscard]] std::int64_t n_problems() const { return std::max<std::int64_t>(1, n_groups() * (n_groups() - 1) / 2); }
  [[nodiscard]] std::int64_t n_coef_rows() const { return std::max<std::int64_t>(1, n_groups() - 1); }
  [[nodiscard]] const double* coef_row(std::int64_t row) const { return dual_coef.data() + (row * support.size()); }

  /// The problem that a group's coefficients in a row of dual_coef belong to.
  [[nodiscard]] std::int64_t problem_of(std::int64_t group, std::int64_t row) const {
    const std::int64_t first = std::min(group, row);
    const std::int64_t second = row < group ? group : row + 1;
    return (first * ((2 * n_groups()) - first - 1) / 2) + second - first - 1;
  }

  [[nodiscard]] FeatureMatrix support_vectors() const {
    if (kernel.kind == kernels::KernelKind::kPrecomputed) return {};
    if (!vectors.offsets.empty()) return vectors.view(n_features);
    return MatrixView(vectors.values.data(), support.size(), n_features);
  }

  kernels::KernelFunction kernel{};
  std::int64_t n_features = 0;
  std::int64_t n_samples = 0;
  Buffer<std::int32_t> support;
  Buffer<std::int32_t> n_support;
  SparseRows<double> vectors;  ///< Dense ones have only values.
  Buffer<double> dual_coef;
  Buffer<double> intercept;
  Buffer<std::int64_t> n_iter;
  bool converged = true;
  bool float_suffices = false;  ///< The fit measured that a kernel in float gives its decision values well enough.

  // A regression has none of these.
  Buffer<std::int64_t> classes;
  Buffer<double> class_weight;
  Buffer<double> prob_a;
  Buffer<double> prob_b;

  // What predictions derive from the support vectors.
  Lazy<kernel_svm::RowLayout> layout;
  Lazy<kernel_svm::WorkingRows<float>> float_rows;
  Lazy<kernel_svm::WorkingRows<double>> double_rows;
  Lazy<Buffer<double>> linear_coef;
  Lazy<std::vector<double>> centered_intercept;
};

struct KernelSVMAccess {
  static const KernelSVMState& state(const KernelSVM& model) { return *model.state_; }

  template <class Model, class Options>
  static Model publish(KernelSVMState state, const Options& settings) {
    return Model(std::make_shared<const KernelSVMState>(std::move(state)), settings);
  }
};

}  // namespace parlearn::detail
