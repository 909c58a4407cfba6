#pragma once

namespace parlearn::kernels {

struct ImplicitAlsKernels {};

}  // namespace parlearn::kernels
