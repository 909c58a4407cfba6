#pragma once
#include <array>
#include <cstdint>
#include <functional>

#include "decomposition/nmf/factors.hpp"

namespace parlearn::detail::nmf {

inline constexpr int kWindow = 10;  ///< Iterations whose gain decides on stopping.
inline constexpr int kBalanceInterval = 4;

struct Limits {
  int max_iter;
  double tol;
  bool stops_for_dead = false;
  std::function<void(double)> on_iteration{};  ///< Is given the objective.
};

enum class Ending : std::uint8_t {
  kOutOfIterations,
  kConverged,
  kDeadComponent,
  kNeedsDouble  ///< Float cannot tell whether the objective still falls by enough.
};

struct Outcome {
  double objective;
  Ending ending;
};

/// Room for descents with one number of components. It starts empty, and is kept since fresh pages are slow.
template <class Real>
using Workspace = std::array<Factors<Real>, 2>;

/// Alternates between W and H, never raising the objective. A matrix with gaps needs double.
template <class Real>
Outcome descend(const Problem& problem, Factors<Real>& factors, const Limits& limits, Workspace<Real>& workspace,
                Run& run);

}  // namespace parlearn::detail::nmf
