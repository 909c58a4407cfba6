#pragma once
namespace parlearn::kernels {
struct FactorizationKernels {};
}  // namespace parlearn::kernels
