#pragma once

namespace parlearn::kernels {

struct CoordinateKernels {};

}  // namespace parlearn::kernels
