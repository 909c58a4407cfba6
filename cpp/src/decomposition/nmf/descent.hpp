#pragma once
// The alternating solver for the squared error.
#include <array>
#include <cstdint>
#include <functional>

#include "decomposition/nmf/factors.hpp"

namespace parlearn::detail::nmf {

inline constexpr int kStoppingWindow = 10;  ///< Iterations whose gain decides on stopping.
inline constexpr int kBalanceInterval = 4;

struct StopCriteria {
  int max_iter;
  double tol;
  bool stops_for_dead = false;
  std::function<void(double)> on_iteration{};  ///< Is given the objective.
};

enum class StopReason : std::uint8_t {
  kOutOfIterations,
  kConverged,
  kDeadComponent,
  kNeedsDouble  ///< Float cannot tell whether the objective still falls by enough.
};

struct DescentResult {
  double objective;
  StopReason stop_reason;
};

/// Scratch for descents with one number of components. It starts empty, and is kept since fresh pages are slow.
template <class Real>
using Workspace = std::array<Factors<Real>, 2>;

/// Alternates between W and H, never raising the objective. A matrix with missing entries needs double.
template <class Real>
DescentResult descend(const Problem& problem, Factors<Real>& factors, const StopCriteria& limits,
                      Workspace<Real>& workspace, Run& run);

}  // namespace parlearn::detail::nmf
