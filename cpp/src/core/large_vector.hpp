#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"

namespace parlearn::detail {

/// One thread fills a std::vector, and its page faults would be a large part of a fit's serial share. So here all the
/// threads touch the pages first.
std::vector<double> large_zeros(std::int64_t size, Run& run);

}  // namespace parlearn::detail
