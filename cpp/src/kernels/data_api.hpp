#pragma once

namespace parlearn::kernels {

struct DataKernels {};

}  // namespace parlearn::kernels
