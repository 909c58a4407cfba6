// Times whole fits of Bayesian matrix factorisation, and reports the error on a held-out twentieth.
#include "parlearn/bayesian_mf.hpp"

#include <cmath>
#include <optional>

#include "common/harness.hpp"

namespace parlearn::bench {
namespace {

void time_sampler(const Flags& flags) {
  BayesianMfOptions options;
  options.n_factors = flags.number("--factors");
  if (flags.text("--max-iter") != "auto") options.max_iter = flags.number<int>("--max-iter");
  options.implicit = flags.number("--implicit") != 0;

  const Ratings ratings = flags.ratings();
  const std::int64_t n_test = flags.number("--ratings") / 20;
  const std::int64_t n_train = flags.number("--ratings") - n_test;
  const Interactions train{slice(ratings, 0, n_train), IdMap::range(flags.number<std::int32_t>("--users")),
                           IdMap::range(flags.number<std::int32_t>("--items"))};
  std::optional<Recommender> model;
  const double seconds = flags.median_seconds([&] {
    model.reset();
    model = fit_bayesian_mf(train, options, flags.context());
  });
  const double error = std::sqrt(squared_error(*model, slice(ratings, n_train, n_test)) / static_cast<double>(n_test));
  const double visits = static_cast<double>(n_train) * static_cast<double>(model->history().size());
  std::cout << "median " << seconds << " s, " << model->history().size() << " sweeps, " << 1e9 * seconds / visits
            << " ns a rating and sweep, test RMSE " << error << '\n';
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(argc, argv, {{"--factors", "32"}, {"--max-iter", "40"}, {"--implicit", "1"}},
                              parlearn::bench::time_sampler);
}
