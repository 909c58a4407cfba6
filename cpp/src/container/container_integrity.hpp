#pragma once
#include "container/files.hpp"

namespace parlearn::detail {

/// Throws ModelFileError unless the source is a whole, undamaged container of a version that this release reads.
/// It parses nothing, so that a flipped size cannot pass for a truncation.
void check_integrity(const ByteSource& source);

}  // namespace parlearn::detail
