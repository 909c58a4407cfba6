// Times k-means on overlapping blobs: a default fit, or with --iterations, that many of Lloyd's from random rows.
#include "parlearn/kmeans.hpp"

#include <random>

#include "harness.hpp"

namespace parlearn::bench {
namespace {

// Unit noise round standard normal centres.
std::vector<float> make_blobs(std::int64_t rows, std::int64_t cols, std::int64_t n_blobs) {
  if (std::min({rows, cols, n_blobs}) < 1) throw std::invalid_argument("every size must be at least 1");
  std::mt19937_64 generator(rows);
  std::normal_distribution<float> normal;
  std::vector<float> centers(n_blobs * cols);
  for (float& value : centers) value = normal(generator);
  std::vector<float> values(rows * cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* center = &centers[generator() % n_blobs * cols];
    for (std::int64_t col = 0; col < cols; ++col) values[(row * cols) + col] = center[col] + normal(generator);
  }
  return values;
}

void time_kmeans(const Flags& flags) {
  KMeansOptions options;
  options.n_clusters = flags.number("--clusters");
  options.metric = flags.text("--metric");
  if (flags.text("--iterations") != "auto") {
    options.max_iter = flags.number<int>("--iterations");
    options.tol = 0;
    options.init = "random";
    options.n_init = 1;
    options.refine = false;
  }
  const std::vector<float> values = make_blobs(flags.number("--rows"), flags.number("--features"), options.n_clusters);
  const MatrixView<const float> points(values.data(), flags.number("--rows"), flags.number("--features"));
  std::optional<KMeans> model;
  const double seconds = flags.median_seconds([&] { model = fit_kmeans(points, options, flags.context()); });
  std::cout << "median " << seconds << " s, inertia " << model->inertia() << ", solver " << model->solver() << '\n';
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run_on("generated blobs", argc, argv,
                                 {{"--rows", "1000000"},
                                  {"--features", "16"},
                                  {"--clusters", "256"},
                                  {"--metric", "euclidean"},
                                  {"--iterations", "auto"}},
                                 parlearn::bench::time_kmeans);
}
