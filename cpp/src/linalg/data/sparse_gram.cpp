// Gram matrices of sparse data. Taking the centre off afterwards would cancel where a column's mean dwarfs its spread.
// But such a column is nearly full, so it is centred entry by entry, at little more cost.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/data/access.hpp"
#include "linalg/data/gram.hpp"
#include "linalg/data/sparse_entries.hpp"

namespace parlearn::detail::data {
namespace {

using Entries = std::vector<std::pair<std::int64_t, double>>;
/// Appends a term's entries, in ascending order.
using ReadTerm = std::function<void(std::int64_t term, SparseEntries& reader, Entries& entries)>;

constexpr double kDenseShare = 1.0 / 6;  // from which the register tile is quicker, for all the zeros it multiplies

// The sum of weight t t', over the terms t that stand for the rows of `source`.
void add_sparse_terms(const DataMatrix& source, Span<const double> weights, const ReadTerm& read_term,
                      MatrixView<double> out, Run& run) {
  const double term_size = mean_row_size(source);
  if (term_size > kDenseShare * static_cast<double>(out.rows())) {
    const WriteTerms<double> write_terms = [&](std::int64_t begin, std::int64_t end, MatrixView<double> to) {
      SparseEntries reader(source);
      Entries entries;
      for (std::int64_t term = begin; term < end; ++term, entries.clear()) {
        read_term(term, reader, entries);
        const double scale = std::sqrt(weight_of(weights, term));
        std::fill_n(to.row(term - begin), to.cols(), 0.0);
        for (const auto& [at, value] : entries) to(term - begin, at) = scale * value;
      }
    };
    return add_outer_products(source.rows(), write_terms, out, run);
  }
  const AddRows add_terms = [&](std::int64_t begin, std::int64_t end, double* sums) {
    SparseEntries reader(source);
    Entries entries;
    for (std::int64_t term = begin; term < end; ++term, entries.clear()) {
      read_term(term, reader, entries);
      for (auto left = entries.begin(); left != entries.end(); ++left) {
        double* row = sums + (left->first * out.stride());
        const double weight = weight_of(weights, term) * left->second;
        for (auto right = entries.begin(); right <= left; ++right) row[right->first] += weight * right->second;
      }
    }
  };
  const std::int64_t size = out.rows() * out.stride();
  sum_over_rows(source.rows(), 30 + (term_size * (term_size + 10)), 2 * static_cast<double>(size) / term_size,
                add_terms, out.data(), size, run);
}

// out -= left right' + right left'.
void subtract_cross_terms(const std::vector<double>& left, const std::vector<double>& right, MatrixView<double> out,
                          Run& run) {
  run.for_ranges(out.rows(), grain_for(out.rows()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col <= row; ++col)
        out(row, col) -= (left[row] * right[col]) + (right[row] * left[col]);
    }
  });
}

void read_stored(std::int64_t row, SparseEntries& reader, Entries& entries) {
  reader.for_each(row, [&](std::int64_t col, double value) { entries.emplace_back(col, value); });
}

}  // namespace

// With Y the data whose full columns are centred, and c the rest of the centre:
// G = Y'WY - c s' - s c' + (1'w) c c', where s = Y'w.
void add_sparse_gram(const DataMatrix& matrix, Span<const double> weights, MatrixView<double> out, Run& run) {
  const double* center = matrix.center();
  if (center == nullptr) return add_sparse_terms(matrix, weights, read_stored, out, run);
  const ColumnMoments moments = matrix.moments(weights, run);
  std::vector<std::int64_t> full;
  std::vector<double> rest(center, center + matrix.cols());
  std::vector<double> sums(matrix.cols());
  for (std::int64_t col = 0; col < matrix.cols(); ++col) {
    const double mean = moments.means[col];
    const bool is_full = mean * mean > 4 * moments.variances[col];
    if (is_full) full.push_back(col);
    if (is_full) rest[col] = 0;
    sums[col] = moments.weight * (mean - (is_full ? center[col] : center[col] / 2));
  }
  const ReadTerm read_row = [&](std::int64_t row, SparseEntries& reader, Entries& entries) {
    auto next = full.begin();
    reader.for_each(row, [&](std::int64_t col, double value) {
      for (; next != full.end() && *next < col; ++next) entries.emplace_back(*next, -center[*next]);
      const bool is_full = next != full.end() && *next == col;
      entries.emplace_back(col, is_full ? value - center[*next++] : value);
    });
    for (; next != full.end(); ++next) entries.emplace_back(*next, -center[*next]);
  };
  add_sparse_terms(matrix, weights, read_row, out, run);
  subtract_cross_terms(rest, sums, out, run);
}

// Likewise, G = YY' - 1 s' - s 1' + (c'c) 1 1', where s = Yc.
void add_sparse_row_gram(const DataMatrix& matrix, MatrixView<double> out, Run& run) {
  const DataMatrix columns = matrix.transposed(run);
  const double* center = matrix.center();
  if (center == nullptr) return add_sparse_terms(columns, {}, read_stored, out, run);
  const IndexSpan offsets = std::get<SparseView>(columns.features().view()).offsets;
  const auto is_full = [&](std::int64_t col) { return 5 * (offsets[col + 1] - offsets[col]) > 4 * matrix.rows(); };
  const ReadTerm read_column = [&](std::int64_t col, SparseEntries& reader, Entries& entries) {
    if (!is_full(col)) return read_stored(col, reader, entries);
    for (std::int64_t row = 0; row < matrix.rows(); ++row) entries.emplace_back(row, -center[col]);
    reader.for_each(col, [&](std::int64_t row, double value) { entries[row].second += value; });
  };
  add_sparse_terms(columns, {}, read_column, out, run);

  std::vector<double> rest(matrix.cols());
  for (std::int64_t col = 0; col < matrix.cols(); ++col) rest[col] = is_full(col) ? 0 : center[col];
  std::vector<double> sums(matrix.rows());
  matrix.centered({}).multiply(rest.data(), sums.data(), run);
  const double square = std::inner_product(rest.begin(), rest.end(), rest.begin(), 0.0);
  for (double& sum : sums) sum -= square / 2;
  subtract_cross_terms(std::vector<double>(matrix.rows(), 1), sums, out, run);
}

}  // namespace parlearn::detail::data
