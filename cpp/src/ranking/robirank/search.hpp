#pragma once
#include "parlearn/robirank.hpp"
#include "ranking/implicit_fit.hpp"

namespace parlearn::detail {

/// Fills in the open options: on the task's validation data if it has any, and else from the size of its rows.
RoBiRankOptions settle_options(const RoBiRankOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
