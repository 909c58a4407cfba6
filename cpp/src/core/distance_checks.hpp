#pragma once
#include <string>

#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// As check_features, but no value may be negative.
void check_distances(const FeatureMatrix& matrix, const std::string& name, Run& run);

}  // namespace parlearn::detail
