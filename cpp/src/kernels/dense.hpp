#pragma once
#include "kernels/dense_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr DenseKernels kDenseKernels{};

}  // namespace
}  // namespace parlearn::kernels
