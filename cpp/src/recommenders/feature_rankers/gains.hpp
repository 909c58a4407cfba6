#pragma once
// The gains of one list's members, and their discounted sums.
#include <cstdint>
#include <vector>

namespace parlearn::detail {

/// Turns each grade g into 2^|g| - 1 with g's sign, times one factor that keeps them all finite.
void grades_to_gains(std::vector<double>& values);

/// The sum over the first k places, from 0, of gain / log2(2 + place).
double dcg(const std::vector<double>& gains, std::int64_t k);

/// The DCG of the gains' absolute values, largest first.
double ideal_dcg(std::vector<double> gains, std::int64_t k);

/// Turns gains into the loss's weights, by dividing them by their ideal DCG. Zeros stay zero.
void gains_to_weights(std::vector<double>& values);

}  // namespace parlearn::detail
