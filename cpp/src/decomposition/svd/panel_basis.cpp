#include "decomposition/svd/panel_basis.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/partial_sums.hpp"
#include "kernels/data_api.hpp"

namespace parlearn::detail::svd {

using kernels::kEigenLine;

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
