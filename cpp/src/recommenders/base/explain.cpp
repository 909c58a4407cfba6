// The default explanation, by leave-one-out ablation: the cause of a score is the item of the history whose removal
// lowers it most.
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/query_without.hpp"
#include "recommenders/base/sort_distinct.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {
namespace {

// Each ablation costs a fold-in, so a long history tries only this many items for each listed one. The limits bound the
// work, and are not tuned.
constexpr std::int64_t kAblationsPerItem = 4;
constexpr std::int64_t kMinAblations = 40;

// The history's items to try. Those of a long one have the largest cosine with a listed item.
std::vector<std::int32_t> ablation_candidates(MatrixView<const float> factors, EventRow events,
                                              Span<const std::int32_t> listed) {
  const Span<const std::int32_t> own = events.items;
  if (factors.rows() == 0 || own.size() <= std::max(kMinAblations, kAblationsPerItem * listed.size())) {
    return {own.begin(), own.end()};
  }
  std::vector<std::int32_t> causes;
  std::vector<std::pair<double, std::int32_t>> nearest(own.size());
  for (const std::int32_t item : listed) {
    for (std::int64_t at = 0; at < own.size(); ++at) {
      const float* row = factors.row(own[at]);
      const double norm = wide_norm(row, factors.cols());
      const double product = norm > 0 ? wide_dot(row, factors.row(item), factors.cols()) / norm : 0;
      nearest[at] = {events.values[at] > 0 ? -product : 0, own[at]};
    }
    std::partial_sort(nearest.begin(), nearest.begin() + kAblationsPerItem, nearest.end());
    for (std::int64_t rank = 0; rank < kAblationsPerItem; ++rank) causes.push_back(nearest[rank].second);
  }
  sort_distinct(causes);
  return causes;
}

void explain_by_ablation(const Scorer& scorer, const RecommenderState& model, const UserQuery& query,
                         Span<const std::int32_t> items, Explanation* explanations, Run& run) {
  const auto scores_without = [&](std::int32_t left_out) {
    const QueryWithout rest(query, left_out);
    const std::vector<std::int64_t> offsets{0, items.size()};
    // If nothing is left to go by, the item left out was the cause of every score.
    std::vector<double> scores(items.size(), -std::numeric_limits<double>::infinity());
    if (!scorer.is_cold(model, rest.view())) {
      scorer.score(model, {{1, [&](std::int64_t /*index*/) { return rest.view(); }}, offsets, items}, scores, run);
    }
    return scores;
  };
  std::fill_n(explanations, items.size(), Explanation{});
  std::vector<double> lowest = scores_without(kUnknown);
  for (const std::int32_t left_out : ablation_candidates(scorer.factors().items, query.events, items)) {
    run.check_interrupt();
    const std::vector<double> scores = scores_without(left_out);
    for (std::int64_t place = 0; place < items.size(); ++place) {
      if (scores[place] >= lowest[place]) continue;
      lowest[place] = scores[place];
      explanations[place].because = left_out;
    }
  }
}

}  // namespace

void Scorer::explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
                     Run& run) const {
  run.for_each(request.queries.size, [&](std::int64_t index, int thread) {
    const std::int64_t first = request.offsets[index];
    SerialRun serial(run, thread);
    explain_by_ablation(*this, model, request.queries.at(index),
                        {request.items.data() + first, request.offsets[index + 1] - first}, explanations.data() + first,
                        serial.run());
  });
}

}  // namespace parlearn::detail
