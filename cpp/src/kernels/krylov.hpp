#pragma once
#include "kernels/krylov_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr KrylovKernels kKrylovKernels{};

}  // namespace
}  // namespace parlearn::kernels
