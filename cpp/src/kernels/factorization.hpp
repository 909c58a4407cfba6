#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/feature_step.hpp"
#include "kernels/row_solves.hpp"
#include "kernels/sgd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr FactorizationKernels kFactorizationKernels{
    dot_rows, sgd_block, conjugate_gradient, residuals, block_sums, apply_block_move, feature_step, feature_sums};

}  // namespace
}  // namespace parlearn::kernels
