#pragma once

namespace parlearn::kernels {

struct DistanceKernels {};

}  // namespace parlearn::kernels
