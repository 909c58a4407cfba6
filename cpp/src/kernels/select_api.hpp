#pragma once
namespace parlearn::kernels {
struct SelectKernels {};
}  // namespace parlearn::kernels
