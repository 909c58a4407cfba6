// Times an SVC's fit and predictions on generated classes that overlap.
#include <random>

#include "common/harness.hpp"
#include "parlearn/kernel_svm.hpp"

namespace parlearn::bench {
namespace {

void time_svc(const Flags& flags) {
  const std::int64_t n_rows = flags.number("--rows");
  const std::int64_t n_features = flags.number("--features");
  const std::int64_t n_classes = flags.number("--classes");
  if (std::min({n_rows, n_features, n_classes}) < 1 || 1.0 * n_features * std::max(n_rows, n_classes) > 1e9) {
    throw std::invalid_argument("--rows, --features and --classes must be at least 1, and make at most 1e9 values");
  }
  // Each class is four blobs. The second half of the rows is for testing.
  const std::int64_t n_blobs = 4 * n_classes;
  std::mt19937_64 engine(flags.number("--seed"));
  std::normal_distribution<float> normal;
  std::vector<float> centers(n_blobs * n_features);
  for (float& value : centers) value = 3 * normal(engine) / std::sqrt(static_cast<float>(n_features));
  std::vector<float> values(2 * n_rows * n_features);
  std::vector<std::int64_t> labels(2 * n_rows);
  for (std::int64_t row = 0; row < 2 * n_rows; ++row) {
    labels[row] = row % n_classes;
    for (std::int64_t col = 0; col < n_features; ++col) {
      values[(row * n_features) + col] = centers[(row % n_blobs * n_features) + col] + normal(engine);
    }
  }
  const MatrixView train(values.data(), n_rows, n_features);
  const MatrixView test(train.row(n_rows), n_rows, n_features);

  SVCOptions options;
  options.kernel = flags.text("--kernel");
  options.C = flags.number<double>("--C");
  std::optional<SVC> model;
  const double fit_seconds =
      flags.median_seconds([&] { model = fit_svc(train, {labels.data(), n_rows}, options, flags.context()); });
  std::cout << "fit: median " << fit_seconds << " s, " << model->support().size() << " support vectors\n";
  std::vector<std::int64_t> found;
  const double predict_seconds = flags.median_seconds([&] { found = model->predict(test, flags.context()); });
  double n_right = 0;
  for (std::int64_t row = 0; row < n_rows; ++row) n_right += found[row] == labels[n_rows + row] ? 1 : 0;
  std::cout << "predict: median " << predict_seconds << " s, accuracy " << n_right / n_rows << '\n';
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run_on("generated blobs", argc, argv,
                                 {{"--rows", "30000"},
                                  {"--features", "50"},
                                  {"--classes", "2"},
                                  {"--kernel", "rbf"},
                                  {"--C", "1"},
                                  {"--seed", "0"}},
                                 parlearn::bench::time_svc);
}
