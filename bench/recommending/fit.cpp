// Times whole fits, set-up included, and reports the error on a held-out twentieth.
#include <cmath>
#include <optional>

#include "common/harness.hpp"
#include "parlearn/matrix_factorization.hpp"

namespace parlearn::bench {
namespace {

void time_fit(const Flags& flags) {
  auto options = flags.fit_options<MatrixFactorizationOptions>();
  options.solver = flags.text("--solver");

  const Ratings ratings = flags.ratings();
  const std::int64_t n_test = flags.number("--ratings") / 20;
  const std::int64_t n_train = flags.number("--ratings") - n_test;
  const Interactions train{slice(ratings, 0, n_train), IdMap::range(flags.number<std::int32_t>("--users")),
                           IdMap::range(flags.number<std::int32_t>("--items"))};
  std::optional<Recommender> model;
  const double seconds = flags.median_seconds([&] {
    model.reset();
    model = fit_matrix_factorization(train, options, flags.context());
  });
  const double error = std::sqrt(squared_error(*model, slice(ratings, n_train, n_test)) / static_cast<double>(n_test));
  const double visits = static_cast<double>(n_train) * static_cast<double>(model->history().size());
  std::cout << "median " << seconds << " s, " << model->history().size() << " passes, " << 1e9 * seconds / visits
            << " ns a rating and pass, test RMSE " << error << '\n';
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(
      argc, argv, {{"--solver", "sgd"}, {"--factors", "100"}, {"--regularization", "0.05"}, {"--max-iter", "12"}},
      parlearn::bench::time_fit);
}
