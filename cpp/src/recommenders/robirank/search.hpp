#pragma once
#include "parlearn/robirank.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn::detail {

/// ImplicitMethod::resolve_settings.
Factors resolve_options(RoBiRankOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
