#include "recommend/scoring.hpp"

#include "recommend/descending_order.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn::detail {
namespace {

double clip(const RecommenderState& model, double rating) { return std::clamp(rating, model.lowest, model.highest); }

// The mean over an evenly spaced sample of the trained users.
double typical_norm(const ModelSide& users) {
  constexpr std::int64_t kSample = 64;
  double total = 0;
  double count = 0;
  for (std::int64_t user = 0; user < users.factors.rows(); user += 1 + (users.factors.rows() / kSample)) {
    total += wide_norm(users.factors.row(user), users.factors.cols());
    count += users.counts[user] > 0 ? 1 : 0;
  }
  return total / std::max(1.0, count);
}

}  // namespace

double predict_rating(const RecommenderState& model, std::int32_t user, std::int32_t item) {
  const bool knows_user = is_trained(model.users, user);
  const bool knows_item = is_trained(model.items, item);
  const double biases = (knows_user ? model.users.biases[user] : 0.0) + (knows_item ? model.items.biases[item] : 0.0);
  if (!knows_user || !knows_item) return clip(model, model.mean + biases);
  const Matrix& items = model.items.factors;
  return clip(model,
              model.global_bias + biases + wide_dot(model.users.factors.row(user), items.row(item), items.cols()));
}

double predict_baseline_rating(const RecommenderState& model, std::int32_t user, std::int32_t item) {
  const auto bias = [](const ModelSide& side, std::int32_t index) {
    return is_trained(side, index) ? side.baseline_biases[index] : 0.0;
  };
  return clip(model, model.mean + bias(model.users, user) + bias(model.items, item));
}

PackedCandidates pack_items(const RecommenderState& model, Span<const std::int32_t> items, Run& run) {
  return {model.items.factors.view(), model.items.biases, items, typical_norm(model.users), run};
}

const PackedCandidates& packed_items(const RecommenderState& model, Run& run) {
  return model.packed_items.get([&] { return pack_items(model, all_ids(model.items.factors.rows()), run); });
}

}  // namespace parlearn::detail
