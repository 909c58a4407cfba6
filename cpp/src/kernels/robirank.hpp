#pragma once
#include "kernels/robirank_api.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr RoBiRankKernels kRoBiRankKernels{};

}  // namespace
}  // namespace parlearn::kernels
