#include "decomposition/svd/orthonormal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "core/partial_sums.hpp"
#include "kernels/data_api.hpp"
#include "support/random.hpp"

namespace parlearn::detail::svd {
namespace {

using kernels::kEigenLine;

constexpr int kShiftedRounds = 3;
constexpr int kMostRounds = 12;
constexpr double kMostGrowth = 400;  // of rounding errors, in the result's inner products

// One round of Cholesky QR. If the block is nearly singular, a shift (Fukaya et al., 2020) leaves the rest to a later
// round; without one, the dependent columns get weights of 0.
struct Round {
  Round(const Remainder& remainder, bool may_shift, Run& run) : weights(remainder.gram.rows(), remainder.gram.rows()) {
    const std::int64_t count = weights.rows();
    const DenseMatrix<double> scaled(count, count);
    std::vector<double> scales(count);
    for (std::int64_t col = 0; col < count; ++col) {
      double square = remainder.gram(col, col);
      for (std::int64_t row = 0; row < remainder.parts.rows(); ++row) square += std::pow(remainder.parts(row, col), 2);
      scales[col] = square > 1e-280 ? 1 / std::sqrt(square) : 0;
      for (std::int64_t other = 0; other <= col; ++other) {
        scaled(col, other) = remainder.gram(col, other) * scales[col] * scales[other];
      }
    }
    DenseMatrix<double> inverse = inverse_cholesky(scaled, 0, may_shift ? 1e-10 : 1e-6, run);
    const auto is_lost = [&](std::int64_t col) { return inverse(col, col) * scales[col] == 0; };
    for (std::int64_t col = 0; may_shift && col < count; ++col) {
      if (!is_lost(col)) continue;
      inverse = inverse_cholesky(scaled, 1e-11, 1e-12, run);
      break;
    }
    for (std::int64_t col = 0; col < count; ++col) {
      const double* row = inverse.row(col);
      growth = std::max(growth, std::inner_product(row, row + count, row, 0.0));
      for (std::int64_t from = 0; from < count; ++from) weights(from, col) = row[from] * scales[from];
      if (is_lost(col)) lost.push_back(col);
    }
  }

  DenseMatrix<double> weights;
  double growth = 0;
  std::vector<std::int64_t> lost;
};

void multiply_in_place(MatrixView<double> block, MatrixView<double> weights, Run& run) {
  std::vector<DenseMatrix<double>> scratch(run.threads());
  for_strips(block.rows(), block.cols() * block.cols() / 4, run, [&](std::int64_t begin, std::int64_t end, int thread) {
    if (scratch[thread].rows() == 0) scratch[thread] = DenseMatrix<double>(kStripRows, block.cols());
    multiply<double, double>(rows_of(block, begin, end), weights, scratch[thread]);
    copy_matrix<double, double>(scratch[thread], rows_of(block, begin, end));
  });
}

void copy_long(MatrixView<double> from, MatrixView<double> to, Run& run) {
  for_strips(to.rows(), to.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(rows_of(from, begin, end), rows_of(to, begin, end));
  });
}

}  // namespace

void fill_randomly(MatrixView<double> block, std::uint64_t seed, std::uint64_t key, Run& run) {
  for_strips(block.rows(), 4 * block.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(seed, Stream::kProjection, (key << 32U) + begin);
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < block.cols(); ++col) block(row, col) = random.uniform() - 0.5;
    }
  });
}

Remainder orthonormalize(MatrixView<double> block, const Project& project, std::uint64_t seed, std::uint64_t key,
                         Run& run) {
  Remainder first;
  for (int round = 0; round < kMostRounds; ++round) {
    Remainder remainder{project(block), inner_products(block, block, run)};
    const Round plan(remainder, round < kShiftedRounds, run);
    if (round == 0) first = std::move(remainder);
    multiply_in_place(block, plan.weights, run);
    if (plan.growth <= kMostGrowth && plan.lost.empty()) break;
    for (const std::int64_t col : plan.lost) fill_randomly(columns_of(block, col, 1), seed + round + 1, key + col, run);
  }
  return first;
}

void orthonormalize_from(MatrixView<double> vectors, std::int64_t first, std::uint64_t seed, Run& run) {
  constexpr std::int64_t kTogether = 64;
  for (; first < vectors.cols(); first += kTogether) {
    const MatrixView<double> earlier = columns_of(vectors, 0, first);
    const MatrixView<double> own = columns_of(vectors, first, std::min(kTogether, vectors.cols() - first));
    const Project project = [&](MatrixView<double> block) {
      if (first == 0) return DenseMatrix<double>();
      DenseMatrix<double> parts = inner_products(earlier, block, run);
      std::transform(parts.data(), parts.row(first), parts.data(), std::negate<>());
      add_product<double>(earlier, parts, block, run);
      return parts;
    };
    const DenseMatrix<double> block(own.rows(), own.cols());
    copy_long(own, block, run);
    orthonormalize(block, project, ~seed, first, run);
    copy_long(block, own, run);
  }
}

