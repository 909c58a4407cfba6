#pragma once
#include <array>
#include <cstdint>

#include "decomposition/nmf/factors.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail::nmf {

enum class Init : std::uint8_t { kSvd, kSvdMean, kSvdNoise, kRandom, kCustom };

inline constexpr std::array<Choice<Init>, 5> kInits{{{"nndsvd", Init::kSvd},
                                                     {"nndsvda", Init::kSvdMean},
                                                     {"nndsvdar", Init::kSvdNoise},
                                                     {"random", Init::kRandom},
                                                     {"custom", Init::kCustom}}};

/// Any start but a custom one. The entries' columns must be indexed; their missing entries are filled meanwhile.
Factors<double> initialize_factors(Entries& entries, Init init, std::int64_t size, std::uint64_t seed, Run& run);

/// Raises small values to about their component's mean, since multiplicative updates are slow to leave 0. The levels
/// are random, so that components do not share evenly what the start missed.
void lift_small_values(Factors<double>& factors, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail::nmf
