#pragma once
#include "parlearn/robirank.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn::detail {

/// ImplicitMethod::settle.
Factors settle_options(RoBiRankOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
