#pragma once
#include <cstdint>
#include <optional>

#include "decomposition/svd/singular_vectors.hpp"

namespace parlearn::detail::svd {

/// What the choice of a method rests on, over all ranks.
struct DataShape {
  std::int64_t size = 0;    ///< Of the normal matrix.
  std::int64_t length = 0;  ///< The data's other side.
  double stored = 0;
  bool is_sparse = false;
  bool holds_floats = false;
};

/// Chooses among the methods by rough counts of processor cycles, which depend on the data's shape alone.
class Planner {
 public:
  Planner(const DataShape& shape, const SvdRequest& request) : shape_(shape), request_(request) {}

  [[nodiscard]] GramPrecision direct_precision() const;
  /// Each of these is empty if the direct method is the better. `min_block` may ask for a wider block than is best.
  [[nodiscard]] std::optional<KrylovPlan> lanczos(std::int64_t k, std::int64_t min_block) const;
  [[nodiscard]] std::optional<KrylovPlan> randomized(std::int64_t k) const;
  /// May the direct method take over, as far as memory goes?
  [[nodiscard]] bool direct_fits(std::int64_t k) const;

 private:
  [[nodiscard]] bool allows_float() const;
  [[nodiscard]] KrylovPlan plan_for(std::int64_t k, std::int64_t block, std::int64_t capacity) const;
  [[nodiscard]] double direct_cycles(std::int64_t k) const;
  [[nodiscard]] double step_cycles(const KrylovPlan& plan) const;
  [[nodiscard]] bool beats_direct(const KrylovPlan& plan, double n_steps) const;

  DataShape shape_;
  const SvdRequest& request_;
};

}  // namespace parlearn::detail::svd
