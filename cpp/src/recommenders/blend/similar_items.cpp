// Two items with events are as similar as the cosine of their factors. A new item's factors are only an estimate, so
// a pair with one takes the mean of that cosine and the cosine of their features.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {
namespace {

// Scores the `targets` against one source, and merges them with the items already `found`. `inverted` is the inverted
// index of the targets' features; it may lack the last targets, which then have none.
struct ContentSearch {
  void deliver(std::int64_t list, Span<const std::int32_t> found, RealSpan found_scores) const {
    const std::int32_t source = request.sources[list];
    TopK best;
    best.reset(request.n, TopK::kAnyFinite);
    for (std::int64_t at = 0; at < found.size(); ++at) best.offer(found[at], static_cast<float>(found_scores[at]));
    std::vector<float> cosines(targets.size());
    if (space.has_features(source)) add_sparse_rows(inverted, entries_of(space.features, source), cosines.data());
    for (std::int64_t place = 0; place < targets.size(); ++place) {
      const std::int32_t item = targets[place];
      if (item == source || !request.candidates.allows(item)) continue;
      const float of_factors = padded_dot(space.factors.row(source), space.factors.row(item), space.factors.stride()) *
                               (inverse_norms[source] * inverse_norms[item]);
      best.offer(item, std::clamp((of_factors + cosines[place]) / 2, -1.0F, 1.0F));
    }
    std::vector<std::int32_t> items;
    std::vector<float> scores;
    for (const ScoredId entry : best.best_first()) {
      items.push_back(entry.id());
      scores.push_back(entry.score());
    }
    request.deliver(list, items, scores);
  }

  const SimilarRequest& request;
  const ContentSpace& space;
  Span<const float> inverse_norms;
  Span<const std::int32_t> targets;
  const Csr& inverted;
};

}  // namespace

void BlendScorer::select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const {
  const NewItems* cold_items = request.axis == Axis::kItems ? new_items(model, run) : nullptr;
  if (cold_items == nullptr) {
    blend_.factors->select_similar(model, request, run);
    return;
  }
  std::vector<std::int32_t> known_sources;
  std::vector<std::int64_t> known_lists;
  std::vector<std::int64_t> new_lists;
  for (std::int64_t list = 0; list < request.sources.size(); ++list) {
    const bool is_known = cold_items->place_of(request.sources[list]) == kUnknown;
    (is_known ? known_lists : new_lists).push_back(list);
    if (is_known) known_sources.push_back(request.sources[list]);
  }
  const std::vector<float>& inverse_norms = index(model, run).inverse_norms;
  if (!known_lists.empty()) {
    const ContentSearch search{request, cold_items->space, inverse_norms, cold_items->items, cold_items->inverted};
    std::vector<std::int32_t> excluded;
    std::set_union(cold_items->items.begin(), cold_items->items.end(), request.candidates.excluded.begin(),
                   request.candidates.excluded.end(), std::back_inserter(excluded));
    const auto deliver = [&](std::int64_t at, Span<const std::int32_t> items, RealSpan scores) {
      search.deliver(known_lists[at], items, scores);
    };
    blend_.factors->select_similar(
        model, {Axis::kItems, known_sources, request.n, {request.candidates.among, excluded}, deliver}, run);
  }
  if (new_lists.empty()) return;
  std::vector<std::int32_t> all(inverse_norms.size());
  std::iota(all.begin(), all.end(), 0);
  const Csr& inverted = items_by_feature_.get([&] { return transpose(cold_items->space.features, run); });
  const ContentSearch search{request, cold_items->space, inverse_norms, all, inverted};
  run.for_each(static_cast<std::int64_t>(new_lists.size()),
               [&](std::int64_t at, int /*thread*/) { search.deliver(new_lists[at], {}, {}); });
}

}  // namespace parlearn::detail
