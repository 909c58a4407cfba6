#pragma once
#include <memory>
#include <vector>

#include "recommenders/factor_models/checkpoints.hpp"

namespace parlearn::detail {

/// The OpenCheckpoints that follows `extras.checkpoint`: it checks those options, and opens the file if they name one.
std::unique_ptr<Checkpoints> open_checkpoints(const TrainingData& data, double global_bias,
                                              const ModelSettings& settings, const FitExtras& extras,
                                              std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
