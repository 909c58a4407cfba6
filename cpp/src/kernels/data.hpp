#pragma once
#include "kernels/data_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr DataKernels kDataKernels{};

}  // namespace
}  // namespace parlearn::kernels
