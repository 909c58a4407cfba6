#pragma once
#include "kernels/centers_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr CenterKernels kCenterKernels{};

}  // namespace
}  // namespace parlearn::kernels
