#pragma once
// Models made without training, and a plain reference for their lists.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "recommenders/factorization/fit.hpp"
#include "support/random.hpp"

namespace parlearn::test {

using Indices = std::vector<std::int32_t>;

inline RunContext on_threads(int n_jobs) {
  RunContext context;
  context.n_jobs = n_jobs;
  return context;
}

inline bool has(const Indices& indices, std::int32_t index) {
  return std::find(indices.begin(), indices.end(), index) != indices.end();
}

/// Zero factors and biases around a mean of 3, in a range of 1 to 5. User u has seen `histories[u]`.
inline detail::RecommenderState blank_state(const std::vector<Indices>& histories, std::int32_t n_items,
                                            std::int64_t rank) {
  const auto blank_side = [&](std::int32_t rows) {
    return detail::FactorSide{detail::Matrix(rows, rank), detail::Buffer<float>(rows), detail::Buffer<float>(rows)};
  };
  const auto n_users = static_cast<std::int32_t>(histories.size());
  detail::RecommenderState state;
  state.users = {IdMap::range(n_users), detail::Buffer<std::int32_t>(n_users)};
  state.items = {IdMap::range(n_items), detail::Buffer<std::int32_t>(n_items)};
  state.predicts_ratings = true;
  Indices users;
  Indices items;
  for (std::int32_t user = 0; user < n_users; ++user) {
    for (const std::int32_t item : histories[user]) {
      users.push_back(user);
      items.push_back(item);
      ++state.users.counts[user];
      ++state.items.counts[item];
    }
  }
  state.global_bias = state.mean = 3;
  state.lowest = 1;
  state.highest = 5;
  state.n_events = static_cast<std::int64_t>(users.size());
  const RunContext context = on_threads(1);
  detail::Run run(context);
  state.events = detail::sort_into_rows({users, items, {}}, n_users, n_items, 0, run);
  MatrixFactorizationOptions settings;
  settings.n_factors = rank;
  settings.regularization = settings.bias_regularization = 0.05;
  settings.regularization_exponent = settings.bias_regularization_exponent = 1;
  state.scorer = detail::make_scorer(settings, {blank_side(n_users), blank_side(n_items)});
  return state;
}

inline detail::FactorModel& learned(detail::RecommenderState& state) {
  return detail::as_factors(*state.scorer).mutable_learned();
}

/// Up to 19 items each; some users have none.
inline std::vector<Indices> random_histories(std::int32_t n_users, std::int32_t n_items, std::uint64_t seed) {
  detail::Random random(seed, detail::Stream::kSynthetic);
  std::vector<Indices> histories(n_users);
  for (Indices& history : histories) {
    history = random.permutation(n_items);
    history.resize(std::min<std::int64_t>(n_items, random.below(20)));
  }
  return histories;
}

/// Factors and biases are small multiples of 1/8, so that float scores are exact and ties are common.
inline detail::RecommenderState random_state(const std::vector<Indices>& histories, std::int32_t n_items,
                                             std::int64_t rank) {
  detail::RecommenderState state = blank_state(histories, n_items, rank);
  detail::Random random(1, detail::Stream::kSynthetic);
  const auto draw = [&] { return static_cast<float>(random.below(9) - 4) / 8; };
  for (const auto& [side, rows] :
       {std::pair(&learned(state).users, &state.users), {&learned(state).items, &state.items}}) {
    for (std::int64_t row = 0; row < side->factors.rows(); ++row) {
      if (rows->counts[row] == 0) continue;
      std::generate_n(side->factors.row(row), rank, draw);
      side->biases[row] = draw();
      side->baseline_biases[row] = draw();
    }
  }
  return state;
}

inline double plain_dot(const float* left, const float* right, std::int64_t size) {
  double total = 0;
  for (std::int64_t index = 0; index < size; ++index) total += double{left[index]} * right[index];
  return total;
}

inline double plain_score(const Recommender& model, std::int32_t user, std::int32_t item) {
  const MatrixView<const float> items = model.item_factors();
  return model.global_bias() + model.user_biases()[user] + model.item_biases()[item] +
         plain_dot(model.user_factors().row(user), items.row(item), items.cols());
}

/// The n best indices by a full sort. Ties go against `tie_losers`, then to the lower index.
template <class Score>
Indices plain_best(std::int32_t count, std::int64_t n, const Score& score, const Indices& masked,
                   const Indices& tie_losers = {}) {
  std::vector<double> scores(count);
  std::vector<bool> loses(count);
  Indices order;
  for (std::int32_t index = 0; index < count; ++index) {
    scores[index] = score(index);
    loses[index] = has(tie_losers, index);
    if (!has(masked, index)) order.push_back(index);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::int32_t left, std::int32_t right) {
    return scores[left] != scores[right] ? scores[left] > scores[right] : !loses[left] && loses[right];
  });
  order.resize(std::min(n, static_cast<std::int64_t>(order.size())));
  return order;
}

}  // namespace parlearn::test
