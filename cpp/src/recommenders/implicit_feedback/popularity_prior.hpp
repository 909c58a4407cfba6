#pragma once
// Factors that rest on few events rank worse than popularity does. So scores are shrunk towards it: item i gains
//   popularity_weight * (the root mean square score of the likes) * ln(1 + n_i) / ln(1 + the largest n),
// where n counts an item's likes, under the half-life if there is one.
#include <optional>

#include "core/memory.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument on one that is out of range.
void check_popularity_weight(std::optional<double> weight);

/// Collective: the term of each item. Empty for a weight of 0.
Buffer<float> popularity_prior(double weight, const Factors& factors, const ImplicitTask& task);

/// Collective: the weight for factors like those of `trial`, which was trained on the task's events.
/// Without validation data it goes by the events alone.
double choose_popularity_weight(const Factors& trial, const ImplicitTask& task);

}  // namespace parlearn::detail
