#pragma once

namespace parlearn::kernels {

struct KrylovKernels {};

}  // namespace parlearn::kernels
