#pragma once
#include "parlearn/implicit_als.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn::detail {

/// ImplicitMethod::resolve_settings.
Factors resolve_options(ImplicitAlsOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
