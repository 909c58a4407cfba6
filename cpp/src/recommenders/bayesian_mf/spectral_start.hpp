#pragma once
#include <cstdint>

#include "recommenders/factorization/problem.hpp"

namespace parlearn::detail {

/// Overwrites the leading factors with singular vectors of the ratings less the biases: those whose values exceed
/// `threshold` times the largest that noise would give. From small random factors alone, the sampler's priors can
/// shrink them all before they have found the signal, and the chain then needs thousands of sweeps to escape.
void start_from_singular_vectors(const Csr& ratings, float to_unit, double threshold, Side& users, Side& items,
                                 std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
