#pragma once
#include "parlearn/views.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// Standard normal draws, many times faster than Random::normal.
void fill_normal(Span<float> draws, Random& random);

/// `shape` is at least 1.
double draw_gamma(double shape, double rate, Random& random);

}  // namespace parlearn::detail
