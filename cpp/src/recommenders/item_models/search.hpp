#pragma once
#include <optional>

#include "core/run.hpp"
#include "parlearn/interactions.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Tunes the options that were left unset: on `validation` if that is given, and otherwise on a held-out part of the
/// model's events. Each trial is added to the model's history.
template <class Options>  // ItemKnnOptions or EaseOptions
Options tune_table_options(const Options& options, const std::optional<Events>& validation, RecommenderState& model,
                           Run& run);

}  // namespace parlearn::detail
