#pragma once
// Times whole fits of a model of ratings, set-up included, and reports the error on a held-out twentieth.
#include <cmath>
#include <optional>

#include "common/harness.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::bench {

/// `step` and `steps` are what the model calls one record of its history, and several.
template <class Fit>
void time_rating_fit(const Flags& flags, const char* step, const char* steps, const Fit& fit) {
  const Ratings ratings = flags.ratings();
  const std::int64_t n_test = flags.number("--ratings") / 20;
  const std::int64_t n_train = flags.number("--ratings") - n_test;
  const Interactions train{slice(ratings, 0, n_train), IdMap::range(flags.number<std::int32_t>("--users")),
                           IdMap::range(flags.number<std::int32_t>("--items"))};
  std::optional<Recommender> model;
  const double seconds = flags.median_seconds([&] {
    model.reset();
    model = fit(train);
  });
  const double error = std::sqrt(squared_error(*model, slice(ratings, n_train, n_test)) / static_cast<double>(n_test));
  const double visits = static_cast<double>(n_train) * static_cast<double>(model->history().size());
  std::cout << "median " << seconds << " s, " << model->history().size() << ' ' << steps << ", "
            << 1e9 * seconds / visits << " ns a rating and " << step << ", test RMSE " << error << '\n';
}

}  // namespace parlearn::bench
