#include "recommenders/blend/signal_index.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "recommenders/blend/vector_math.hpp"

namespace parlearn::detail {

SignalIndex::SignalIndex(const Signals& fitted, MatrixView<const float> item_factors, const SignalData* data, Run& run,
                         Span<const std::int32_t> new_items)
    : signals(fitted), factors(item_factors), left_out(new_items), inverse_norms(factors.rows()), items(fitted.counts) {
  double norms = 0;
  double likes = 0;
  for (std::int32_t item = 0; item < n_items(); ++item) {
    const float norm = std::sqrt(padded_dot(factors.row(item), factors.row(item), factors.stride()));
    inverse_norms[item] = norm > 1e-6F ? 1 / norm : 0;
    norms += double{norm} * fitted.counts.sums.row(item)[ItemCounts::kUsers];
    likes += fitted.counts.sums.row(item)[ItemCounts::kUsers];
  }
  typical_norm = static_cast<float>(norms / std::max(likes, 1.0));
  for (int dense = 0; dense < n_dense(); ++dense) packed.push_back(pack(dense, items.popular, run));
  if (data != nullptr && fitted.used[kUserNeighborSignal]) neighbors.emplace(age_weighted_likes(*data, run), run);
}

PackedCandidates SignalIndex::pack(int dense, Span<const std::int32_t> among, Run& run) const {
  std::vector<std::int32_t> ids;
  std::copy_if(among.begin(), among.end(), std::back_inserter(ids),
               [&](std::int32_t item) { return !contains(left_out, item); });
  if (dense == kFactorProducts) return {factors, {}, ids, typical_norm, run};
  return {signals.sequence.outputs.view(), signals.sequence.biases, ids, 1, run};
}

float profile_weight(const TimeAxis& axis, const History& history, std::int64_t steps) {
  if (axis.kind == TimeKind::kNone) return 1;
  if (history.times.empty()) return 1 / (1 + (static_cast<float>(steps) / 16));
  const std::int64_t last = history.size() - 1;
  return age_weight(axis, history.times[last] - history.times[last - steps]);
}

void SignalIndex::fold_in(const History& history, float* user) const {
  const TimeAxis& axis = signals.counts.axis;
  std::fill_n(user, factors.stride(), 0);
  const std::int64_t stride = profile_stride(axis, history);
  for (std::int64_t steps = 0; steps < std::min(history.size(), 2 * kProfileLength * stride); steps += stride) {
    const std::int64_t place = history.size() - 1 - steps;
    if (!history.is_like(place)) continue;
    add_scaled(user, profile_weight(axis, history, steps), factors.row(history.items[place]), factors.stride());
  }
  const float norm = std::sqrt(padded_dot(user, user, factors.stride()));
  for (std::int64_t col = 0; norm > 1e-6F && col < factors.cols(); ++col) user[col] *= typical_norm / norm;
}

}  // namespace parlearn::detail
