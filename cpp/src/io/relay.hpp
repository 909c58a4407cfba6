#pragma once
#include "core/run.hpp"
#include "core/shares.hpp"
#include "io/files.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Collective: rank 0's `sink` gets the rows of rank 1, then those of rank 2 and so on, a few megabytes at a time.
/// `shares` counts each rank's bytes.
void relay(MatrixView<const char> own, const Shares& shares, const ByteSink& sink, Run& run);

}  // namespace parlearn::detail
