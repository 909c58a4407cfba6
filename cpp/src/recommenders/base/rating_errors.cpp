#include "recommenders/base/rating_errors.hpp"

#include <cmath>

#include "events/csr.hpp"
#include "events/event_checks.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {

std::vector<ErrorSums> sum_errors(const RecommenderState& model, const PredictRating& predict, const Events& events,
                                  const TestData& data, Run& run) {
  Buffer<double> errors(events.users.size());
  const std::int64_t grain = rows_per_task(model.scorer->factors().items.cols());
  run.for_ranges(errors.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) {
      errors[event] =
          value_of(events, event) - predict(data.users[events.users[event]], data.items[events.items[event]]);
    }
  });
  std::vector<ErrorSums> users(data.users.size());
  for (std::int64_t row = 0; row < data.users.size(); ++row) users[row].is_cold = is_cold(model, data.users[row]);
  for (std::int64_t event = 0; event < errors.size(); ++event) {
    ErrorSums& sums = users[events.users[event]];
    sums.squared += errors[event] * errors[event];
    sums.absolute += std::abs(errors[event]);
    sums.count += 1;
  }
  return users;
}

RatingErrors mean_errors(const std::vector<ErrorSums>& users, UserGroup group, Ranks& ranks) {
  const auto estimate = [&](double ErrorSums::* sum) {
    const auto total_of = [&](std::int64_t user) {
      return is_in(group, users[user].is_cold) ? UserTotal{users[user].*sum, users[user].count} : UserTotal{};
    };
    return mean_over_users(static_cast<std::int64_t>(users.size()), total_of, ranks);
  };
  const Estimate rmse = sqrt_estimate(estimate(&ErrorSums::squared));
  const Estimate mae = estimate(&ErrorSums::absolute);
  return {rmse.mean, mae.mean, rmse.standard_error, mae.standard_error};
}

}  // namespace parlearn::detail
