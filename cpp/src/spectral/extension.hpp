#pragma once
// How new rows relate to the training nodes, and where that puts them.
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

struct Tie {
  std::int64_t node;
  double weight;
};

/// A new row's place in the graph.
struct Attachment {
  std::optional<std::int64_t> same_as;  ///< A training node whose results it shares. Then the ties do not count.
  std::vector<Tie> ties;                ///< To nodes that are placed.
};

void check_new_rows(const FeatureMatrix& rows, const SpectralState& state, Run& run);

/// Calls take(row, its attachment) once for each checked row, from any thread.
void attach_rows(const FeatureMatrix& rows, const SpectralState& state, const SpectralOptions& options,
                 const std::function<void(std::int64_t, const Attachment&)>& take, Run& run);

/// Nystrom's extension: solves a node's row of the eigenvalue equation, given the rows that it is tied to.
///   normalized: f = sum(w f_j) / ((degree + tau) (1 - eigenvalue))     otherwise: f = sum(w f_j) / (degree -
///   eigenvalue)
/// A coordinate that the equation leaves open is not written.
void extend(const std::vector<Tie>& ties, const SpectralState& state, bool normalized, double* coordinates);

}  // namespace parlearn::detail
