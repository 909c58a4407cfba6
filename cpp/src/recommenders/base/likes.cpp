#include "recommenders/base/likes.hpp"

#include <algorithm>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

std::int64_t count_likes(const Csr& events, ModelSide& users, ModelSide& items, Ranks& ranks) {
  users.likes = Buffer<std::int32_t>(events.rows);
  items.likes = Buffer<std::int32_t>(events.cols);
  std::int64_t total = 0;
  for (std::int32_t user = 0; user < events.rows; ++user) {
    for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
      const std::int32_t liked = events.values[place] > 0 ? 1 : 0;
      users.likes[user] += liked;
      items.likes[events.indices[place]] += liked;
    }
    total += users.likes[user];
  }
  ranks.sum(items.likes.data(), items.likes.size());
  return ranks.sum(total);
}

}  // namespace

double median_like(const Csr& events, std::int64_t n_likes, double otherwise, Ranks& ranks) {
  constexpr std::int64_t kSample = 1 << 16;
  std::vector<float> likes;
  const std::int64_t stride = 1 + (n_likes / kSample);
  const std::int64_t first = (stride - (ranks.exclusive_scan(events.size()) % stride)) % stride;
  for (std::int64_t place = first; place < events.size(); place += stride) {
    if (events.values[place] > 0) likes.push_back(events.values[place]);
  }
  likes = ranks.allgatherv<float>(likes);
  if (likes.empty()) return otherwise;
  const auto middle = likes.begin() + static_cast<std::int64_t>(likes.size() / 2);
  std::nth_element(likes.begin(), middle, likes.end());
  return *middle;
}

void set_like_statistics(RecommenderState& model, Ranks& ranks) {
  if (model.predicts_ratings || !model.events) return;
  const std::int64_t n_likes =
      are_all_likes(model) ? model.n_events : count_likes(*model.events, model.users, model.items, ranks);
  model.typical_like = median_like(*model.events, n_likes, model.highest, ranks);
}

}  // namespace parlearn::detail
