#pragma once
#include "kernels/select_api.hpp"
namespace parlearn::kernels {
namespace {
constexpr SelectKernels kSelectKernels{};
}
}  // namespace parlearn::kernels
