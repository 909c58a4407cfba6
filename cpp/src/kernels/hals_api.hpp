#pragma once

namespace parlearn::kernels {

struct HalsKernels {};

}  // namespace parlearn::kernels
