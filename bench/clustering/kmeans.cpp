// Times k-means in one process.
#include "clustering/kmeans_blobs.hpp"

int main(int argc, char** argv) {
  namespace bench = parlearn::bench;
  return bench::run_on("generated blobs", argc, argv, bench::kmeans_flags(), [](const bench::Flags& flags) {
    bench::time_kmeans(flags, 0, 1, [](const auto&... arguments) { return parlearn::fit_kmeans(arguments...); });
  });
}
