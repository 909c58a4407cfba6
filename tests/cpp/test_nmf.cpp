#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "check.hpp"
#include "core/dense.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/hals_api.hpp"
#include "parlearn/nmf.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

template <class Real>
std::vector<Real> uniform_rows(std::int64_t rows, std::int64_t cols, std::int64_t stride, detail::Random& random) {
  std::vector<Real> values(rows * stride);
  for (std::int64_t at = 0; at < rows * cols; ++at) {
    values[(at / cols * stride) + (at % cols)] = static_cast<Real>(random.uniform());
  }
  return values;
}

template <class Real>
void check_sweeps(kernels::HalsSweeps<Real> sweeps, std::int64_t rows, std::int64_t size, double tolerance) {
  constexpr Real kL1 = 0.25;
  constexpr Real kMomentum = 0.5;
  constexpr int kSweeps = 2;
  detail::Random random(1, detail::Stream::kSynthetic);
  const std::int64_t stride = detail::padded(size);
  const auto right_sides = uniform_rows<Real>(rows, size, stride, random);
  const auto starts = uniform_rows<Real>(rows, size, stride, random);
  const auto previous = uniform_rows<Real>(rows, size, stride, random);
  // A has 2 on its diagonal.
  std::vector<Real> couplings(size * size);
  for (std::int64_t at = 0; at < size * size; ++at) {
    const std::int64_t row = at / size;
    const std::int64_t col = at % size;
    couplings[at] = row == col ? 0 : Real{1} / static_cast<Real>(4 + row + col);
  }
  const std::vector<Real> diagonal(size, 2);
  const std::vector<Real> inverses(size, 0.5);
  std::vector<Real> results(rows * stride, 7);
  std::vector<Real> ahead(rows * stride, 7);
  std::vector<Real> scratch(2 * size * kernels::kHalsTileBytes / sizeof(Real));
  const kernels::HalsSums sums =
      sweeps({couplings.data(), diagonal.data(), inverses.data(), kL1, size, stride, kSweeps, 0, kMomentum,
              right_sides.data(), starts.data(), previous.data(), results.data(), ahead.data()},
             0, rows, scratch.data());

  kernels::HalsSums expected{0, 0, 0};
  for (std::int64_t first = 0; first < rows * stride; first += stride) {
    std::vector<double> w(starts.begin() + first, starts.begin() + first + stride);
    const auto coupled = [&](std::int64_t at) {
      return std::inner_product(w.begin(), w.begin() + size, couplings.begin() + (at * size), 0.0);
    };
    const auto objective = [&] {
      double total = 0;
      for (std::int64_t at = 0; at < size; ++at)
        total += w[at] * (w[at] + coupled(at) - (right_sides[first + at] - kL1));
      return total;
    };
    for (std::int64_t at = 0; at < size; ++at) expected.linear += w[at] * (right_sides[first + at] - kL1);
    expected.gain += objective();
    for (std::int64_t move = 0; move < kSweeps * size; ++move) {
      w[move % size] = std::max(0.0, ((right_sides[first + (move % size)] - kL1) / 2) - coupled(move % size));
    }
    expected.gain -= objective();
    for (std::int64_t at = 0; at < stride; ++at) {
      CHECK_NEAR(results[first + at], w[at], tolerance);
      CHECK_NEAR(ahead[first + at], std::max(0.0, w[at] + (kMomentum * (w[at] - previous[first + at]))), tolerance);
      expected.ahead += ahead[first + at];
    }
  }
  const double slack = tolerance * static_cast<double>(rows * size);
  CHECK_NEAR(sums.linear, expected.linear, slack);
  CHECK_NEAR(sums.gain, expected.gain, slack);
  CHECK_NEAR(sums.ahead, expected.ahead, slack);
}

TEST(nmf_sweeps_match_plain_coordinate_descent) {
  for (const std::int64_t rows : {1, 131}) {
    for (const std::int64_t size : {1, 7, 19}) {
      check_sweeps(kernels::active().hals->floats, rows, size, 1e-5);
      check_sweeps(kernels::active().hals->doubles, rows, size, 1e-13);
    }
  }
}

