#pragma once
#include "kernels/dual_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr DualKernels kDualKernels{};

}  // namespace
}  // namespace parlearn::kernels
