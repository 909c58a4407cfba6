#include "decomposition/svd/normal_matrix.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail::svd {

NormalMatrix::NormalMatrix(DataMatrix matrix, bool of_rows, Run& run)
    : matrix_(std::move(matrix)), of_rows_(of_rows), run_(run) {}

void NormalMatrix::run_on_root(const std::function<void()>& solve) {
  if (run_.ranks().rank() > 0) return serve();
  solve();
  broadcast_command({Operation::kStop, GramPrecision::kDouble, 0}, {});
}

void NormalMatrix::broadcast_command(Command command, MatrixView<double> block) {
  Ranks& ranks = run_.ranks();
  if (ranks.is_single() || ranks.rank() > 0) return;
  ranks.allgather(command);
  if (command.cols > 0) ranks.broadcast(block.data(), size() * block.stride());
}

void NormalMatrix::serve() {
  for (;;) {
    const Command command = run_.ranks().allgather(Command{})[0];
    if (command.operation == Operation::kStop) return;
    const DenseMatrix<double> in(size(), command.cols);
    if (command.cols > 0) run_.ranks().broadcast(in.data(), size() * in.stride());
    if (command.operation == Operation::kToDense) (void)to_dense(command.precision);
    if (command.operation == Operation::kMultiply)
      multiply(in, DenseMatrix<double>(size(), command.cols), command.precision);
    if (command.operation == Operation::kProject) (void)projected(in);
  }
}

void NormalMatrix::allreduce(MatrixView<double> block) {
  run_.ranks().sum(block.data(), block.rows() * block.stride());
}

DenseMatrix<double> NormalMatrix::to_dense(GramPrecision precision) {
  broadcast_command({Operation::kToDense, precision, 0}, {});
  DenseMatrix<double> gram = of_rows_ ? matrix_.row_gram(precision, run_) : matrix_.gram({}, precision, run_);
  allreduce(gram);
  return gram;
}

template <class Real>
void NormalMatrix::multiply_local(MatrixView<Real> in, MatrixView<Real> out, DenseMatrix<Real>& middle) {
  if (!of_rows_ && !matrix_.is_sparse()) {
    const auto leave = [](std::int64_t, std::int64_t, MatrixView<Real>, int) { return 0.0; };
    matrix_.round_trip<Real>(as_input(in), leave, out, run_);
    return;
  }
  matrix_.keep_columns(run_);
  if (middle.cols() != in.cols()) middle = DenseMatrix<Real>(of_rows_ ? matrix_.cols() : matrix_.rows(), in.cols());
  if (of_rows_) {
    matrix_.multiply_transposed<Real>(as_input(in), middle, run_);
    matrix_.multiply(as_input<Real>(middle), out, run_);
  } else {
    matrix_.multiply<Real>(as_input(in), middle, run_);
    matrix_.multiply_transposed(as_input<Real>(middle), out, run_);
  }
}

void NormalMatrix::multiply(MatrixView<double> in, MatrixView<double> out, GramPrecision precision) {
  broadcast_command({Operation::kMultiply, precision, in.cols()}, in);
  if (precision == GramPrecision::kDouble) {
    multiply_local(in, out, middle_);
  } else {
    const DenseMatrix<float> narrow_in(in.rows(), in.cols());
    const DenseMatrix<float> narrow_out(in.rows(), in.cols());
    copy_matrix<double, float>(in, narrow_in);
    multiply_local<float>(narrow_in, narrow_out, float_middle_);
    copy_matrix<float, double>(narrow_out, out);
  }
  allreduce(out);
}

DenseMatrix<double> NormalMatrix::multiply_by_data_transposed(MatrixView<double> vectors) {
  DenseMatrix<double> result(matrix_.cols(), vectors.cols());
  matrix_.keep_columns(run_);
  matrix_.multiply_transposed<double>(as_input(vectors), result, run_);
  return result;
}

DenseMatrix<double> NormalMatrix::projected(MatrixView<double> vectors) {
  broadcast_command({Operation::kProject, GramPrecision::kDouble, vectors.cols()}, vectors);
  const auto gram_of = [&](MatrixView<double> image) {
    return DataMatrix(image).gram({}, GramPrecision::kDouble, run_);
  };
  if (of_rows_) return gram_of(multiply_by_data_transposed(vectors));

  const std::int64_t count = vectors.cols();
  const std::int64_t chunk = std::min(matrix_.rows(), std::max<std::int64_t>(2048, (1 << 21) / vectors.stride()));
  const DenseMatrix<double> image(chunk, count);
  DenseMatrix<double> total(count, count);
  for (std::int64_t begin = 0; begin < matrix_.rows(); begin += chunk) {
    std::vector<std::int32_t> rows(std::min(chunk, matrix_.rows() - begin));
    std::iota(rows.begin(), rows.end(), static_cast<std::int32_t>(begin));
    const DataMatrix part = matrix_.subset(std::move(rows));
    const MatrixView<double> own = rows_of<double>(image, 0, part.rows());
    part.multiply(as_input(vectors), own, run_);
    const DenseMatrix<double> term = gram_of(own);
    std::transform(total.data(), total.row(count), term.data(), total.data(), std::plus<>());
  }
  allreduce(total);
  return total;
}

}  // namespace parlearn::detail::svd
