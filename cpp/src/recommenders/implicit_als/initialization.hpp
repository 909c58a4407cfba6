#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/implicit_als.hpp"
#include "recommenders/implicit_feedback/factors.hpp"

namespace parlearn::detail {

Factors random_start(const Csr& events, const ImplicitAlsOptions& options, Run& run);

/// Multiplies the rows that are not `is_warm` by `scale`, and sets those with no events to 0. `is_warm` may be empty.
void scale_new_rows(const Csr& events, Span<const std::uint8_t> is_warm, float scale, MatrixView<float> factors,
                    Run& run);

/// A component that the penalty has taken to 0 stays there, even once new data would support it.
/// This adds a little noise to such components alone. It rotates the factors.
/// Collective: each rank gives its own range of both sides' rows.
void perturb_zero_components(MatrixView<float> users, MatrixView<float> items, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
