#pragma once

namespace parlearn::kernels {

struct DualKernels {};

}  // namespace parlearn::kernels
