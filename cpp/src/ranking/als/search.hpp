#pragma once
#include "parlearn/implicit_als.hpp"
#include "ranking/implicit_fit.hpp"

namespace parlearn::detail {

/// Fills in every open one of these checked options: on the task's validation data if it has any, else by rule.
ImplicitAlsOptions settle_options(const ImplicitAlsOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
