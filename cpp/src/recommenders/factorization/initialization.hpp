#pragma once
// Initial values of the parameters, for cold and warm starts.
#include <cstdint>

#include "core/run.hpp"
#include "recommenders/factor_models/warm_start.hpp"
#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/settings.hpp"

namespace parlearn::detail {

/// The baseline's biases, zero user factors and short random item factors, for a run of about `passes`.
Parameters cold_start(const Problem& problem, const MatrixFactorizationOptions& options, Method method, int passes,
                      Run& run);

/// Adds a little noise to the items, since a component that a heavy penalty took to zero cannot grow back alone.
void perturb_items(Parameters& parameters, const Problem& problem, const MatrixFactorizationOptions& options, int round,
                   Run& run);

/// Overwrites the rows whose ids `earlier` was trained on with its own.
void copy_warm_rows(const WarmStartSide& earlier, const IdMap& ids, Span<const std::int32_t> counts,
                    const MatrixFactorizationOptions& options, Units units, Side& side, Run& run);

}  // namespace parlearn::detail
