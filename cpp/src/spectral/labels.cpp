#include "spectral/labels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/kmeans_fit.hpp"
#include "spectral/rotation.hpp"
#include "spectral/signed_clusters.hpp"

namespace parlearn::detail {
namespace {

using Labels = std::vector<std::int32_t>;

// With regularization, a column is weighted by its random-walk eigenvalue, as in a diffusion map. The later, noisier
// eigenvectors of a network then weigh less.
double weight_of(const SpectralState& state, std::int64_t col) {
  constexpr double kMinWeight = 0.01;
  return state.tau > 0 ? std::max(kMinWeight, (1 - state.eigenvalues[col]) / std::max(1e-9, 1 - state.eigenvalues[0]))
                       : 1;
}

void prepare_row(const SpectralState& state, bool normalize, double* row) {
  for (std::int64_t col = 0; state.tau > 0 && col < state.vectors.cols; ++col) row[col] *= weight_of(state, col);
  if (normalize) scale_to_unit(row, state.vectors.cols);
}

// Some nodes' entries in some columns, at a mean squared length of 1, and with `spare` more columns of zeros.
Coordinates coordinates_of(const SpectralState& state, Span<const std::int32_t> nodes,
                           const std::vector<std::int64_t>& cols, std::int64_t spare, bool normalize, Run& run) {
  const auto width = static_cast<std::int64_t>(cols.size());
  Coordinates points(nodes.size(), width + spare);
  std::vector<double> weights(width);
  std::transform(cols.begin(), cols.end(), weights.begin(), [&](std::int64_t col) { return weight_of(state, col); });
  run.for_ranges(points.rows, points.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double* whole = state.vectors.row(nodes[row]);
      for (std::int64_t at = 0; at < width; ++at) points.row(row)[at] = weights[at] * whole[cols[at]];
      if (normalize) scale_to_unit(points.row(row), width);
    }
  });
  if (!normalize) {
    scale_to_unit(points.row(0), points.values.size());
    for (double& value : points.values) value *= std::sqrt(static_cast<double>(points.rows));
  }
  return points;
}

// The best of n_init plain runs, then refined.
Labels by_kmeans(const Coordinates& points, std::int64_t n_clusters, const SpectralClusteringOptions& settings,
                 Run& run) {
  KMeansOptions options;
  options.n_clusters = std::min(n_clusters, points.rows);
  options.n_init = settings.n_init;
  options.refine = false;
  options.random_state = settings.random_state;
  const Clustering best = cluster_rows(points.view(), options, {}, run);
  options.n_init = 1;
  options.refine = true;
  return cluster_rows(points.view(), options, {{}, best.center_view()}, run, true).labels;
}

// Labels some nodes from some columns. A rotation needs a column for each cluster, and makes up a missing one with the
// constant that turns the corners of a regular simplex into orthogonal vectors.
Labels label_nodes(const SpectralState& state, Span<const std::int32_t> nodes, const std::vector<std::int64_t>& cols,
                   std::int64_t n_clusters, const SpectralClusteringOptions& settings, Run& run) {
  if (n_clusters == 1) return Labels(nodes.size());
  const Assignment method = assignment_of(settings);
  if (method == Assignment::kKMeans) {
    return by_kmeans(coordinates_of(state, nodes, cols, 0, settings.normalize_rows, run), n_clusters, settings, run);
  }
  const auto width = static_cast<std::int64_t>(cols.size());
  Coordinates points = coordinates_of(state, nodes, cols, n_clusters - width, false, run);
  for (std::int64_t row = 0; width < n_clusters && row < points.rows; ++row) {
    const double* first = points.row(row);
    points.row(row)[width] = std::sqrt(std::inner_product(first, first + width, first, 0.0) / width);
  }
  if (method == Assignment::kPivots) return label_by_pivots(points, run);
  return label_by_rotations(std::move(points), settings.random_state, run);
}

void scatter(const Labels& own, Span<const std::int32_t> nodes, std::int32_t first_label, Labels& labels) {
  for (std::int64_t at = 0; at < nodes.size(); ++at) labels[nodes[at]] = first_label + own[at];
}

