#pragma once
#include <algorithm>
#include <optional>

namespace parlearn::detail {

struct Peak {
  double offset = 0;  ///< From the best point that was tried.
  double hoped = 0;   ///< The score expected there; 0 if the search ended before it passed the peak.
};

/// Searches along one setting: steps while that helps, then fits a parabola to the best trial and its neighbours.
/// attempt(offset) tries the best point moved by `offset`, and returns its score, or nothing to end the search.
/// If it adopts that point, it raises `best_score`.
template <class Attempt>
Peak climb(double step, const double& best_score, const Attempt& attempt) {
  std::optional<double> behind;
  while (true) {
    const double here = best_score;
    const std::optional<double> ahead = attempt(step);
    if (!ahead) return {};
    if (best_score != here) {
      behind = here;
    } else if (!behind) {
      behind = ahead;
      step = -step;
    } else {
      const double bend = (2 * here) - *ahead - *behind;
      const double shift = bend > 0 ? std::clamp((*ahead - *behind) / (2 * bend), -0.5, 0.5) : 0;
      return {shift * step, here + (bend * shift * shift / 2)};
    }
  }
}

}  // namespace parlearn::detail
