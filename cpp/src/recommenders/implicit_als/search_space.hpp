#pragma once
#include <array>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// An objective, in coordinates that have no unit and whose best values hardly depend on each other.
struct AlsPoint {
  double log_penalty = 0;  ///< log(a typical row's penalty / its first guess at this alpha).
  double log_alpha = 0;    ///< log(alpha / its first guess).
  double exponent = 1;
  Confidence confidence = Confidence::kLinear;
};

/// The objectives that a search may choose from. What the options fix stays fixed, wherever the point is.
class AlsSearchSpace {
 public:
  AlsSearchSpace(const ImplicitAlsOptions& options, const Csr& events, Span<const float> recency, Run& run);

  [[nodiscard]] AlsPoint first_guess() const;
  [[nodiscard]] AlsObjective objective(const AlsPoint& point) const;
  /// Is every confidence within kMaxConfidence?
  [[nodiscard]] bool allows(const AlsPoint& point) const;
  /// Whether the values differ in magnitude. If not, changing the confidence function is the same as rescaling alpha.
  [[nodiscard]] bool values_differ() const { return smallest_ < largest_; }

 private:
  const ImplicitAlsOptions& options_;
  double n_users_;
  double n_items_;
  double n_events_ = 0;  // this and the rest leave out values of 0
  double smallest_ = 0;  // absolute value
  double largest_ = 0;
  bool heavy_tailed_ = false;
  std::array<double, kConfidences.size()> mean_strengths_{};
};

}  // namespace parlearn::detail
