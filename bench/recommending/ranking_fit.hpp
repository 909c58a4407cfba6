#pragma once
// Times whole fits of ImplicitALS or RoBiRank, set-up included. The generated ratings serve as graded clicks.
#include <optional>

#include "common/harness.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::bench {

template <class Options, auto Fit>
void time_ranking_fit(const Flags& flags) {
  const auto options = flags.fit_options<Options>();
  const Ratings ratings = flags.ratings();
  const Interactions train{{ratings.users, ratings.items, ratings.values}, {}, {}};
  std::optional<Recommender> model;
  const double seconds = flags.median_seconds([&] {
    model.reset();
    model = Fit(train, options, flags.context(), {});
  });
  const double visits = static_cast<double>(model->n_events()) * static_cast<double>(model->history().size());
  std::cout << "median " << seconds << " s, " << model->history().size() << " passes, " << 1e9 * seconds / visits
            << " ns a pair and pass, loss " << model->history().back().loss << '\n';
}

}  // namespace parlearn::bench
