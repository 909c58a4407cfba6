#pragma once
// A weighted graph. Weights are doubles, since those of a narrow kernel span hundreds of orders of magnitude.
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/sparse_rows.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// A flag for each node. An empty mask flags none.
using NodeMask = std::vector<std::uint8_t>;

/// A square matrix as compressed sparse rows, with ascending columns and no zeros.
struct Weights : SparseRows<double> {
  [[nodiscard]] std::int64_t nodes() const { return offsets.size() - 1; }
  [[nodiscard]] std::int64_t size() const { return indices.size(); }
  [[nodiscard]] std::int64_t row_size(std::int64_t node) const { return offsets[node + 1] - offsets[node]; }
  [[nodiscard]] SparseView view() const { return SparseRows::view(nodes()); }
  /// How many rows make a task.
  [[nodiscard]] std::int64_t grain() const { return 1 + ((std::int64_t{1} << 16) / (1 + (size() / nodes()))); }

  /// Calls visit(other node, weight) for each edge of a node. The diagonal is no edge.
  template <class Visit>
  void for_each_edge(std::int64_t node, const Visit& visit) const {
    for (std::int64_t at = offsets[node]; at < offsets[node + 1]; ++at) {
      if (indices[at] != node) visit(indices[at], values[at]);
    }
  }

  /// Calls visit(node) for every node, in parallel.
  template <class Visit>
  void for_each_node(Run& run, const Visit& visit) const {
    run.for_ranges(nodes(), grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t node = begin; node < end; ++node) visit(node);
    });
  }
};

/// Collects what list(row, emit) passes to emit(column, weight), columns ascending. Each row is listed twice.
template <class List>
Weights collect_weights(std::int64_t nodes, std::int64_t grain, const List& list, Run& run) {
  const auto list_edges = [&](std::int64_t row, const auto& emit) {
    list(row, [&](std::int64_t col, double weight) {
      if (weight != 0) emit(col, weight);
    });
  };
  return {collect_rows<double>(nodes, grain, "the graph's edges", list_edges, run)};
}

/// Throws std::invalid_argument, pointing to the signed Laplacian.
[[noreturn]] void refuse_negative(std::int64_t row, std::int64_t col, double weight);

/// Copies a checked square matrix. Unless `is_signed`, a negative edge throws std::invalid_argument.
Weights copy_weights(const FeatureMatrix& matrix, bool is_signed, Run& run);

/// Averages a matrix with its transpose. Returns whether they differed by more than rounding.
bool symmetrize(Weights& graph, Run& run);

/// For each node, the sum of its edges' absolute weights.
std::vector<double> degrees_of(const Weights& graph, Run& run);

/// log(1 + weight / scale), or with a scale of 0 the weight itself.
inline double compress_weight(double weight, double scale) { return scale > 0 ? std::log1p(weight / scale) : weight; }

/// If positive weights have a heavy tail, a typical one, as the scale at which to compress them. Otherwise 0.
double heavy_tail_scale(const Weights& graph, Run& run);

/// The graph with its weights compressed, and without the edges of the nodes that are left out.
Weights edited_graph(const Weights& graph, double weight_scale, const NodeMask& left_out, Run& run);

}  // namespace parlearn::detail
