#pragma once
#include <vector>

#include "kernels/table.hpp"

namespace parlearn::kernels {

/// The tables that this processor can run, slowest first.
const std::vector<const Table*>& available();

/// The fastest of them, or the one that PARLEARN_ISA names. Chosen once for the process.
const Table& active();

}  // namespace parlearn::kernels
