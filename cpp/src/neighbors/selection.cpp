// Queries that are rows of distances already. In a sparse row only the stored entries count, zeros included.
#include <string>

#include "core/feature_rows.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

template <class Real>
void select_rows(MatrixView<const Real> table, const Request& request, std::int64_t begin, std::int64_t end) {
  Shortlist best;
  for (std::int64_t query = begin; query < end; ++query) {
    best.start(request, query);
    const Real* first = table.row(query);
    const Real* last = first + table.cols();
    for (const Real* next = first;; ++next) {
      next = std::find_if(next, last, [limit = best.cutoff().key](double distance) { return distance <= limit; });
      if (next == last) break;
      best.offer({*next, static_cast<std::int32_t>(next - first)});
    }
    request.deliver(query, best.sorted());
  }
}

void select_rows(const SparseView& graph, const Request& request, std::int64_t begin, std::int64_t end) {
  std::vector<Match> matches;
  for (std::int64_t query = begin; query < end; ++query) {
    matches.clear();
    const double limit = request.largest_key(query);
    const std::int64_t own_row = request.of_points ? query : -1;
    for (std::int64_t at = graph.offsets[query], last = graph.offsets[query + 1]; at < last; ++at) {
      const Match match{graph.values[at], static_cast<std::int32_t>(graph.indices[at])};
      if (match.key <= limit && match.row != own_row) matches.push_back(match);
    }
    if (!std::is_sorted(matches.begin(), matches.end())) std::sort(matches.begin(), matches.end());
    const auto size = static_cast<std::int64_t>(matches.size());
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
