#include "decomposition/nmf/initialization.hpp"

#include <algorithm>
#include <cmath>

#include "decomposition/svd/singular_vectors.hpp"
#include "support/random.hpp"

namespace parlearn::detail::nmf {
namespace {

// Sets each entry to make(its column, its value, its row's stream).
template <class Make>
void rewrite(const DenseMatrix<double>& factor, Side side, std::uint64_t seed, Run& run, const Make& make) {
  run.for_ranges(factor.rows(), grain_for(8 * factor.cols()), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t row = begin; row < end; ++row) {
      Random random(seed, Stream::kStart, (2 * row) + side);
      for (std::int64_t col = 0; col < factor.cols(); ++col) factor(row, col) = make(col, factor(row, col), random);
    }
  });
}

// The squared norm of each column's positive part, then of each one's negative part.
std::vector<double> signed_squares(const DenseMatrix<double>& vectors, Run& run) {
  const std::int64_t size = vectors.cols();
  return sum_rows(vectors.rows(), 2 * size, run, [&](std::int64_t row, double* sums) {
    for (std::int64_t col = 0; col < size; ++col) {
      const double value = vectors(row, col);
      sums[value < 0 ? size + col : col] += value * value;
    }
  });
}

// Two blocks whose columns, multiplied in pairs, are the leading terms of the SVD.
Factors<double> leading_terms(const Entries& entries, std::int64_t size, std::uint64_t seed, Run& run) {
  const DataMatrix& matrix = entries.matrix();
  const Totals& totals = entries.totals();
  svd::SvdRequest request;
  request.all_rows = matrix.rows();
  // Filled missing entries add about as much as observed entries do, and only the order of size matters here.
  request.trace = totals.squares * (static_cast<double>(matrix.rows() * matrix.cols()) / totals.observed);
  request.k = size;
  request.power_steps = 2;
  request.n_oversamples = 6;
  request.seed = seed;
  // A run of its own keeps the SVD's steps out of the fit's progress.
  const auto pass_on_interrupt = [&] {
    run.check_interrupt();
    return false;
  };
  const RunContext silent{run.threads(), pass_on_interrupt, {}};
  Run svd_run(silent);
  Factors<double> terms{DenseMatrix<double>(matrix.rows(), size),
                        svd::find_singular_vectors(matrix, request, svd_run).axes};
  matrix.multiply<double>(as_input(terms[kH]), terms[kW], run);
  return terms;
}

// NNDSVD (Boutsidis and Gallopoulos, 2008): of each term, the larger of its two non-negative parts.
Factors<double> nonnegative_svd(Entries& entries, std::int64_t size, std::uint64_t seed, Run& run) {
  entries.impute_missing(true, run);
  Factors<double> factors = leading_terms(entries, size, seed, run);
  entries.impute_missing(false, run);
  const std::array squares{signed_squares(factors[kW], run), signed_squares(factors[kH], run)};
  std::vector<double> signs(size);
  for (std::int64_t col = 0; col < size; ++col) {
    signs[col] = squares[kW][col] * squares[kH][col] >= squares[kW][size + col] * squares[kH][size + col] ? 1 : -1;
  }
  for (const Side side : {kW, kH}) {
    rewrite(factors[side], side, seed, run,
            [&](std::int64_t col, double value, Random& /*random*/) { return std::max(0.0, signs[col] * value); });
  }
  equalize_norms(factors, run);
  return factors;
}

}  // namespace

Factors<double> initialize_factors(Entries& entries, Init init, std::int64_t size, std::uint64_t seed, Run& run) {
  const double mean = entries.totals().mean();
  const bool is_random = init == Init::kRandom || mean == 0;
  Factors<double> factors = is_random ? zero_factors<double>(entries, size) : nonnegative_svd(entries, size, seed, run);
  if (init == Init::kSvd) return factors;
  const double spread = is_random ? std::sqrt(mean / static_cast<double>(size)) : mean / 100;
  const double negligible = 1e-6 * std::sqrt(mean);
  for (const Side side : {kW, kH}) {
    rewrite(factors[side], side, seed, run, [&](std::int64_t /*col*/, double value, Random& random) {
      if (value > negligible) return value;
      return init == Init::kSvdMean ? mean : spread * std::abs(random.normal());
    });
  }
  return factors;
}

void lift_small_values(Factors<double>& factors, std::uint64_t seed, Run& run) {
  for (const Side side : {kW, kH}) {
    const std::vector<double> sums = column_sums(factors[side], run);
    const auto rows = static_cast<double>(factors[side].rows());
    rewrite(factors[side], side, seed, run, [&](std::int64_t col, double value, Random& random) {
      return std::max(value, (0.25 + (1.5 * random.uniform())) * sums[col] / rows);
    });
  }
}

}  // namespace parlearn::detail::nmf
