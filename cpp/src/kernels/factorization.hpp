#pragma once
#include "kernels/factorization_api.hpp"
namespace parlearn::kernels {
namespace {
constexpr FactorizationKernels kFactorizationKernels{};
}
}  // namespace parlearn::kernels
