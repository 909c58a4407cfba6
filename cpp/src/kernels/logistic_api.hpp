#pragma once

namespace parlearn::kernels {

struct LogisticKernels {};

}  // namespace parlearn::kernels
