#include "parlearn/robirank.hpp"

#include "recommending/ranking_fit.hpp"

int main(int argc, char** argv) {
  using namespace parlearn;
  return bench::run(argc, argv, {{"--factors", "64"}, {"--regularization", "0.05"}, {"--max-iter", "3"}},
                    bench::time_ranking_fit<RoBiRankOptions, fit_robirank>);
}
