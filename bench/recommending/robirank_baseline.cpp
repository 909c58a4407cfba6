// The exact objective that the tiled solver and the published scheme reach, against their time.
// --max-iter counts the published scheme's steps for xi.
#include <optional>

#include "common/harness.hpp"
#include "parlearn/robirank.hpp"
#include "recommending/published_robirank.hpp"

namespace parlearn::bench {
namespace {

void compare(const Flags& flags) {
  const auto options = flags.fit_options<RoBiRankOptions>();
  if (!options.regularization || !options.max_iter) throw std::invalid_argument("the baseline has no \"auto\"");
  const Ratings ratings = flags.ratings();
  const auto n_users = flags.number<std::int32_t>("--users");
  const auto n_items = flags.number<std::int32_t>("--items");
  const Interactions clicks{{ratings.users, ratings.items, {}}, IdMap::range(n_users), IdMap::range(n_items)};
  const PublishedRoBiRank start(clicks.events, n_users, n_items, options.n_factors, *options.regularization);

  PublishedRoBiRank published = start;
  const double published_seconds = flags.median_seconds([&] {
    published = start;
    for (int left = *options.max_iter; left > 0; --left) {
      for (int pass = 0; pass < flags.number("--passes-per-xi"); ++pass) {
        published.update_factors(flags.number<double>("--step") * left / *options.max_iter);
      }
      published.update_xi();
    }
  });
  std::cout << "published: median " << published_seconds << " s, objective " << published.objective() << '\n';

  for (const int multiple : {1, 4, 16, 64}) {
    RoBiRankOptions longer = options;
    longer.max_iter = multiple * *options.max_iter;
    std::optional<Recommender> model;
    const double seconds = flags.median_seconds([&] { model = fit_robirank(clicks, longer, flags.context()); });
    published.take_factors(*model);
    std::cout << "tiled, " << *longer.max_iter << " passes: median " << seconds << " s, objective "
              << published.objective() << '\n';
  }
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(argc, argv,
                              {{"--users", "2000"},
                               {"--items", "1000"},
                               {"--ratings", "50000"},
                               {"--threads", "1"},
                               {"--factors", "64"},
                               {"--regularization", "0.1"},
                               {"--max-iter", "10"},
                               {"--passes-per-xi", "8"},
                               {"--step", "0.02"}},
                              parlearn::bench::compare);
}
