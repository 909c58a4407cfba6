#pragma once

namespace parlearn::kernels {

struct CenterKernels {};

}  // namespace parlearn::kernels