DenseMatrix<double> long_product(MatrixView<double> left, MatrixView<double> right, Run& run) {
  DenseMatrix<double> product(left.rows(), right.cols());
  add_product<double>(left, right, product, run);
  return product;
}

PanelBasis::PanelBasis(std::int64_t size, std::int64_t capacity, Run& run)
    : size_(size), capacity_(padded_cols<double>(capacity)), run_(run) {
  require_memory(static_cast<double>(size) * static_cast<double>(capacity) * sizeof(double), "the Lanczos basis");
  values_ = Buffer<double>(size * capacity_);
}

std::int64_t PanelBasis::offset(std::int64_t begin, std::int64_t col) const {
  return (begin * capacity_) + (std::min(kStripRows, size_ - begin) * col);
}

void PanelBasis::put_strip(std::int64_t begin, std::int64_t first, MatrixView<double> strip) {
  for (std::int64_t col = 0; col < strip.cols(); col += kEigenLine) {
    double* to = values_.data() + offset(begin, first + col);
    for (std::int64_t row = 0; row < strip.rows(); ++row, to += kEigenLine) {
      for (std::int64_t at = 0; at < kEigenLine; ++at) to[at] = col + at < strip.cols() ? strip(row, col + at) : 0;
    }
  }
}

void PanelBasis::put(std::int64_t first, MatrixView<double> block) {
  // The first block touches the pages of the whole basis, which costs more than its copy.
  for_strips(size_, first == 0 ? capacity_ : block.cols(), run_,
             [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
               put_strip(begin, first, rows_of(block, begin, end));
             });
}

DenseMatrix<double> PanelBasis::project(std::int64_t first, std::int64_t last, MatrixView<double> block) const {
  const kernels::GramEigenKernels& table = kernels::active().data->eigen;
  DenseMatrix<double> parts(last - first, block.cols());
  if (first == last) return parts;
  const auto strip_at = [&](std::int64_t begin) {
    return kernels::BasisStrip{values_.data() + offset(begin, first), (last - first) / kEigenLine,
                               std::min(kStripRows, size_ - begin), block.row(begin), block.stride()};
  };
  const std::int64_t row_cost = (last - first) * block.stride() / 8;
  const PartialSums sums(parts.rows() * parts.stride(), (size_ + kStripRows - 1) / kStripRows,
                         [&](std::int64_t /*strip*/) { return static_cast<double>(kStripRows * row_cost) / 2; });
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* products, int thread) {
    StopPoll poll(run_, thread);
    for (; begin < end && !poll.after(kStripRows * row_cost); ++begin) {
      table.add_products(strip_at(begin * kStripRows), products);
    }
    return 0.0;
  };
  sums.add_up(add_part, parts.data(), run_);
  for_strips(size_, row_cost, run_, [&](std::int64_t begin, std::int64_t /*end*/, int /*thread*/) {
    table.subtract_combination(strip_at(begin), parts.data());
  });
  return parts;
}

void PanelBasis::for_combinations(std::int64_t first, MatrixView<double> weights, const TakeStrip& take) const {
  std::vector<std::pair<DenseMatrix<double>, DenseMatrix<double>>> scratch(run_.threads());
  for_strips(size_, weights.rows() * weights.cols() / 8, run_, [&](std::int64_t begin, std::int64_t end, int thread) {
    auto& [rows, result] = scratch[thread];
    if (rows.rows() == 0)
      scratch[thread] = {DenseMatrix<double>(kStripRows, weights.rows()),
                         DenseMatrix<double>(kStripRows, weights.cols())};
    const double* from = values_.data() + offset(begin, first);
    for (std::int64_t col = 0; col < weights.rows(); col += kEigenLine) {
      for (std::int64_t row = 0; row < end - begin; ++row, from += kEigenLine) {
        for (std::int64_t at = 0; at < kEigenLine; ++at) rows(row, col + at) = from[at];
      }
    }
    multiply<double, double>(rows_of<double>(rows, 0, end - begin), weights, result);
    take(begin, rows_of<double>(result, 0, end - begin));
  });
}

void PanelBasis::rotate(std::int64_t first, MatrixView<double> weights) {
  for_combinations(first, weights,
                   [&](std::int64_t begin, MatrixView<double> strip) { put_strip(begin, first, strip); });
}

void PanelBasis::combine(std::int64_t first, MatrixView<double> weights, MatrixView<double> out) const {
  for_combinations(first, weights, [&](std::int64_t begin, MatrixView<double> strip) {
    copy_matrix(strip, rows_of(out, begin, begin + strip.rows()));
  });
}

}  // namespace parlearn::detail::svd
