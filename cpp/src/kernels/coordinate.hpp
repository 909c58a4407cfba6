#pragma once
#include "kernels/coordinate_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr CoordinateKernels kCoordinateKernels{};

}  // namespace
}  // namespace parlearn::kernels
