// Gram matrices of dense data, from panels that are packed once and multiplied on a register tile.
#include "linalg/data/gram.hpp"

#include <algorithm>
#include <utility>

#include "core/partial_sums.hpp"
#include "linalg/data/access.hpp"

namespace parlearn::detail {
namespace data {
namespace {

using kernels::kGramDepth;
using kernels::kGramGroup;

constexpr std::int64_t kPieceTerms = 32;
constexpr std::int64_t kMaxPrivateGramCols = 384;  // up to here, a part's panels and sums fit one core's cache
constexpr std::int64_t kSlabLayers = 4;

// Packs terms into a layer: kGramDepth of them, as panels.
template <class Real>
class LayerPacker {
 public:
  LayerPacker(const WriteTerms<Real>& write_terms, std::int64_t size)
      : write_terms_(write_terms), size_(size), piece_(kPieceTerms, size) {}

  /// Up to kPieceTerms terms, which lie in one layer. The panels that only pad a group are left as they are, at 0.
  void pack(std::int64_t begin, std::int64_t end, Real* layer) const {
    write_terms_(begin, end, {piece_.data(), end - begin, size_, piece_.stride()});
    block_kernels<Real>().fill_panels(piece_.data(), end - begin, piece_.stride(), layer, begin % kGramDepth);
  }

 private:
  const WriteTerms<Real>& write_terms_;
  std::int64_t size_;
  DenseMatrix<Real> piece_;
};

// A small matrix: each part of the terms has a sum of its own.
template <class Real>
void add_by_parts(std::int64_t n_terms, const WriteTerms<Real>& write_terms, MatrixView<double> out, Run& run) {
  const std::int64_t size = out.rows();
  const auto layer_cost = static_cast<double>(kGramDepth * 2 * (size + 16));  // understated, for fewer parts
  const PartialSums parts(size * out.stride(), ceil_div(n_terms, kGramDepth),
                          [&](std::int64_t /*layer*/) { return layer_cost; });
  const auto add_part = [&](std::int64_t first, std::int64_t last, double* sums, int thread) {
    const LayerPacker<Real> packer(write_terms, size);
    Buffer<Real> layer(ceil_div(size, kGramGroup) * kGramGroup * kGramDepth);
    for (std::int64_t at = first; at < last && !run.stopping(thread); ++at) {
      const std::int64_t end = std::min(n_terms, (at + 1) * kGramDepth);
      for (std::int64_t begin = at * kGramDepth; begin < end; begin += kPieceTerms) {
        packer.pack(begin, std::min(end, begin + kPieceTerms), layer.data());
      }
      block_kernels<Real>().add_gram_tile(
          {layer.data(), end - (at * kGramDepth), 0, size, 0, out.cols(), sums, out.stride()});
    }
    return 0.0;
  };
  parts.add_up(add_part, out.data(), run);
}

// A large matrix: the threads pack a slab of layers together, and then share out the tiles of the one sum.
template <class Real>
void add_by_tiles(std::int64_t n_terms, const WriteTerms<Real>& write_terms, MatrixView<double> out, Run& run) {
  const std::int64_t size = out.rows();
  const std::int64_t side = kGramGroup * (size > std::int64_t{192} * run.threads() ? 4 : 2);
  std::vector<std::pair<std::int64_t, std::int64_t>> corners;
  for (std::int64_t below = ceil_div(size, side) - 1; below >= 0; --below) {  // the half tiles come last
    for (std::int64_t first = 0; first + (below * side) < size && first < out.cols(); first += side) {
      corners.emplace_back(first + (below * side), first);
    }
  }
  const std::int64_t layer_size = ceil_div(size, kGramGroup) * kGramGroup * kGramDepth;
  Buffer<Real> slab(std::min(kSlabLayers, ceil_div(n_terms, kGramDepth)) * layer_size);
  std::vector<std::unique_ptr<LayerPacker<Real>>> packers(run.threads());
  for (std::int64_t start = 0; start < n_terms; start += kSlabLayers * kGramDepth) {
    const std::int64_t count = std::min(kSlabLayers * kGramDepth, n_terms - start);
    run.for_ranges(count, kPieceTerms, [&](std::int64_t begin, std::int64_t end, int thread) {
      if (!packers[thread]) packers[thread] = std::make_unique<LayerPacker<Real>>(write_terms, size);
      packers[thread]->pack(start + begin, start + end, slab.data() + (begin / kGramDepth * layer_size));
    });
    run.for_each(static_cast<std::int64_t>(corners.size()), [&](std::int64_t tile, int /*thread*/) {
      const auto [top, first] = corners[tile];
      for (std::int64_t begin = 0; begin < count; begin += kGramDepth) {
        block_kernels<Real>().add_gram_tile({slab.data() + (begin / kGramDepth * layer_size),
                                             std::min(kGramDepth, count - begin), top, std::min(size, top + side),
                                             first, std::min(out.cols(), first + side), out.data(), out.stride()});
      }
    });
  }
}

template <class Real>
void add_dense_gram(const DataMatrix& matrix, Span<const double> weights, MatrixView<double> out, Run& run) {
  const WriteTerms<Real> write_rows = [&](std::int64_t begin, std::int64_t end, MatrixView<Real> to) {
    block_kernels<Real>().pack(dense_rows(matrix, begin, end, 0, matrix.cols()),
                               weights.empty() ? nullptr : weights.data() + begin, to.data(), to.stride());
  };
  add_outer_products(matrix.rows(), write_rows, out, run);
}

template <class Real>
void add_dense_row_gram(const DataMatrix& matrix, MatrixView<double> out, Run& run) {
  const WriteTerms<Real> write_columns = [&](std::int64_t first, std::int64_t last, MatrixView<Real> to) {
    constexpr std::int64_t kRows = 16;
    Real square[kRows][kPieceTerms];
    for (std::int64_t begin = 0; begin < matrix.rows(); begin += kRows) {
      const std::int64_t end = std::min(matrix.rows(), begin + kRows);
      block_kernels<Real>().pack(dense_rows(matrix, begin, end, first, last - first), nullptr, square[0], kPieceTerms);
      for (std::int64_t col = 0; col < last - first; ++col) {
        for (std::int64_t row = begin; row < end; ++row) to(col, row) = square[row - begin][col];
      }
    }
  };
  add_outer_products(matrix.cols(), write_columns, out, run);
}

DenseMatrix<double> zeroed_gram(std::int64_t size) {
  require_memory(static_cast<double>(size) * static_cast<double>(size) * sizeof(double), "the Gram matrix");
  return {size, size};
}

void mirror_lower_triangle(MatrixView<double> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  run.for_ranges(size, size > 256 ? 32 : 256, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t col = begin; col < size; ++col) {
      for (std::int64_t row = begin; row < std::min(end, col); ++row) matrix(row, col) = matrix(col, row);
    }
  });
}

}  // namespace

