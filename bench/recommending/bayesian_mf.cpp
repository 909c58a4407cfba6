// Times whole fits of Bayesian matrix factorisation.
#include "parlearn/bayesian_mf.hpp"

#include "recommending/rating_fit.hpp"

namespace parlearn::bench {
namespace {

void time_sampler(const Flags& flags) {
  BayesianMfOptions options;
  options.n_factors = flags.number("--factors");
  if (flags.text("--max-iter") != "auto") options.max_iter = flags.number<int>("--max-iter");
  options.implicit = flags.number("--implicit") != 0;
  time_rating_fit(flags, "sweep", "sweeps",
                  [&](const Interactions& train) { return fit_bayesian_mf(train, options, flags.context()); });
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run(argc, argv, {{"--factors", "32"}, {"--max-iter", "40"}, {"--implicit", "1"}},
                              parlearn::bench::time_sampler);
}
