// The handle, and the choice among the products in linalg/data/.
#include "linalg/data_matrix.hpp"

#include <algorithm>
#include <utility>

#include "core/feature_rows.hpp"
#include "linalg/data/access.hpp"

namespace parlearn::detail {
namespace {

// A block as the kernels can read it: the caller's own, or else a padded copy.
template <class Real>
class Operand : public MatrixView<const Real> {
 public:
  Operand(MatrixView<const Real> given, Run& run) : MatrixView<const Real>(given) {
    const std::int64_t width = data::working_width<Real>(given.cols());
    const bool starts_lines =
        reinterpret_cast<std::uintptr_t>(given.data()) % 64 == 0 && given.stride() % kernels::kLineValues<Real> == 0;
    if (width == 1 ? given.stride() == 1 : width == given.cols() || starts_lines) return;
    copy_ = Buffer<Real>(given.rows() * width);
    const MatrixView<Real> copy(copy_.data(), given.rows(), given.cols(), width);
    run.for_ranges(given.rows(), grain_for(width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      copy_matrix(rows_of(given, begin, end), rows_of(copy, begin, end));
    });
    MatrixView<const Real>::operator=(as_input(copy));
  }

 private:
  Buffer<Real> copy_;
};

// out -= left (right' in), where a null vector is all ones: the centre's part of a sparse product.
template <class Real>
void subtract_outer(const double* left, const double* right, MatrixView<const Real> in, MatrixView<Real> out,
                    Run& run) {
  const std::int64_t cols = in.cols();
  std::vector<double> shift(cols);
  const data::AddRows add_rows = [&](std::int64_t begin, std::int64_t end, double* sums) {
    double first = 0;  // in a register, since one column alone would wait on its own stores
    for (std::int64_t row = begin; row < end; ++row) {
      const double weight = right != nullptr ? right[row] : 1;
      first += weight * in(row, 0);
      for (std::int64_t col = 1; col < cols; ++col) sums[col] += weight * in(row, col);
    }
    sums[0] += first;
  };
  data::sum_over_rows(in.rows(), 4 + static_cast<double>(cols), 64, add_rows, shift.data(), cols, run);
  run.for_ranges(out.rows(), grain_for(cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double weight = left != nullptr ? left[row] : 1;
      out(row, 0) = Real(out(row, 0) - (weight * shift[0]));
      for (std::int64_t col = 1; col < cols; ++col) out(row, col) = Real(out(row, col) - (weight * shift[col]));
    }
  });
}

}  // namespace

bool DataMatrix::holds_floats() const {
  const auto* sparse = std::get_if<SparseView>(&features_.view());
  return sparse != nullptr ? sparse->values.holds_floats()
                           : std::holds_alternative<MatrixView<const float>>(features_.view());
}

std::int64_t DataMatrix::stored() const {
  if (rows() == 0) return 0;
  const std::int64_t all = stored_before(features_, features_.rows());
  if (!subset_) return all;
  return static_cast<std::int64_t>(static_cast<double>(all) / static_cast<double>(features_.rows()) *
                                   static_cast<double>(rows()));
}

DataMatrix DataMatrix::subset(std::vector<std::int32_t> chosen) const {
  for (std::int32_t& row : chosen) row = static_cast<std::int32_t>(data::stored_row(*this, row));
  DataMatrix result = *this;
  result.subset_ = std::make_shared<const std::vector<std::int32_t>>(std::move(chosen));
  result.columns_.reset();
  return result;
}

DataMatrix DataMatrix::centered(std::vector<double> center) const {
  DataMatrix result = *this;
  result.center_ = center.empty() ? nullptr : std::make_shared<const std::vector<double>>(std::move(center));
  return result;
}

void DataMatrix::keep_columns(Run& run) {
  if (is_sparse() && !columns_) columns_ = std::make_shared<const DataMatrix>(transposed(run));
}

void DataMatrix::multiply(const double* in, double* out, Run& run) const {
  multiply<double>({in, cols(), 1}, {out, rows(), 1}, run);
}

void DataMatrix::multiply_transposed(const double* in, double* out, Run& run) const {
  multiply_transposed<double>({in, rows(), 1}, {out, cols(), 1}, run);
}

template <class Real>
void DataMatrix::multiply(MatrixView<const Real> in, MatrixView<Real> out, Run& run) const {
  if (rows() == 0 || in.cols() == 0) return;
  const Operand<Real> operand(in, run);
  if (!is_sparse()) return data::multiply_dense<Real>(*this, operand, out, run);
  data::multiply_sparse<Real>(*this, operand, out, run);
  if (center_) subtract_outer(nullptr, center(), in, out, run);
}

template <class Real>
void DataMatrix::multiply_transposed(MatrixView<const Real> in, MatrixView<Real> out, Run& run) const {
  if (rows() == 0 || in.cols() == 0) {
    for (std::int64_t row = 0; row < out.rows(); ++row) std::fill_n(out.row(row), out.cols(), Real{0});
    return;
  }
  const Operand<Real> operand(in, run);
  if (!is_sparse()) {
    data::accumulate_dense<Real>(*this, operand, {}, out, run);
    return;
  }
  if (columns_) {
    data::multiply_sparse<Real>(*columns_, operand, out, run);
  } else {
    data::scatter_sparse<Real>(*this, operand, out, run);
  }
  if (center_) subtract_outer(center(), nullptr, in, out, run);
}

template <class Real>
double DataMatrix::round_trip(MatrixView<const Real> in, const ScoreStep<Real>& step, MatrixView<Real> out,
                              Run& run) const {
  if (!is_sparse() && rows() > 0 && data::suits_one_pass(*this, in.cols())) {
    return data::accumulate_dense<Real>(*this, Operand<Real>(in, run), step, out, run);
  }
  if constexpr (std::is_same_v<Real, double>) {
    // With fewer values in a column, the rows make too few parts to share among the threads.
    if (is_sparse() && in.cols() == 1 && !columns_ && rows() > 0 && stored() >= 32 * cols()) {
      return data::round_trip_sparse(*this, Operand<double>(in, run).data(), step, out, run);
    }
  }
  const std::int64_t width = data::working_width<Real>(in.cols());
  Buffer<Real> storage(rows() * width);
  const MatrixView<Real> scores(storage.data(), rows(), in.cols(), width);
  multiply(in, scores, run);
  const std::int64_t grain = grain_for(16 * in.cols());
  const double scalar = run.sum(data::ceil_div(rows(), grain), [&](std::int64_t range, int thread) {
    const std::int64_t end = std::min(rows(), (range + 1) * grain);
    return step(range * grain, end, rows_of(scores, range * grain, end), thread);
  });
  multiply_transposed(as_input(scores), out, run);
  return scalar;
}

template void DataMatrix::multiply(MatrixView<const float>, MatrixView<float>, Run&) const;
template void DataMatrix::multiply(MatrixView<const double>, MatrixView<double>, Run&) const;
template void DataMatrix::multiply_transposed(MatrixView<const float>, MatrixView<float>, Run&) const;
template void DataMatrix::multiply_transposed(MatrixView<const double>, MatrixView<double>, Run&) const;
template double DataMatrix::round_trip(MatrixView<const float>, const ScoreStep<float>&, MatrixView<float>, Run&) const;
template double DataMatrix::round_trip(MatrixView<const double>, const ScoreStep<double>&, MatrixView<double>,
                                       Run&) const;

}  // namespace parlearn::detail
