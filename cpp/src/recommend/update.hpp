#pragma once
#include <optional>

#include "parlearn/partial_fit.hpp"
#include "recommend/model_settings.hpp"

namespace parlearn::detail {

/// partial_fit. Given `afresh`, it trains from the start under those options, and searches for the open ones.
Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const std::optional<ModelSettings>& afresh, const RunContext& context);

}  // namespace parlearn::detail
