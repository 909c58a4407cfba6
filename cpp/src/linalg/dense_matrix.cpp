#include "linalg/dense_matrix.hpp"

#include "core/partial_sums.hpp"

namespace parlearn::detail {
namespace {

// Not tuned. A task must cost far more than its dispatch, and a row has some cost however few columns it has.
constexpr std::int64_t kTaskCycles = 200'000;
constexpr std::int64_t kMinRowCost = 16;

}  // namespace

void for_strips(std::int64_t size, std::int64_t row_cost, Run& run,
                const std::function<void(std::int64_t, std::int64_t, int)>& work) {
  const std::int64_t grain = kStripRows * (1 + (kTaskCycles / (kStripRows * (row_cost + kMinRowCost))));
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    for (; begin < end; begin += kStripRows) work(begin, std::min(end, begin + kStripRows), thread);
  });
}

template <class Real>
DenseMatrix<double> sum_strips(
    std::int64_t size, std::int64_t row_cost, std::int64_t rows, std::int64_t cols, Run& run,
    const std::function<void(std::int64_t, std::int64_t, int, MatrixView<Real>)>& write_term) {
  DenseMatrix<double> total(rows, cols);
  const std::int64_t strip_cost = kStripRows * (row_cost + kMinRowCost);
  const PartialSums parts(rows * total.stride(), (size + kStripRows - 1) / kStripRows,
                          [&](std::int64_t /*strip*/) { return static_cast<double>(strip_cost); });
  const auto add_part = [&](std::int64_t first, std::int64_t last, double* sums, int thread) {
    const DenseMatrix<Real> term(rows, cols);
    StopPoll poll(run, thread);
    for (std::int64_t strip = first; strip < last && !poll.after(strip_cost); ++strip) {
      write_term(strip * kStripRows, std::min(size, (strip + 1) * kStripRows), thread, term);
      for (std::int64_t row = 0; row < rows; ++row) {
        double* to = sums + (row * total.stride());
        std::transform(to, to + cols, term.row(row), to, std::plus<>());
      }
    }
    return 0.0;
  };
  parts.add_up(add_part, total.data(), run);
  return total;
}

template DenseMatrix<double> sum_strips(std::int64_t, std::int64_t, std::int64_t, std::int64_t, Run&,
                                        const std::function<void(std::int64_t, std::int64_t, int, MatrixView<float>)>&);
template DenseMatrix<double> sum_strips(
    std::int64_t, std::int64_t, std::int64_t, std::int64_t, Run&,
    const std::function<void(std::int64_t, std::int64_t, int, MatrixView<double>)>&);

}  // namespace parlearn::detail
