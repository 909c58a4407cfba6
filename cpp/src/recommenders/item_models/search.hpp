#pragma once
#include <optional>

#include "core/run.hpp"
#include "parlearn/interactions.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Checked options with every open one settled: on `validation` if that is given, and otherwise on a part of the
/// model's events. Each trial joins the model's history.
template <class Options>  // ItemKnnOptions or EaseOptions
Options settle_table_options(const Options& options, const std::optional<Events>& validation, RecommenderState& model,
                             Run& run);

}  // namespace parlearn::detail
