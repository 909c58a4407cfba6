#include "recommenders/item_tables/gram.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

// The largest variance inflation factors that leave about three digits of the inverse.
constexpr double kMaxFloatInflation = 200;
constexpr double kMaxDoubleInflation = 1e10;

template <class Real>
double invert_shifted(SymmetricInverse<Real>& inverse, MatrixView<Real> matrix, double shift, Run& run) {
  for (std::int64_t row = 0; row < matrix.rows(); ++row) matrix(row, row) += static_cast<Real>(shift);
  return inverse.invert(matrix, run);
}

}  // namespace

template <class Real>
void lower_gram(const Csr& matrix, const Csr& transposed, MatrixView<Real> out, Run& run) {
  std::vector<Buffer<double>> scratch(run.threads());
  run.for_ranges(out.rows(), 8, [&](std::int64_t begin, std::int64_t end, int thread) {
    if (scratch[thread].empty()) scratch[thread] = Buffer<double>(out.rows());
    double* sums = scratch[thread].data();
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      for_lower_gram_terms(matrix, transposed, row, [sums](std::int32_t col, double term) { sums[col] += term; });
      for (std::int64_t col = 0; col <= row; ++col) out(row, col) = static_cast<Real>(std::exchange(sums[col], 0));
    }
  });
}

template void lower_gram(const Csr&, const Csr&, MatrixView<float>, Run&);
template void lower_gram(const Csr&, const Csr&, MatrixView<double>, Run&);

void RidgeInverse::invert(const Source& gram, double shift, MatrixView<float> out, Run& run) {
  gram.floats(out);
  if (invert_shifted(floats_, out, shift, run) <= kMaxFloatInflation) return;

  const std::int64_t size = out.rows();
  require_memory(8.0 * static_cast<double>(size) * static_cast<double>(padded(size) + 400),
                 "a nearly singular Gram matrix in double precision");
  Buffer<double> values(size * padded(size));
  const MatrixView<double> wide(values.data(), size, size, padded(size));
  gram.doubles(wide);
  if (!(invert_shifted(doubles_, wide, shift, run) <= kMaxDoubleInflation)) {
    throw OptionError("some items are nearly copies of others, and the regression has no stable solution: raise " +
                      option("regularization"));
  }
  run.for_ranges(size, grain_for(size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::transform(wide.row(row), wide.row(row) + padded(size), out.row(row),
                     [](double value) { return static_cast<float>(value); });
    }
  });
}

}  // namespace parlearn::detail
