#include "spectral/weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "core/feature_rows.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {
namespace {

// A little above the rounding of a kernel that was computed in float32.
constexpr double kAsymmetry = 1e-5;

void check_signs(const Weights& graph, Run& run) {
  std::vector<double> lowest(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    double least = 0;
    graph.for_each_edge(node, [&](std::int32_t /*other*/, double weight) { least = std::min(least, weight); });
    lowest[node] = least;
  });
  const auto found = std::find_if(lowest.begin(), lowest.end(), [](double weight) { return weight < 0; });
  if (found == lowest.end()) return;
  const std::int64_t row = found - lowest.begin();
  graph.for_each_edge(row, [&](std::int32_t col, double weight) {
    if (weight < 0) refuse_negative(row, col, weight);
  });
}

// The transpose's pattern. Each float carries the bits of the entry's position within its row of `graph`.
Csr transpose_pattern(const Weights& graph, Run& run) {
  require_memory(18 * static_cast<double>(graph.size()), "the graph's transpose");
  const auto nodes = static_cast<std::int32_t>(graph.nodes());
  Csr pattern(nodes, nodes, graph.size());
  graph.for_each_node(run, [&](std::int64_t node) {
    const std::int64_t first = graph.offsets[node];
    pattern.offsets[node + 1] = graph.offsets[node + 1];
    for (std::int32_t position = 0; position < graph.row_size(node); ++position) {
      pattern.indices[first + position] = graph.indices[first + position];
      std::memcpy(&pattern.values[first + position], &position, sizeof position);
    }
  });
  return transpose(pattern, run);
}

// Calls visit(column, entry, entry of the transpose) wherever a row of either has one.
template <class Visit>
void merge_rows(const Weights& graph, const Csr& transposed, std::int64_t row, const Visit& visit) {
  std::int64_t at = graph.offsets[row];
  const std::int64_t end = graph.offsets[row + 1];
  for (std::int64_t place = transposed.offsets[row]; place < transposed.offsets[row + 1]; ++place) {
    const std::int32_t col = transposed.indices[place];
    for (; at < end && graph.indices[at] < col; ++at) visit(graph.indices[at], graph.values[at], 0.0);
    std::int32_t position = 0;
    std::memcpy(&position, &transposed.values[place], sizeof position);
    const double own = at < end && graph.indices[at] == col ? graph.values[at++] : 0.0;
    visit(col, own, graph.values[graph.offsets[col] + position]);
  }
  for (; at < end; ++at) visit(graph.indices[at], graph.values[at], 0.0);
}

// pairs(row, visit) is as merge_rows.
template <class Pairs>
bool average(Weights& graph, const Pairs& pairs, Run& run) {
  std::vector<double> largest(graph.nodes());
  std::vector<double> widest(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t row) {
    double size = 0;
    double difference = 0;
    pairs(row, [&](std::int64_t col, double own, double mirrored) {
      if (col != row) size = std::max(size, std::abs(own));
      difference = std::max(difference, std::abs(own - mirrored));
    });
    largest[row] = size;
    widest[row] = difference;
  });
  const double difference = *std::max_element(widest.begin(), widest.end());
  if (difference == 0) return false;
  const auto list = [&](std::int64_t row, const auto& emit) {
    pairs(row, [&](std::int64_t col, double own, double mirrored) { emit(col, 0.5 * (own + mirrored)); });
  };
  graph = collect_weights(graph.nodes(), graph.grain(), list, run);
  return difference > kAsymmetry * *std::max_element(largest.begin(), largest.end());
}

}  // namespace

void refuse_negative(std::int64_t row, std::int64_t col, double weight) {
  std::ostringstream message;
  message << "Negative values in data: the affinity in row " << row << ", column " << col << " (counting from 0) is "
          << weight << ". For a graph with negative edges, use laplacian=\"signed\"";
  throw std::invalid_argument(message.str());
}

Weights copy_weights(const FeatureMatrix& matrix, bool is_signed, Run& run) {
  const auto list = [&](std::int64_t row, const auto& emit) { RowReader(matrix).for_each(row, emit); };
  Weights graph = collect_weights(matrix.rows(), feature_grain(matrix, 8), list, run);
  if (!is_signed) check_signs(graph, run);
  return graph;
}

bool symmetrize(Weights& graph, Run& run) {
  const std::int64_t nodes = graph.nodes();
  if (graph.size() == nodes * nodes) {
    const auto pairs = [&](std::int64_t row, const auto& visit) {
      for (std::int64_t col = 0; col < nodes; ++col) {
        visit(col, graph.values[(row * nodes) + col], graph.values[(col * nodes) + row]);
      }
    };
    return average(graph, pairs, run);
  }
  const Csr transposed = transpose_pattern(graph, run);
  return average(graph, [&](std::int64_t row, const auto& visit) { merge_rows(graph, transposed, row, visit); }, run);
}

std::vector<double> degrees_of(const Weights& graph, Run& run) {
  std::vector<double> degrees(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    double sum = 0;
    graph.for_each_edge(node, [&](std::int32_t /*other*/, double weight) { sum += std::abs(weight); });
    degrees[node] = sum;
  });
  return degrees;
}

double heavy_tail_scale(const Weights& graph, Run& run) {
  // A kernel's weights also span many orders, but downwards: most nodes have an edge that is near the heaviest.
  constexpr double kHeavy = 5;
  // In a dense matrix most weights are tiny, so the typical one is taken among each node's strongest.
  constexpr std::size_t kLastRank = 10;
  std::vector<double> largest(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    double most = 0;
    graph.for_each_edge(node, [&](std::int32_t /*other*/, double weight) { most = std::max(most, weight); });
    largest[node] = most;
  });
  const auto median = [](std::vector<double> values) {
    values.erase(std::remove(values.begin(), values.end(), 0.0), values.end());
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return values.empty() ? 0 : *middle;
  };
  const double heaviest = *std::max_element(largest.begin(), largest.end());
  if (heaviest <= kHeavy * median(largest)) return 0;
  std::vector<double> typical(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    std::vector<double> row;
    graph.for_each_edge(node, [&](std::int32_t /*other*/, double weight) { row.push_back(weight); });
    if (row.empty()) return;
    const auto place = row.begin() + static_cast<std::ptrdiff_t>(std::min(kLastRank, row.size() / 2));
    std::nth_element(row.begin(), place, row.end(), std::greater<>());
    typical[node] = *place;
  });
  constexpr double kWidestRange = 1e100;  // keeps weight / scale finite
  return std::max(median(std::move(typical)), heaviest / kWidestRange);
}

Weights edited_graph(const Weights& graph, double weight_scale, const NodeMask& left_out, Run& run) {
  const auto list = [&](std::int64_t node, const auto& emit) {
    graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if (left_out.empty() || left_out[node] + left_out[other] == 0) emit(other, compress_weight(weight, weight_scale));
    });
  };
  return collect_weights(graph.nodes(), graph.grain(), list, run);
}

}  // namespace parlearn::detail
