#pragma once

namespace parlearn::kernels {

struct DenseKernels {};

}  // namespace parlearn::kernels