// A cluster for each of a component's modes, so that no cluster spans two components.
Labels label_each_component(const Components& components, std::int64_t count, const std::vector<Mode>& modes,
                            const SpectralClusteringOptions& settings, const SpectralState& state, Run& run) {
  Labels labels(state.vectors.rows, kNoCluster);
  std::int32_t first_label = 0;
  for (std::int64_t component = 0; component < count; ++component) {
    std::vector<std::int64_t> cols;
    for (std::int64_t col = 0; col < state.vectors.cols; ++col) {
      if (modes[col].component == component) cols.push_back(col);
    }
    const auto n_clusters = static_cast<std::int32_t>(cols.size());
    const Span<const std::int32_t> nodes = components.nodes_in(component);
    scatter(label_nodes(state, nodes, cols, n_clusters, settings, run), nodes, first_label, labels);
    first_label += n_clusters;
  }
  return labels;
}

Labels label_together(Span<const std::int32_t> nodes, std::int64_t n_cols, const SpectralClusteringOptions& settings,
                      const SpectralState& state, Run& run) {
  std::vector<std::int64_t> cols(n_cols);
  std::iota(cols.begin(), cols.end(), 0);
  Labels labels(state.vectors.rows, kNoCluster);
  scatter(label_nodes(state, nodes, cols, *settings.n_clusters, settings, run), nodes, 0, labels);
  return labels;
}

// k mutually negative clusters show in k - 1 eigenvectors, and the next is noise, whereas k positive communities need
// all k. Both are tried, and the lower cut wins.
Labels label_signed_graph(Span<const std::int32_t> nodes, const SpectralClusteringOptions& settings,
                          const SpectralState& state, Run& run) {
  const std::int64_t n_clusters = *settings.n_clusters;
  const auto from_columns = [&](std::int64_t n_cols) {
    Labels labels = label_together(nodes, n_cols, settings, state, run);
    refine_signed_labels(state.graph, n_clusters, labels, run);
    if (n_clusters > 2) merge_and_reseed(state.graph, n_clusters, labels, run);
    return labels;
  };
  Labels all = from_columns(state.vectors.cols);
  if (state.vectors.cols != n_clusters || n_clusters == 1) return all;
  Labels fewer = from_columns(n_clusters - 1);
  const auto cut = [&](const Labels& labels) { return balance_normalized_cut(state.graph, n_clusters, labels, run); };
  return cut(fewer) < cut(all) ? fewer : all;
}

std::vector<std::int64_t> cluster_sizes(Span<const std::int32_t> labels, std::int64_t n_clusters) {
  std::vector<std::int64_t> sizes(n_clusters);
  for (const std::int32_t label : labels) {
    if (label != kNoCluster) ++sizes[label];
  }
  return sizes;
}

Coordinates cluster_means(const Coordinates& points, Span<const std::int32_t> labels) {
  Coordinates means(*std::max_element(labels.begin(), labels.end()) + 1, points.cols);
  const std::vector<std::int64_t> sizes = cluster_sizes(labels, means.rows);
  for (std::int64_t node = 0; node < points.rows; ++node) {
    const std::int32_t label = labels[node];
    if (label == kNoCluster) continue;
    const double share = 1 / static_cast<double>(sizes[label]);
    for (std::int64_t col = 0; col < points.cols; ++col) means.row(label)[col] += share * points.row(node)[col];
  }
  return means;
}

// A small cluster has rows of large norm, so after normalization it captures the fringe of a large one. This writes
// each row as a linear combination of the cluster means and takes the largest coefficient, while that clearly lowers
// the normalised cut. No cluster may lose half its nodes, since a few weakly attached nodes have a lower cut still.
bool relabel_by_dual_basis(const Weights& graph, const SpectralState& state, std::int64_t n_clusters, Labels& labels,
                           Run& run) {
  constexpr int kMaxRounds = 4;
  constexpr double kFirstGain = 0.03;  // less is within the noise of clusters that overlap
  constexpr double kLaterGain = 0.005;
  const std::vector<std::int64_t> sizes = cluster_sizes(labels, n_clusters);
  const auto keeps_half = [](std::int64_t before, std::int64_t after) { return 2 * after >= before; };
  double cut = balance_normalized_cut(graph, n_clusters, labels, run);
  for (int round = 0; round < kMaxRounds; ++round) {
    Labels next = label_by_axes(state.vectors, dual_basis(cluster_means(state.vectors, labels), run), run);
    for (std::size_t node = 0; node < next.size(); ++node)
      next[node] = labels[node] == kNoCluster ? kNoCluster : next[node];
    if (!std::equal(sizes.begin(), sizes.end(), cluster_sizes(next, n_clusters).begin(), keeps_half)) return round > 0;
    const double next_cut = balance_normalized_cut(graph, n_clusters, next, run);
    if (next_cut >= (1 - (round == 0 ? kFirstGain : kLaterGain)) * cut) return round > 0;
    labels = std::move(next);
    cut = next_cut;
  }
  return true;
}

