#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "check.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/lanczos/chebyshev_filter.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::EigenRequest;
using detail::Random;
using detail::Run;
using detail::Wanted;
using Values = std::vector<double>;
namespace lanczos = detail::lanczos;

constexpr double kPi = 3.141592653589793;

// A symmetric matrix whose rows are left unsorted, with repeats.
class Symmetric {
 public:
  explicit Symmetric(std::int64_t size) : rows_(size) {}

  void add(std::int64_t row, std::int64_t col, double value) {
    rows_[row].emplace_back(col, value);
    if (row != col) rows_[col].emplace_back(row, value);
  }
  // Adds an edge to a Laplacian.
  void join(std::int64_t from, std::int64_t to, double weight = 1) {
    add(from, to, -weight);
    add(from, from, weight);
    add(to, to, weight);
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(rows_.size()); }

  SparseView view() {
    offsets_ = {0};
    indices_.clear();
    values_.clear();
    for (const auto& row : rows_) {
      for (const auto& [col, value] : row) {
        indices_.push_back(col);
        values_.push_back(value);
      }
      offsets_.push_back(static_cast<std::int64_t>(indices_.size()));
    }
    return {size(), size(), offsets_, indices_, values_};
  }

  [[nodiscard]] Values spectrum() const {
    Values dense(size() * size());
    for (std::int64_t row = 0; row < size(); ++row) {
      for (const auto& [col, value] : rows_[row]) dense[(row * size()) + col] += value;
    }
    const RunContext context;
    Run run(context);
    Values values = detail::diagonalize({dense.data(), size(), size()}, run);
    std::sort(values.begin(), values.end());
    return values;
  }

  // The values must be those expected, the residuals true, and the vectors orthonormal.
  void check(const Eigenpairs& pairs, const Values& expected) const {
    const auto k = static_cast<std::int64_t>(expected.size());
    CHECK(pairs.converged && pairs.values.size() == expected.size());
    const MatrixView<const double> vectors(pairs.vectors.data(), size(), k);
    for (std::int64_t pair = 0; pair < k; ++pair) {
      CHECK_NEAR(pairs.values[pair], expected[pair], pairs.tolerance);
      double square = 0;
      Values overlaps(k);
      for (std::int64_t row = 0; row < size(); ++row) {
        double entry = -pairs.values[pair] * vectors(row, pair);
        for (const auto& [col, value] : rows_[row]) entry += value * vectors(col, pair);
        square += entry * entry;
        for (std::int64_t other = 0; other < k; ++other) overlaps[other] += vectors(row, pair) * vectors(row, other);
      }
      CHECK_NEAR(pairs.residuals[pair], std::sqrt(square), 1e-13 * pairs.norm);
      for (std::int64_t other = 0; other < k; ++other) CHECK_NEAR(overlaps[other], other == pair ? 1 : 0, 1e-11);
    }
  }

 private:
  std::vector<std::vector<std::pair<std::int64_t, double>>> rows_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> indices_;
  Values values_;
};

struct Known {
  Symmetric matrix;
  Values spectrum;  // ascending

  [[nodiscard]] Values smallest(std::int64_t first, std::int64_t last) const {
    return {spectrum.begin() + first, spectrum.begin() + last};
  }
  [[nodiscard]] Values largest(std::int64_t count) const { return {spectrum.end() - count, spectrum.end()}; }
};

// The Laplacian of a grid that wraps round; one of width 1 is a cycle.
Known torus(std::int64_t length, std::int64_t width) {
  Known known{Symmetric(length * width), {}};
  for (std::int64_t along = 0; along < length; ++along) {
    for (std::int64_t across = 0; across < width; ++across) {
      known.matrix.join((along * width) + across, ((along + 1) % length * width) + across);
      if (width > 1) known.matrix.join((along * width) + across, (along * width) + ((across + 1) % width));
      known.spectrum.push_back(4 - (2 * std::cos(2 * kPi * along / length)) - (2 * std::cos(2 * kPi * across / width)));
    }
  }
  std::sort(known.spectrum.begin(), known.spectrum.end());
  return known;
}

// A Laplacian in which node 0 is joined to every other.
Symmetric hub_network(std::int64_t size) {
  Symmetric matrix(size);
  Random random(1, detail::Stream::kSynthetic);
  for (std::int64_t node = 1; node < size; ++node) {
    matrix.join(node, 0, 0.5 + random.uniform());
    matrix.join(node, random.below(node), random.uniform());
  }
  return matrix;
}

