#pragma once
#include <cstdint>

#include "parlearn/implicit_als.hpp"
#include "recommenders/implicit_als/objective.hpp"

namespace parlearn::detail {

enum class RowMethod : std::uint8_t { kConjugateGradient, kCholesky };

/// The number of passes when max_iter is unset and early stopping does not choose it.
inline constexpr int kDefaultAlsPasses = 15;

/// Throws std::invalid_argument, naming the option at fault.
RowMethod check_options(const ImplicitAlsOptions& options);

const char* name_of(RowMethod method);

/// Unset options take the values that they have without a search.
AlsObjective objective_of(const ImplicitAlsOptions& options);

void write_objective(const AlsObjective& objective, ImplicitAlsOptions& options);

}  // namespace parlearn::detail
