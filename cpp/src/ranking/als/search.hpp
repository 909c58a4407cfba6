#pragma once
#include "parlearn/implicit_als.hpp"
#include "ranking/implicit_fit.hpp"

namespace parlearn::detail {

/// ImplicitMethod::settle.
Factors settle_options(ImplicitAlsOptions& options, const ImplicitTask& task);

}  // namespace parlearn::detail
