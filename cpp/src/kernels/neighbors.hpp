#pragma once
#include "kernels/neighbors_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr NeighborKernels kNeighborKernels{};

}  // namespace
}  // namespace parlearn::kernels