template <class Real>
void check_terms(const kernels::DivergenceKernels<Real>& kernel, double beta, double tolerance) {
  constexpr std::int64_t kCount = 64;
  detail::Random random(3, detail::Stream::kSynthetic);
  std::vector<Real> entries(kCount), estimates(kCount), negative(kCount), positive(kCount);
  for (std::int64_t at = 0; at < kCount; ++at) {
    entries[at] = static_cast<Real>(std::exp(2 * random.normal()));
    estimates[at] = static_cast<Real>(std::exp(2 * random.normal()));
  }
  entries[0] = std::numeric_limits<Real>::quiet_NaN();
  if (beta > 0) entries[1] = 0;
  const double loss = kernel.terms({beta, std::numeric_limits<Real>::min(), kCount, entries.data(), estimates.data(),
                                    negative.data(), positive.data(), true});
  CHECK(negative[0] == 0 && positive[0] == 0);
  double expected = 0;
  for (std::int64_t at = 1; at < kCount; ++at) {
    const double x = entries[at];
    const double y = estimates[at];
    const double power = std::pow(y, beta - 1);
    CHECK_NEAR(positive[at], power, tolerance * power);
    CHECK_NEAR(negative[at], x / y * power, tolerance * x / y * power);
    if (beta == 0) {
      expected += (x / y) - std::log(x / y) - 1;
    } else if (beta == 1) {
      expected += (x > 0 ? x * std::log(x / y) : 0) - x + y;
    } else {
      expected += (std::pow(x, beta) + ((beta - 1) * y * power) - (beta * x * power)) / (beta * (beta - 1));
    }
  }
  CHECK_NEAR(loss, expected, tolerance * expected);
}

TEST(nmf_divergence_terms_match_their_formulas) {
  for (const double beta : {-1.0, 0.0, 0.5, 1.0, 3.0}) {
    check_terms(kernels::active().hals->float_divergence, beta, 1e-5);
    check_terms(kernels::active().hals->double_divergence, beta, 1e-13);
  }
}

TEST(nmf_fills_in_a_matrix_of_rank_two_and_round_trips) {
  constexpr std::int64_t kRows = 60;
  constexpr std::int64_t kCols = 30;
  detail::Random random(2, detail::Stream::kSynthetic);
  const auto w = uniform_rows<double>(kRows, 2, 2, random);
  const auto h = uniform_rows<double>(2, kCols, kCols, random);
  std::vector<double> truth(kRows * kCols);
  nmf_from_components({h.data(), 2, kCols})
      .inverse_transform(MatrixView(w.data(), kRows, 2), MatrixView(truth.data(), kRows, kCols));
  CHECK_NEAR(truth[kCols + 3], (w[2] * h[3]) + (w[3] * h[kCols + 3]), 1e-15);
  std::vector<double> values = truth;
  for (double& value : values) value = random.uniform() < 0.2 ? std::numeric_limits<double>::quiet_NaN() : value;
  const MatrixView<const double> X(values.data(), kRows, kCols);

  NMFOptions options;
  options.n_components = 2;
  std::vector<double> fitted;
  const NMF model = fit_nmf(X, options, {}, {{}, {}, &fitted});
  std::vector<double> filled(truth.size());
  model.inverse_transform(MatrixView(fitted.data(), kRows, 2), MatrixView(filled.data(), kRows, kCols));
  for (std::size_t at = 0; at < truth.size(); ++at) CHECK_NEAR(filled[at], truth[at], 1e-2);

  const auto path = std::filesystem::temp_directory_path() / ("parlearn-nmf-" + std::to_string(std::random_device()()));
  save(model, path);
  const NMF loaded = load<NMF>(path);
  std::filesystem::remove(path);
  std::vector<double> again(fitted.size());
  loaded.transform(X, MatrixView(again.data(), kRows, 2));
  CHECK(again == fitted);
  CHECK(loaded.settings().alpha_W == model.settings().alpha_W);
  CHECK_THROWS(std::invalid_argument, "out has shape", loaded.transform(X, MatrixView(again.data(), kRows, 1)));
  options.init = "random";
  CHECK_THROWS(std::invalid_argument, "must be 'custom'",
               fit_nmf(X, options, {}, {{w.data(), kRows, 2}, {h.data(), 2, kCols}, nullptr}));
}

}  // namespace
}  // namespace parlearn::test
