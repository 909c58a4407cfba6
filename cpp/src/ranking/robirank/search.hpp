#pragma once
#include "parlearn/robirank.hpp"
#include "ranking/implicit_fit.hpp"

namespace parlearn::detail {

/// ImplicitMethod::settle.
Factors settle_options(RoBiRankOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
