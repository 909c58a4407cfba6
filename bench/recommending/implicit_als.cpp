#include "parlearn/implicit_als.hpp"

#include "recommending/ranking_fit.hpp"

int main(int argc, char** argv) {
  using namespace parlearn;
  return bench::run(argc, argv, {{"--factors", "64"}, {"--regularization", "30"}, {"--max-iter", "15"}},
                    bench::time_ranking_fit<ImplicitAlsOptions, fit_implicit_als>);
}
