#pragma once
#include "kernels/hals_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr HalsKernels kHalsKernels{};

}  // namespace
}  // namespace parlearn::kernels