template <class Real>
void add_outer_products(std::int64_t n_terms, const WriteTerms<Real>& write_terms, MatrixView<double> out, Run& run) {
  const bool has_few_parts = out.rows() > 2 * kGramGroup && n_terms < 128 * out.rows();
  if (out.rows() > kMaxPrivateGramCols || has_few_parts) return add_by_tiles(n_terms, write_terms, out, run);
  add_by_parts(n_terms, write_terms, out, run);
}

template void add_outer_products(std::int64_t, const WriteTerms<float>&, MatrixView<double>, Run&);
template void add_outer_products(std::int64_t, const WriteTerms<double>&, MatrixView<double>, Run&);

}  // namespace data

DenseMatrix<double> DataMatrix::gram(Span<const double> weights, GramPrecision precision, Run& run) const {
  DenseMatrix<double> result = data::zeroed_gram(cols());
  if (rows() == 0) return result;
  if (is_sparse()) {
    data::add_sparse_gram(*this, weights, result, run);
  } else if (precision == GramPrecision::kFloat) {
    data::add_dense_gram<float>(*this, weights, result, run);
  } else {
    data::add_dense_gram<double>(*this, weights, result, run);
  }
  data::mirror_lower_triangle(result, run);
  return result;
}

DenseMatrix<double> DataMatrix::row_gram(GramPrecision precision, Run& run) const {
  DenseMatrix<double> result = data::zeroed_gram(rows());
  if (rows() == 0) return result;
  if (is_sparse()) {
    data::add_sparse_row_gram(*this, result, run);
  } else if (precision == GramPrecision::kFloat) {
    data::add_dense_row_gram<float>(*this, result, run);
  } else {
    data::add_dense_row_gram<double>(*this, result, run);
  }
  data::mirror_lower_triangle(result, run);
  return result;
}

}  // namespace parlearn::detail
