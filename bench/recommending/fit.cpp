// Times whole fits of matrix factorisation.
#include "parlearn/matrix_factorization.hpp"
#include "recommending/rating_fit.hpp"

namespace parlearn::bench {
namespace {

void time_fit(const Flags& flags) {
  auto options = flags.fit_options<MatrixFactorizationOptions>();
  options.solver = flags.text("--solver");
  time_rating_fit(flags, "pass", "passes",
                  [&](const Interactions& train) { return fit_matrix_factorization(train, options, flags.context()); });
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(
      argc, argv, {{"--solver", "sgd"}, {"--factors", "100"}, {"--regularization", "0.05"}, {"--max-iter", "12"}},
      parlearn::bench::time_fit);
}
