#pragma once
// The lower triangles of Gram matrices. Each adds to a zeroed `out`, and may leave anything above the diagonal.
#include <cstdint>
#include <functional>

#include "linalg/data_matrix.hpp"

namespace parlearn::detail::data {

/// Writes terms [begin, end) of a sum of outer products, as the rows of `to`.
template <class Real>
using WriteTerms = std::function<void(std::int64_t begin, std::int64_t end, MatrixView<Real> to)>;

/// Terms have out.rows() values. If `out` has fewer columns, it takes only those first columns of the sum.
template <class Real>
void add_outer_products(std::int64_t n_terms, const WriteTerms<Real>& write_terms, MatrixView<double> out, Run& run);

void add_sparse_gram(const DataMatrix& matrix, Span<const double> weights, MatrixView<double> out, Run& run);
void add_sparse_row_gram(const DataMatrix& matrix, MatrixView<double> out, Run& run);

}  // namespace parlearn::detail::data
