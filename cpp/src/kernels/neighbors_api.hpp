#pragma once

namespace parlearn::kernels {

struct NeighborKernels {};

}  // namespace parlearn::kernels
