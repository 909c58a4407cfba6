#pragma once
#include <cstdint>
#include <memory>

#include "cluster/sample.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// The rounds of k-means|| (Bahmani et al., 2012), which give every rank the same candidates for `count` centres.
/// Each round takes a row with chance 2 count * weight * cost / loss, its cost being at the nearest candidate so far.
/// A candidate's weight is in proportion to that of the rows which are nearest to it.
std::unique_ptr<Sample> oversample(const Points& points, std::int64_t count, Random& random, Run& run);

}  // namespace parlearn::detail
