#include "decomposition/nmf/factors.hpp"

#include <cmath>

#include "core/partial_sums.hpp"
#include "linalg/transposition.hpp"

namespace parlearn::detail::nmf {

std::vector<double> sum_rows(std::int64_t rows, std::int64_t size, Run& run,
                             const std::function<void(std::int64_t, double*)>& add_row) {
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) add_row(row, sums);
    return 0.0;
  };
  const PartialSums parts(size, rows, [=](std::int64_t /*row*/) { return static_cast<double>(size); });
  std::vector<double> sums(size);
  parts.add_up(add_part, sums.data(), run);
  return sums;
}

template <class Real>
std::vector<double> column_sums(MatrixView<Real> factor, Run& run) {
  const std::int64_t size = factor.cols();
  return sum_rows(factor.rows(), 2 * size, run, [&](std::int64_t row, double* sums) {
    for (std::int64_t col = 0; col < size; ++col) {
      const double value = factor(row, col);
      sums[col] += value;
      sums[size + col] += value * value;
    }
  });
}

DenseMatrix<double> transposed(MatrixView<const double> matrix, Run& run) {
  DenseMatrix<double> out(matrix.cols(), matrix.rows());
  transpose(matrix, out, run);
  return out;
}

template <class Real>
void Balance::apply(Side side, MatrixView<Real> factor, Run& run) const {
  std::vector<Real> weights;
  weights.reserve(scales.size());
  for (const double scale : scales) weights.push_back(static_cast<Real>(side == kW ? scale : 1 / scale));
  run.for_ranges(factor.rows(), grain_for(factor.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < factor.cols(); ++col) factor(row, col) *= weights[col];
    }
  });
}

template <class Real>
Balance find_balance(MatrixView<Real> w, MatrixView<Real> h, const std::array<Penalty, 2>& penalties, Run& run) {
  const std::int64_t size = w.cols();
  const std::array sums{column_sums(w, run), column_sums(h, run)};
  Balance balance{std::vector<double>(size, 1)};
  for (std::int64_t col = 0; col < size; ++col) {
    if (sums[kW][size + col] == 0 || sums[kH][size + col] == 0) continue;
    const auto cost = [&](Side side, double scale, double squares_weight = 1) {
      return penalties[side].of(scale * sums[side][col], squares_weight * scale * scale * sums[side][size + col]);
    };
    // The cost is convex in the scale's logarithm, and each side's slope is its cost with the squares doubled.
    double scale = 1;
    double step = 0x1p32;
    for (int halving = 0; halving < 58; ++halving, step = std::sqrt(step)) {
      scale = cost(kW, scale, 2) > cost(kH, 1 / scale, 2) ? scale / step : scale * step;
    }
    balance.scales[col] = scale;
    balance.saving += cost(kW, 1) + cost(kH, 1) - cost(kW, scale) - cost(kH, 1 / scale);
  }
  return balance;
}

void equalize_norms(Factors<double>& factors, Run& run) {
  const Balance balance = find_balance(factors[kW], factors[kH], {Penalty{0, 1}, Penalty{0, 1}}, run);
  for (const Side side : {kW, kH}) balance.apply(side, factors[side], run);
}

std::vector<std::int64_t> dead_components(const DenseMatrix<double>& gram_w, const DenseMatrix<double>& gram_h,
                                          double objective) {
  std::vector<std::int64_t> dead;
  for (std::int64_t at = 0; at < gram_w.rows(); ++at) {
    if (gram_w(at, at) * gram_h(at, at) <= 1e-10 * objective) dead.push_back(at);
  }
  return dead;
}

template std::vector<double> column_sums(MatrixView<float>, Run&);
template std::vector<double> column_sums(MatrixView<double>, Run&);
template void Balance::apply(Side, MatrixView<float>, Run&) const;
template void Balance::apply(Side, MatrixView<double>, Run&) const;
template Balance find_balance(MatrixView<float>, MatrixView<float>, const std::array<Penalty, 2>&, Run&);
template Balance find_balance(MatrixView<double>, MatrixView<double>, const std::array<Penalty, 2>&, Run&);

}  // namespace parlearn::detail::nmf
