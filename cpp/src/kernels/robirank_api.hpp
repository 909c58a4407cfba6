#pragma once

namespace parlearn::kernels {

struct RoBiRankKernels {};

}  // namespace parlearn::kernels
