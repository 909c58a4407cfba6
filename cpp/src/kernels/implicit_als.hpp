#pragma once
#include "kernels/implicit_als_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr ImplicitAlsKernels kImplicitAlsKernels{};

}  // namespace
}  // namespace parlearn::kernels