EigshOptions asking(std::int64_t k, const char* which, double tol = 0) {
  EigshOptions options;
  options.k = k;
  options.which = which;
  options.tol = tol;
  options.maxiter = 40;  // which also rules out the dense rescue
  return options;
}

template <class Real>
void check_chebyshev_step(double tolerance) {
  constexpr std::int64_t kSize = 37;
  constexpr std::int64_t kWidth = kernels::kLineValues<Real>;
  Random random(2, detail::Stream::kSynthetic);
  const auto draw = [&](std::int64_t count) {
    std::vector<Real> values(count);
    for (Real& value : values) value = random.uniform() - 0.5;
    return values;
  };
  std::vector<std::int64_t> offsets{0};
  for (std::int64_t row = 0; row < kSize; ++row) offsets.push_back(offsets.back() + (row % 6));
  std::vector<std::int32_t> indices(offsets.back() + kernels::kIndicesAhead);
  for (std::int32_t& index : indices) index = random.below(kSize);
  const auto values = draw(offsets.back()), diagonal = draw(kSize), scales = draw(kSize);
  const auto residual = draw(kSize * kWidth), current = draw(kSize * kWidth), before = draw(kSize * kWidth);
  const auto shifts = draw(kWidth), gains = draw(kWidth), momenta = draw(kWidth);
  std::vector<Real> after = before;
  std::vector<Real> squares(kWidth);
  detail::dense_kernels<Real>().chebyshev_step({{offsets.data(), indices.data(), values.data(), diagonal.data()},
                                                scales.data(),
                                                residual.data(),
                                                current.data(),
                                                after.data(),
                                                shifts.data(),
                                                gains.data(),
                                                momenta.data()},
                                               0, kSize, squares.data());
  for (std::int64_t col = 0; col < kWidth; ++col) {
    double square = 0;
    for (std::int64_t row = 0; row < kSize; ++row) {
      const std::int64_t at = (row * kWidth) + col;
      double defect = residual[at] - ((diagonal[row] - shifts[col]) * current[at]);
      for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
        defect -= values[entry] * current[(indices[entry] * kWidth) + col];
      }
      const double expected =
          before[at] + (momenta[col] * (current[at] - before[at] + (scales[row] * gains[col] * defect)));
      CHECK_NEAR(after[at], expected, tolerance);
      square += expected * expected;
    }
    CHECK_NEAR(squares[col], square, 10 * tolerance);
  }
}

TEST(lanczos_step_kernel_matches_a_plain_loop) {
  check_chebyshev_step<float>(1e-6);
  check_chebyshev_step<double>(1e-14);
}

TEST(lanczos_finds_every_copy_on_a_torus) {
  Known known = torus(48, 48);
  const SparseView view = known.matrix.view();
  known.matrix.check(eigsh(view, asking(11, "SA")), known.smallest(0, 11));
  known.matrix.check(eigsh(view, asking(7, "LM", 1e-7)), known.largest(7));
  Values ends = known.smallest(0, 2);
  for (const double value : known.largest(3)) ends.push_back(value);
  known.matrix.check(eigsh(view, asking(5, "BE", 1e-9)), ends);
}

TEST(lanczos_resolves_a_long_cycle_at_a_loose_tolerance) {
  Known known = torus(6000, 1);
  const Eigenpairs pairs = eigsh(known.matrix.view(), asking(5, "SA", 1e-5));
  known.matrix.check(pairs, known.smallest(0, 5));
  CHECK_NEAR(pairs.values[4] / known.spectrum[4], 1, 1e-4);
}

TEST(lanczos_agrees_with_a_dense_solve_on_a_network_with_a_hub) {
  Symmetric matrix = hub_network(300);
  const Known known{matrix, matrix.spectrum()};
  matrix.check(eigsh(matrix.view(), asking(8, "SA")), known.smallest(0, 8));
  matrix.check(eigsh(matrix.view(), asking(8, "LA")), known.largest(8));
}

