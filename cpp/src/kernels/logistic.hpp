#pragma once
#include "kernels/logistic_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr LogisticKernels kLogisticKernels{};

}  // namespace
}  // namespace parlearn::kernels
