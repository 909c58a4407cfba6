#pragma once
#include <string>

#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// As check_features, but lets NaN pass.
void check_features_with_gaps(const FeatureMatrix& matrix, const std::string& name, Run& run);

}  // namespace parlearn::detail
