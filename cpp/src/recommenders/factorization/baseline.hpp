#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// The model center + user bias + item bias. It starts every fit, and evaluation compares with it.
struct Baseline {
  Buffer<float> user_biases;
  Buffer<float> item_biases;
};

Baseline fit_baseline(const Csr& ratings, Span<const std::int32_t> item_counts, double center, Run& run);

}  // namespace parlearn::detail
