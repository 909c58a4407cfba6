#include "spectral/extension.hpp"

#include <algorithm>
#include <cmath>

#include "core/feature_rows.hpp"
#include "spectral/affinity.hpp"
#include "spectral/all_distances.hpp"
#include "spectral/neighbor_lists.hpp"
#include "spectral/settings.hpp"

namespace parlearn::detail {
namespace {

using Deliver = std::function<void(std::int64_t, Attachment&)>;

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-5 * std::abs(a); }

bool is_row_of(const std::vector<Edge>& edges, const Weights& graph, std::int64_t node) {
  std::int64_t at = graph.offsets[node];
  return graph.row_size(node) == static_cast<std::int64_t>(edges.size()) &&
         std::all_of(edges.begin(), edges.end(), [&](const Edge& edge) {
           return edge.node == graph.indices[at] && is_close(edge.weight, graph.values[at++]);
         });
}

// Finds the training node with exactly these affinities. By symmetry it is a neighbour of each of the edges' ends, so
// only the end of lowest degree is searched.
std::optional<std::int64_t> find_training_node(const std::vector<Edge>& edges, const Weights& graph,
                                               std::int64_t guess) {
  if (guess < graph.nodes() && is_row_of(edges, graph, guess)) return guess;
  if (edges.empty()) return std::nullopt;
  const Edge& lowest_degree = *std::min_element(edges.begin(), edges.end(), [&](const Edge& a, const Edge& b) {
    return graph.row_size(a.node) < graph.row_size(b.node);
  });
  for (std::int64_t at = graph.offsets[lowest_degree.node]; at < graph.offsets[lowest_degree.node + 1]; ++at) {
    if (is_close(lowest_degree.weight, graph.values[at]) && is_row_of(edges, graph, graph.indices[at]))
      return graph.indices[at];
  }
  return std::nullopt;
}

void attach_by_affinities(const FeatureMatrix& rows, const Weights& graph, bool is_signed, const Deliver& deliver,
                          Run& run) {
  run.for_ranges(rows.rows(), feature_grain(rows, 64), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(rows);
    Attachment attachment;
    for (std::int64_t row = begin; row < end; ++row) {
      attachment.edges.clear();
      reader.for_each(row, [&](std::int64_t node, double weight) {
        if (weight != 0) attachment.edges.push_back({node, weight});
      });
      attachment.same_as = find_training_node(attachment.edges, graph, row);
      for (const Edge& edge : attachment.edges) {
        if (edge.weight < 0 && !is_signed && !attachment.same_as) refuse_negative(row, edge.node, edge.weight);
      }
      deliver(row, attachment);
    }
  });
}

void attach_by_lists(const Neighbors& lists, const Buffer<double>& widths, const Deliver& deliver, Run& run) {
  const std::int64_t length = lists.n_neighbors;
  run.for_ranges(lists.n_queries, 1 + (4096 / length), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Attachment attachment;
    for (std::int64_t row = begin; row < end; ++row) {
      const double width = local_bandwidth(lists, row);
      attachment.edges.clear();
      for (std::int64_t at = row * length; at < (row + 1) * length; ++at) {
        const std::int64_t node = lists.indices[at];
        attachment.edges.push_back(
            {node, widths.empty() ? 1 : local_gaussian(lists.distances[at], width, widths[node])});
      }
      attachment.same_as.reset();
      if (lists.distances[row * length] == 0) attachment.same_as = lists.indices[row * length];
      deliver(row, attachment);
    }
  });
}

void attach_by_kernel(const FeatureMatrix& rows, const StoredPoints& points, double gamma, const Deliver& deliver,
                      Run& run) {
  const auto take = [&](std::int64_t row, Span<const double> distances) {
    constexpr double kLargestExponent = 600;  // a little short of underflow
    const double* nearest = std::min_element(distances.begin(), distances.end());
    Attachment attachment;
    if (*nearest == 0 || gamma * *nearest > kLargestExponent) {
      attachment.same_as = nearest - distances.begin();
    } else {
      for (std::int64_t node = 0; node < points.rows; ++node) {
        attachment.edges.push_back({node, std::exp(-gamma * distances[node])});
      }
    }
    deliver(row, attachment);
  };
  all_squared_distances(rows, points, take, run);
}

}  // namespace

void check_new_rows(const FeatureMatrix& rows, const SpectralState& state, Run& run) {
  check_features(rows, state.takes_points ? state.points->cols() : state.graph.nodes(), "X", run);
}

void attach_rows(const FeatureMatrix& rows, const SpectralState& state, const SpectralOptions& options,
                 const std::function<void(std::int64_t, const Attachment&)>& take, Run& run) {
  const Affinity affinity = affinity_of(options);
  const std::int64_t nodes = state.graph.nodes();
  const Deliver deliver = [&](std::int64_t row, Attachment& attachment) {
    std::vector<Edge>& edges = attachment.edges;
    const auto is_set_aside = [&](const Edge& edge) { return state.placed[edge.node] == 0; };
    edges.erase(std::remove_if(edges.begin(), edges.end(), is_set_aside), edges.end());
    for (Edge& edge : edges) edge.weight = compress_weight(edge.weight, state.weight_scale);
    take(row, attachment);
  };
  if (affinity == Affinity::kPrecomputed) {
    attach_by_affinities(rows, state.graph, laplacian_of(options).is_signed, deliver, run);
  } else if (affinity == Affinity::kPrecomputedNeighbors) {
    attach_by_lists(smallest_entries(rows, *options.n_neighbors, run), state.widths, deliver, run);
  } else if (affinity == Affinity::kGaussian) {
    attach_by_kernel(rows, state.points->points(), *options.gamma, deliver, run);
  } else {
    const std::int64_t length = std::clamp<std::int64_t>(*options.n_neighbors - 1, 1, nodes);
    attach_by_lists(state.points->nearest(rows, length, run), state.widths, deliver, run);
  }
}

void nystrom_extend(const std::vector<Edge>& edges, const SpectralState& state, bool normalized, double* coordinates) {
  constexpr double kSingular = 1e-6;
  double degree = 0;
  for (const Edge& edge : edges) degree += std::abs(edge.weight);
  if (degree == 0) return;
  std::vector<double> means(state.vectors.cols);
  for (const Edge& edge : edges) {
    const double share = edge.weight / degree;
    const double* known = state.vectors.row(edge.node);
    for (std::int64_t col = 0; col < state.vectors.cols; ++col) means[col] += share * known[col];
  }
  for (std::int64_t col = 0; col < state.vectors.cols; ++col) {
    const double gain = 1 - (normalized ? state.eigenvalues[col] : state.eigenvalues[col] / degree);
    if (std::abs(gain) > kSingular) coordinates[col] = means[col] / gain * (degree / (degree + state.tau));
  }
}

}  // namespace parlearn::detail
