#include "linalg/column_table.hpp"

#include <algorithm>

namespace parlearn::detail {

template <class Real>
void ColumnTable::copy_to(MatrixView<Real> out, Run& run) const {
  constexpr std::int64_t kRows = 128;
  // Large tasks keep two threads from waiting for the same new huge page.
  const std::int64_t grain = kRows * (1 + ((1 << 19) / kRows / std::max<std::int64_t>(cols(), 1)));
  run.for_ranges(rows_, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (; begin < end; begin += kRows) {
      strip_kernels<Real>().pack_columns(strip(begin, std::min(end, begin + kRows), 0, cols(), nullptr), 0,
                                         out.row(begin), out.stride());
    }
  });
}

template void ColumnTable::copy_to(MatrixView<float>, Run&) const;
template void ColumnTable::copy_to(MatrixView<double>, Run&) const;

}  // namespace parlearn::detail
