#include "spectral/signed_clusters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parlearn/spectral.hpp"

namespace parlearn::detail {

void refine_signed_labels(const Weights& graph, std::int64_t n_clusters, std::vector<std::int32_t>& labels, Run& run) {
  constexpr int kMaxSweeps = 50;
  std::vector<std::int64_t> sizes(n_clusters);
  for (const std::int32_t label : labels) {
    if (label != kNoCluster) ++sizes[label];
  }
  std::vector<std::uint8_t> needs_visit(labels.size(), 1);
  std::vector<double> votes(n_clusters);
  const std::int64_t grain = graph.grain();
  bool moved = true;
  for (int sweep = 0; sweep < kMaxSweeps && std::exchange(moved, false); ++sweep) {
    for (std::int64_t node = 0; node < graph.nodes(); ++node) {
      if (node % grain == 0) run.check_interrupt();
      std::int32_t& label = labels[node];
      if (std::exchange(needs_visit[node], 0) == 0 || label == kNoCluster || sizes[label] == 1) continue;
      std::fill(votes.begin(), votes.end(), 0.0);
      graph.for_each_edge(node, [&](std::int32_t other, double weight) {
        if (labels[other] != kNoCluster) votes[labels[other]] += weight;
      });
      const auto best = std::max_element(votes.begin(), votes.end());
      if (*best <= votes[label]) continue;
      --sizes[label];
      label = static_cast<std::int32_t>(best - votes.begin());
      ++sizes[label];
      graph.for_each_edge(node, [&](std::int32_t other, double /*weight*/) { needs_visit[other] = 1; });
      moved = true;
    }
  }
}

double balance_normalized_cut(const Weights& graph, std::int64_t n_clusters, const std::vector<std::int32_t>& labels,
                              Run& run) {
  struct CutWeights {
    double frustrated = 0;
    double volume = 0;
  };
  std::vector<CutWeights> nodes(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if ((labels[other] == labels[node]) != (weight > 0)) nodes[node].frustrated += std::abs(weight);
      nodes[node].volume += std::abs(weight);
    });
  });
  std::vector<CutWeights> clusters(n_clusters);
  for (std::int64_t node = 0; node < graph.nodes(); ++node) {
    if (labels[node] == kNoCluster) continue;
    clusters[labels[node]].frustrated += nodes[node].frustrated;
    clusters[labels[node]].volume += nodes[node].volume;
  }
  double cut = 0;
  for (const CutWeights& cluster : clusters) cut += cluster.volume > 0 ? cluster.frustrated / cluster.volume : 1;
  return cut;
}

void merge_and_reseed(const Weights& graph, std::int64_t n_clusters, std::vector<std::int32_t>& labels, Run& run) {
  // A few ill-fitting nodes form a cluster with no frustrated edges, which does not justify a merge.
  const std::int64_t min_size = std::max<std::int64_t>(2, graph.nodes() / (20 * n_clusters));
  double cut = balance_normalized_cut(graph, n_clusters, labels, run);
  for (std::int64_t round = 1; round < n_clusters; ++round) {
    std::vector<double> edges(n_clusters * n_clusters);
    for (std::int64_t node = 0; node < graph.nodes(); ++node) {
      graph.for_each_edge(node, [&](std::int32_t other, double weight) {
        if (labels[node] == kNoCluster || labels[other] <= labels[node]) return;
        edges[(labels[node] * n_clusters) + labels[other]] += weight;
      });
    }
    const std::int64_t pair = std::max_element(edges.begin(), edges.end()) - edges.begin();
    if (edges[pair] <= 0) return;
    const auto freed = static_cast<std::int32_t>(pair % n_clusters);
    std::vector<std::int32_t> next = labels;
    std::replace(next.begin(), next.end(), freed, static_cast<std::int32_t>(pair / n_clusters));
    refine_signed_labels(graph, n_clusters, next, run);
    const double next_cut = balance_normalized_cut(graph, n_clusters, next, run);
    if (next_cut >= cut || std::count(next.begin(), next.end(), freed) < min_size) return;
    labels = std::move(next);
    cut = next_cut;
  }
}

}  // namespace parlearn::detail
