#pragma once
// The out-of-sample extension: connects new rows to the training graph, and computes their coordinates.
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

struct Edge {
  std::int64_t node;
  double weight;
};

/// A new row's place in the graph.
struct Attachment {
  std::optional<std::int64_t> same_as;  ///< A training node whose results it shares. Then `edges` is ignored.
  std::vector<Edge> edges;              ///< To nodes that are placed.
};

void check_new_rows(const FeatureMatrix& rows, const SpectralState& state, Run& run);

/// Calls take(row, its attachment) once for each checked row, from any thread.
void attach_rows(const FeatureMatrix& rows, const SpectralState& state, const SpectralOptions& options,
                 const std::function<void(std::int64_t, const Attachment&)>& take, Run& run);

/// The Nystrom extension: solves a new node's row of the eigenvalue equation, given its neighbours' rows. It is f =
/// sum(w f_j) / ((degree + tau) (1 - eigenvalue)) if normalized, and otherwise sum(w f_j) / (degree - eigenvalue). A
/// coordinate whose denominator vanishes is not written.
void nystrom_extend(const std::vector<Edge>& edges, const SpectralState& state, bool normalized, double* coordinates);

}  // namespace parlearn::detail
