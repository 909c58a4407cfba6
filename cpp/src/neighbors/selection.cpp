// Queries that are rows of distances already. In a sparse row only the stored entries count, zeros included.
#include <array>
#include <cmath>
#include <string>

#include "core/feature_rows.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kScreened = 32;

// It has no branch, and compiles to vector code.
template <class Real>
Real least_of_run(const Real* values) {
  std::array<Real, 4> least{values[0], values[1], values[2], values[3]};
  for (std::int64_t first = 4; first < kScreened; first += 4) {
    for (int lane = 0; lane < 4; ++lane) least[lane] = std::min(least[lane], values[first + lane]);
  }
  return std::min(std::min(least[0], least[2]), std::min(least[1], least[3]));
}

template <class Real>
void select_rows(MatrixView<const Real> table, const Request& request, std::int64_t begin, std::int64_t end) {
  BestMatches best;
  for (std::int64_t query = begin; query < end; ++query) {
    best.start(request, query);
    const Real* row = table.row(query);
    for (std::int64_t first = 0; first < table.cols(); first += kScreened) {
      const std::int64_t last = std::min(first + kScreened, table.cols());
      if (last - first == kScreened && least_of_run(row + first) > best.cutoff().key) continue;
      for (std::int64_t col = first; col < last; ++col) {
        if (row[col] <= best.cutoff().key) best.offer({row[col], static_cast<std::int32_t>(col)});
      }
    }
    request.deliver(query, best.sorted());
  }
}

void select_rows(SparseView graph, const Request& request, std::int64_t begin, std::int64_t end) {
  std::vector<Match> matches;
  for (std::int64_t query = begin; query < end; ++query) {
    const std::int64_t first = graph.offsets[query];
    const std::int64_t last = graph.offsets[query + 1];
    matches.resize(std::max<std::size_t>(matches.size(), last - first));
    const std::int64_t own_row = request.of_points ? query : -1;
    double limit = request.largest_key(query);
    double largest = -HUGE_VAL;
    bool ascends = true;
    std::int64_t size = 0;
    for (std::int64_t at = first; at < last; ++at) {
      const double key = graph.values[at];
      if (key > limit || graph.indices[at] == own_row) continue;
      matches[size].key = key;
      matches[size].row = static_cast<std::int32_t>(graph.indices[at]);
      ascends = ascends && key > largest;
      largest = std::max(largest, key);
      if (++size == request.k) limit = largest;
    }
    if (!ascends) std::sort(matches.begin(), matches.begin() + size);
    if (size < request.k) {
      throw std::invalid_argument("n_neighbors is " + std::to_string(request.k) + ", but row " + std::to_string(query) +
                                  " (counting from 0) of the sparse distances stores only " + std::to_string(size) +
                                  (request.of_points ? " besides its own" : "") +
                                  "; lower n_neighbors, or make the graph with more neighbours");
    }
    request.deliver(query, {matches.data(), request.k > 0 ? request.k : size});
  }
}

class Selection final : public Searcher {
 public:
  void search(const Request& request, Run& run) const override {
    const FeatureMatrix& table = request.queries;
    run.for_ranges(table.rows(), feature_grain(table, 2), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::visit([&](const auto& view) { select_rows(view, request, begin, end); }, table.view());
    });
  }
};

}  // namespace

std::unique_ptr<const Searcher> make_selection() { return std::make_unique<Selection>(); }

}  // namespace parlearn::detail