// Numbers the clusters that have nodes from the largest down, and equal ones by their first node.
void number_by_size(Buffer<std::int32_t>& labels, std::int64_t n_clusters) {
  std::vector<std::int64_t> sizes(n_clusters);
  Labels order;
  for (const std::int32_t label : labels) {
    if (label != kNoCluster && sizes[label]++ == 0) order.push_back(label);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::int32_t a, std::int32_t b) { return sizes[a] > sizes[b]; });
  Labels numbers(n_clusters);
  for (std::size_t rank = 0; rank < order.size(); ++rank) numbers[order[rank]] = static_cast<std::int32_t>(rank);
  for (std::int32_t& label : labels) label = label == kNoCluster ? label : numbers[label];
}

}  // namespace

void assign_labels(const LaplacianProblem& problem, const std::vector<Mode>& modes,
                   const std::vector<std::int32_t>& sources, const SpectralClusteringOptions& settings,
                   SpectralState& state, Run& run) {
  const auto by_component = [](const Mode& a, const Mode& b) { return a.component < b.component; };
  const std::int64_t count = std::max_element(modes.begin(), modes.end(), by_component)->component + 1;
  const Span<const std::int32_t> nodes = problem.components.nodes_in(0, count);
  const auto is_negative = [](double weight) { return weight < 0; };
  Labels labels;
  if (problem.laplacian.is_signed && std::any_of(state.graph.values.begin(), state.graph.values.end(), is_negative)) {
    labels = label_signed_graph(nodes, settings, state, run);
  } else if (state.vectors.cols == *settings.n_clusters) {
    labels = label_each_component(problem.components, count, modes, settings, state, run);
    state.by_shares = settings.normalize_rows && problem.laplacian.normalized && count < *settings.n_clusters &&
                      assignment_of(settings) == Assignment::kKMeans &&
                      relabel_by_dual_basis(problem.graph, state, *settings.n_clusters, labels, run);
  } else {
    labels = label_together(nodes, state.vectors.cols, settings, state, run);
  }
  state.labels = Buffer<std::int32_t>(state.vectors.rows);
  std::transform(sources.begin(), sources.end(), state.labels.begin(),
                 [&](std::int32_t source) { return source == kNoCluster ? source : labels[source]; });
  number_by_size(state.labels, *settings.n_clusters);
}

void describe_clusters(const SpectralClusteringOptions& settings, SpectralState& state, Run& run) {
  const std::int64_t cols = state.vectors.cols;
  state.embedding = Coordinates(state.vectors.rows, cols);
  run.for_ranges(state.vectors.rows, state.vectors.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t node = begin; node < end; ++node) {
      std::copy_n(state.vectors.row(node), cols, state.embedding.row(node));
      prepare_row(state, settings.normalize_rows, state.embedding.row(node));
    }
  });
  state.centers = cluster_means(state.by_shares ? state.vectors : state.embedding, state.labels);
  if (state.by_shares) state.centers = dual_basis(state.centers, run);
}

std::vector<std::int32_t> predict_labels(const FeatureMatrix& rows, const SpectralClusteringOptions& settings,
                                         const SpectralState& state, Run& run) {
  const Laplacian laplacian = laplacian_of(settings);
  const auto label_of = [&](const Attachment& attachment) -> std::int32_t {
    if (attachment.same_as) return state.labels[*attachment.same_as];
    if (attachment.edges.empty()) return kNoCluster;
    std::vector<double> scores(state.centers.rows);
    if (laplacian.is_signed) {
      for (const Edge& edge : attachment.edges) scores[state.labels[edge.node]] += edge.weight;
    } else {
      std::vector<double> row(state.vectors.cols);
      nystrom_extend(attachment.edges, state, laplacian.normalized, row.data());
      if (!state.by_shares) prepare_row(state, settings.normalize_rows, row.data());
      for (std::int64_t label = 0; label < state.centers.rows; ++label) {
        const double* center = state.centers.row(label);
        for (std::size_t col = 0; col < row.size(); ++col) {
          scores[label] += center[col] * (state.by_shares ? row[col] : (2 * row[col]) - center[col]);
        }
      }
    }
    return static_cast<std::int32_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
  };
  Labels labels(rows.rows());
  attach_rows(
      rows, state, settings, [&](std::int64_t row, const Attachment& found) { labels[row] = label_of(found); }, run);
  return labels;
}

}  // namespace parlearn::detail
