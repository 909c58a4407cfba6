// Times every user's top-N list, with seen items masked.
#include <numeric>

#include "common/harness.hpp"
#include "parlearn/matrix_factorization.hpp"

namespace parlearn::bench {
namespace {

void time_top_n(const Flags& flags) {
  MatrixFactorizationOptions training;
  training.solver = flags.text("--solver");
  training.n_factors = flags.number("--factors");
  training.regularization = 0.05;
  training.max_iter = 3;
  const Ratings ratings = flags.ratings();
  const Recommender model = fit_matrix_factorization({ratings.events(), {}, {}}, training, flags.context());

  std::vector<std::int32_t> users(model.user_ids().size());
  std::iota(users.begin(), users.end(), 0);
  RecommendOptions options;
  options.n = flags.number("--n");
  Recommendations lists;
  const double seconds = flags.median_seconds([&] { lists = model.recommend(users, options, flags.context()); });
  const double flops = 2.0 * model.user_ids().size() * model.item_ids().size() * training.n_factors;
  std::cout << "median " << seconds << " s, " << lists.items.size() << " items listed, " << flops / seconds / 1e9
            << " GFLOP/s\n";
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(argc, argv, {{"--solver", "sgd"}, {"--factors", "64"}, {"--n", "10"}},
                              parlearn::bench::time_top_n);
}