TEST(lanczos_leaves_out_locked_vectors) {
  const RunContext context;
  Run run(context);
  for (Known known : {torus(5, 4), torus(44, 44), torus(2000, 1)}) {
    const Values constant(known.matrix.size(), 1 / std::sqrt(known.matrix.size()));
    EigenRequest request;
    request.k = 4;
    request.lower = 0;
    request.max_iter = 40;
    request.locked = {constant.data(), known.matrix.size(), 1};
    known.matrix.check(find_eigenpairs(known.matrix.view(), request, run), known.smallest(1, 5));
  }
}

TEST(lanczos_recovers_from_an_underestimated_spectrum) {
  Known known = torus(24, 24);
  const RunContext context;
  Run run(context);
  const lanczos::SparseOperator matrix(known.matrix.view(), run);
  lanczos::SpectrumBounds spectrum = lanczos::estimate_spectrum(matrix, 0, run);
  CHECK(spectrum.estimated.low <= 0 && spectrum.estimated.high >= 8 && spectrum.ritz_range.high <= 8);
  spectrum.estimated.high = 5;
  lanczos::ChebyshevFilter filter(matrix, spectrum, Wanted::kSmallest, run);
  EigenRequest request;
  request.k = 5;
  request.max_iter = 20;
  const auto correct = [&](const auto& estimates, auto residuals) { return filter.correct(estimates, residuals); };
  const Eigenpairs pairs = lanczos::iterate(matrix, request, correct, run);
  CHECK(pairs.converged);
  CHECK_NEAR(pairs.values[4], known.spectrum[4], 1e-12);
}

TEST(lanczos_multiplies_dense_floats_and_doubles) {
  // 2 I + u u' - v v', for orthogonal u and v of squared length 301 and 150.5.
  constexpr std::int64_t kSize = 301;
  Values doubles(kSize * kSize);
  for (std::int64_t at = 0; at < kSize * kSize; ++at) {
    const auto wave = [](std::int64_t index) { return std::cos(2 * kPi * index / kSize); };
    doubles[at] = (at / kSize == at % kSize ? 3 : 1) - (wave(at / kSize) * wave(at % kSize));
  }
  const std::vector<float> floats(doubles.begin(), doubles.end());
  const MatrixView<const float> narrow(floats.data(), kSize, kSize);
  for (const auto& [pairs, error] :
       {std::pair(eigsh(MatrixView<double>(doubles.data(), kSize, kSize), asking(3, "LM")), 1e-11),
        std::pair(eigsh(narrow, asking(3, "LM", 1e-9)), 1e-5), std::pair(eigsh(narrow, asking(3, "LM")), 1e-3)}) {
    CHECK(pairs.converged);
    CHECK_NEAR(pairs.values[0], -148.5, error);
    CHECK_NEAR(pairs.values[1], 2, error);
    CHECK_NEAR(pairs.values[2], 303, error);
  }
}

TEST(lanczos_gives_the_same_bits_on_any_number_of_threads) {
  for (Symmetric matrix : {torus(90, 90).matrix, hub_network(8000)}) {
    EigshOptions options = asking(4, "SA", 1e-4);
    options.maxiter = 2;
    const SparseView view = matrix.view();
    const Eigenpairs serial = eigsh(view, options, {1, {}, {}});
    for (const int threads : {2, 3, 16, 64}) CHECK(eigsh(view, options, {threads, {}, {}}).vectors == serial.vectors);
  }
}

TEST(lanczos_reports_failure_and_refuses_bad_input) {
  Symmetric matrix = torus(30, 30).matrix;
  EigshOptions hurried = asking(4, "SA");
  hurried.maxiter = 1;
  const Eigenpairs pairs = eigsh(matrix.view(), hurried);
  CHECK(!pairs.converged && pairs.n_iter == 1 && pairs.residuals[0] > pairs.tolerance);

  CHECK_THROWS(std::invalid_argument, "k must be from 1", eigsh(matrix.view(), asking(0, "SA")));
  CHECK_THROWS(std::invalid_argument, "which must be one of", eigsh(matrix.view(), asking(1, "sa")));
  const Values entries{1, 2, 3, 4, 5, 6};
  CHECK_THROWS(std::invalid_argument, "must be square", eigsh(MatrixView<const double>(entries.data(), 2, 3)));
  CHECK_THROWS(std::invalid_argument, "A[0, 1] is 2, but A[1, 0] is 3",
               eigsh(MatrixView<const double>(entries.data(), 2, 2), asking(1, "SA")));
}

}  // namespace
}  // namespace parlearn::test
