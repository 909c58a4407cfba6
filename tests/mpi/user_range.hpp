#pragma once
// Generated ratings, whole or as a rank's share, and what tests read from the models of them.
#include <numeric>
#include <vector>

#include "events/csr.hpp"
#include "fit_on_ranks.hpp"
#include "parlearn/datasets.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::test {

// The users from `first` on, with all their events.
struct UserRange {
  [[nodiscard]] Interactions data() const {
    std::vector<std::int64_t> ids(n_users);
    std::iota(ids.begin(), ids.end(), first);
    return {ratings.events(), IdMap(ids), IdMap::range(n_items)};
  }

  // From three ranks on, the second has no user.
  [[nodiscard]] UserRange share(const detail::Ranks& ranks) const {
    const auto cut = [&](int rank) { return n_users * (rank == 2 && ranks.size() > 2 ? 1 : rank) / ranks.size(); };
    UserRange own{{}, cut(ranks.rank() + 1) - cut(ranks.rank()), n_items, cut(ranks.rank())};
    for (std::size_t event = 0; event < ratings.users.size(); ++event) {
      const std::int32_t user = ratings.users[event] - own.first;
      if (user < 0 || user >= own.n_users) continue;
      own.ratings.users.push_back(user);
      own.ratings.items.push_back(ratings.items[event]);
      own.ratings.values.push_back(ratings.values[event]);
    }
    return own;
  }

  [[nodiscard]] detail::Csr sorted(detail::Run& run) const {
    return detail::sort_into_rows(ratings.events(), n_users, n_items, 0, run);
  }

  Ratings ratings;
  std::int32_t n_users;
  std::int32_t n_items;
  std::int32_t first = 0;
};

inline RunContext one_thread() {
  RunContext context;
  context.n_jobs = 1;
  return context;
}

// The last user and the last item have no event.
inline UserRange all_users(std::int32_t n_users, std::int32_t n_items, std::int64_t n_ratings) {
  return {make_ratings(n_users - 1, n_items - 1, n_ratings, 7, one_thread()), n_users, n_items};
}

template <class Options>
Recommender fit_alone(const UserRange& all, const Options& options, const FitExtras& extras = {}) {
  const RunContext context = one_thread();
  detail::Run run(context);
  return fit_on_ranks(all.data(), options, extras, run);
}

inline double score(const Recommender& model, std::int64_t user, std::int64_t item) {
  const float* factors = model.user_factors().row(user);
  return std::inner_product(factors, factors + model.user_factors().cols(), model.item_factors().row(item),
                            model.global_bias() + model.user_biases()[user] + model.item_biases()[item]);
}

inline std::vector<float> numbers_of(MatrixView<const float> factors, Span<const float> biases) {
  std::vector<float> numbers(factors.row(0), factors.row(factors.rows()));
  numbers.insert(numbers.end(), biases.begin(), biases.end());
  return numbers;
}

}  // namespace parlearn::test
