#pragma once
#include "kernels/distance_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr DistanceKernels kDistanceKernels{};

}  // namespace
}  // namespace parlearn::kernels
