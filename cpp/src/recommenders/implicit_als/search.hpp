#pragma once
#include "parlearn/implicit_als.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn::detail {

/// Implements ImplicitMethod::resolve_settings: fills in the unset options, by a search if there is validation data.
/// Returns the best trial's factors, which are empty if there was no trial.
Factors resolve_options(ImplicitAlsOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
