#include "recommenders/base/pair_scores.hpp"

#include <algorithm>
#include <vector>

#include "recommenders/base/popularity.hpp"

namespace parlearn::detail {

void score_pairs(const Scorer& scorer, const RecommenderState& model, const PairRequest& request, Span<double> scores,
                 Run& run) {
  std::vector<std::int64_t> warm;
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t query = 0; query < request.queries.size; ++query) {
    const std::int64_t first = request.offsets[query];
    const std::int64_t size = request.offsets[query + 1] - first;
    if (scorer.is_cold(model, request.queries.at(query))) {
      score_popular(model, {request.items.data() + first, size}, scores.data() + first, run);
    } else {
      warm.push_back(query);
      offsets.push_back(offsets.back() + size);
    }
  }
  const auto n_warm = static_cast<std::int64_t>(warm.size());
  if (n_warm == 0) return;
  if (n_warm == request.queries.size) {
    scorer.score(model, request, scores, run);
    return;
  }
  std::vector<std::int32_t> items(offsets.back());
  std::vector<double> warm_scores(offsets.back());
  for (std::int64_t index = 0; index < n_warm; ++index) {
    std::copy_n(request.items.data() + request.offsets[warm[index]], offsets[index + 1] - offsets[index],
                items.data() + offsets[index]);
  }
  const QueryBatch queries{n_warm, [&](std::int64_t index) { return request.queries.at(warm[index]); }};
  scorer.score(model, {queries, offsets, items}, warm_scores, run);
  for (std::int64_t index = 0; index < n_warm; ++index) {
    std::copy(warm_scores.data() + offsets[index], warm_scores.data() + offsets[index + 1],
              scores.data() + request.offsets[warm[index]]);
  }
}

}  // namespace parlearn::detail
