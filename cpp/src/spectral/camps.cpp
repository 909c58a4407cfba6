#include "spectral/camps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parlearn/spectral.hpp"

namespace parlearn::detail {

void settle_camps(const Weights& graph, std::int64_t n_camps, std::vector<std::int32_t>& labels, Run& run) {
  constexpr int kMaxSweeps = 50;
  std::vector<std::int64_t> sizes(n_camps);
  for (const std::int32_t label : labels) {
    if (label != kNoCluster) ++sizes[label];
  }
  std::vector<std::uint8_t> unsettled(labels.size(), 1);
  std::vector<double> votes(n_camps);
  const std::int64_t grain = graph.grain();
  bool moved = true;
  for (int sweep = 0; sweep < kMaxSweeps && std::exchange(moved, false); ++sweep) {
    for (std::int64_t node = 0; node < graph.nodes(); ++node) {
      if (node % grain == 0) run.check_interrupt();
      std::int32_t& label = labels[node];
      if (std::exchange(unsettled[node], 0) == 0 || label == kNoCluster || sizes[label] == 1) continue;
      std::fill(votes.begin(), votes.end(), 0.0);
      graph.for_each_edge(node, [&](std::int32_t other, double weight) {
        if (labels[other] != kNoCluster) votes[labels[other]] += weight;
      });
      const auto best = std::max_element(votes.begin(), votes.end());
      if (*best <= votes[label]) continue;
      --sizes[label];
      label = static_cast<std::int32_t>(best - votes.begin());
      ++sizes[label];
      graph.for_each_edge(node, [&](std::int32_t other, double /*weight*/) { unsettled[other] = 1; });
      moved = true;
    }
  }
}

double balance_normalized_cut(const Weights& graph, std::int64_t n_camps, const std::vector<std::int32_t>& labels,
                              Run& run) {
  struct Tally {
    double frustrated = 0;
    double volume = 0;
  };
  std::vector<Tally> nodes(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if ((labels[other] == labels[node]) != (weight > 0)) nodes[node].frustrated += std::abs(weight);
      nodes[node].volume += std::abs(weight);
    });
  });
  std::vector<Tally> camps(n_camps);
  for (std::int64_t node = 0; node < graph.nodes(); ++node) {
    if (labels[node] == kNoCluster) continue;
    camps[labels[node]].frustrated += nodes[node].frustrated;
    camps[labels[node]].volume += nodes[node].volume;
  }
  double cut = 0;
  for (const Tally& camp : camps) cut += camp.volume > 0 ? camp.frustrated / camp.volume : 1;
  return cut;
}

void regroup_camps(const Weights& graph, std::int64_t n_camps, std::vector<std::int32_t>& labels, Run& run) {
  // A few outcasts make a camp with no frustration, but not one that is worth a merger.
  const std::int64_t least_size = std::max<std::int64_t>(2, graph.nodes() / (20 * n_camps));
  double cut = balance_normalized_cut(graph, n_camps, labels, run);
  for (std::int64_t round = 1; round < n_camps; ++round) {
    std::vector<double> ties(n_camps * n_camps);
    for (std::int64_t node = 0; node < graph.nodes(); ++node) {
      graph.for_each_edge(node, [&](std::int32_t other, double weight) {
        if (labels[node] == kNoCluster || labels[other] <= labels[node]) return;
        ties[(labels[node] * n_camps) + labels[other]] += weight;
      });
    }
    const std::int64_t pair = std::max_element(ties.begin(), ties.end()) - ties.begin();
    if (ties[pair] <= 0) return;
    const auto freed = static_cast<std::int32_t>(pair % n_camps);
    std::vector<std::int32_t> next = labels;
    std::replace(next.begin(), next.end(), freed, static_cast<std::int32_t>(pair / n_camps));
    settle_camps(graph, n_camps, next, run);
    const double next_cut = balance_normalized_cut(graph, n_camps, next, run);
    if (next_cut >= cut || std::count(next.begin(), next.end(), freed) < least_size) return;
    labels = std::move(next);
    cut = next_cut;
  }
}

}  // namespace parlearn::detail
