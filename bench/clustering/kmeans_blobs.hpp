#pragma once
// The k-means benchmarks' problem: a default fit of overlapping blobs, or with --iterations, that many of Lloyd's from
// random rows.
#include <random>

#include "common/harness.hpp"
#include "parlearn/kmeans.hpp"

namespace parlearn::bench {

inline FlagValues kmeans_flags() {
  return {{"--rows", "1000000"},
          {"--features", "16"},
          {"--clusters", "256"},
          {"--metric", "euclidean"},
          {"--iterations", "auto"}};
}

/// Unit noise round standard normal centres: every `n_parts`-th row, from row `part`.
inline std::vector<float> make_blobs(const Flags& flags, int part, int n_parts) {
  const std::int64_t rows = flags.number("--rows");
  const std::int64_t cols = flags.number("--features");
  const std::int64_t n_blobs = flags.number("--clusters");
  if (std::min({rows, cols, n_blobs}) < 1) throw std::invalid_argument("every size must be at least 1");
  std::mt19937_64 generator(rows);
  std::normal_distribution<float> normal;
  std::vector<float> centers(n_blobs * cols);
  for (float& value : centers) value = normal(generator);
  std::vector<float> values;
  values.reserve(((rows / n_parts) + 1) * cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* center = &centers[generator() % n_blobs * cols];
    for (std::int64_t col = 0; col < cols; ++col) {
      const float value = center[col] + normal(generator);
      if (row % n_parts == part) values.push_back(value);
    }
  }
  return values;
}

/// Times fit(points, options, context) on one part of the rows.
template <class Fit>
void time_kmeans(const Flags& flags, int part, int n_parts, const Fit& fit) {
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
  const std::vector<float> values = make_blobs(flags, part, n_parts);
  const std::int64_t cols = flags.number("--features");
  const MatrixView<const float> points(values.data(), static_cast<std::int64_t>(values.size()) / cols, cols);
  std::optional<KMeans> model;
  const double seconds = flags.median_seconds([&] { model = fit(points, options, flags.context()); });
  std::cout << "median " << seconds << " s, inertia " << model->inertia() << ", solver " << model->solver() << '\n';
}

}  // namespace parlearn::bench
