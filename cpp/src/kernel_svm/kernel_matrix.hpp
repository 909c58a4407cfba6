#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "kernel_svm/panel.hpp"

namespace parlearn::detail::kernel_svm {

/// A change to the coefficient of an active row.
struct CoefChange {
  std::int32_t place;
  double amount;
  bool is_free;                ///< It is now between its bounds, and so likely to change again.
  std::int64_t n_earlier = 0;  ///< How often it has changed before.
};

/// The kernel between the training rows, as the solver reads it. A *place* is a position among the active rows.
class KernelMatrix {
 public:
  virtual ~KernelMatrix() = default;

  [[nodiscard]] virtual double diagonal(std::int32_t id) const = 0;
  /// About how many cycles it takes to compute an entry.
  [[nodiscard]] virtual double entry_cost() const = 0;

  /// Empties the cache. The ids must last until the next call.
  virtual void set_active(Ids ids) = 0;
  /// Writes the kernel among some active rows.
  virtual void fill_block(Ids places, MatrixView<double> block) = 0;
  /// gradient -= K changes, over the active rows. The gradient has room for 8 more. Returns about the cycles taken.
  virtual double update(const std::vector<CoefChange>& changes, double* gradient) = 0;

  /// sums += K(targets, sources) weights, for any rows.
  virtual void add_products(Ids targets, Ids sources, const double* weights, double* sums) = 0;
};

/// Computes entries as they are needed, and keeps up to `cache_bytes` of rows. `rows` must outlive it.
template <class Real>
std::unique_ptr<KernelMatrix> computed_kernel(const WorkingRows<Real>& rows, const KernelFunction& function,
                                              double cache_bytes, Run& run);

/// Reads a dense, symmetric matrix in place.
std::unique_ptr<KernelMatrix> precomputed_kernel(const FeatureMatrix& matrix, Run& run);

}  // namespace parlearn::detail::kernel_svm
