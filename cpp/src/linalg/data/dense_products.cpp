// Dense data times a block, in strips of rows that are converted and centred while they are in the cache.
#include <algorithm>
#include <numeric>
#include <optional>

#include "linalg/data/access.hpp"

namespace parlearn::detail::data {
namespace {

constexpr std::int64_t kMaxChunkCols = 512;
constexpr std::int64_t kMaxOnePassCols = 4096;
constexpr std::int64_t kOnePassRows = 48;
constexpr std::int64_t kLongestUnpackedRow = 64;  // a strip of such rows fits the first-level cache as it is
constexpr std::int64_t kTargetTasks = 64;
constexpr std::int64_t kLongestRealSum = 768;  // rows, after which a sum moves on to double

// Roughly, in cycles for each stored value and at least the time to read it.
std::int64_t pass_cycles(const DataMatrix& matrix, std::int64_t block_cols) {
  return matrix.rows() * (matrix.cols() + 8) * (1 + (block_cols / 16));
}

// Each part has sums of its own. Together they stay small beside the data, or else beside the rows' scores.
std::int64_t row_parts(const DataMatrix& matrix, std::int64_t block_cols) {
  const std::int64_t least_rows = std::min(32 * block_cols, 4 * std::max(matrix.cols(), kStripRows));
  const std::int64_t worthwhile = std::min(matrix.rows() / least_rows, pass_cycles(matrix, block_cols) >> 17);
  return std::clamp<std::int64_t>(worthwhile, 1, kTargetTasks);
}

// One thread's strip of the data, and its products.
template <class Real>
class Strip {
 public:
  Strip(const DataMatrix& matrix, std::int64_t most_rows, std::int64_t most_cols, std::int64_t block_cols)
      : matrix_(matrix),
        most_rows_(std::min(most_rows, matrix.rows())),
        most_cols_(most_cols),
        width_(working_width<Real>(block_cols)),
        scores_(most_rows_ * width_) {}

  /// A product that reads down the columns should pack, since only a walk along rows is prefetched.
  void read(std::int64_t begin, std::int64_t end, std::int64_t first, std::int64_t count, bool packs) {
    data_ = dense_rows(matrix_, begin, end, first, count);
    if (width_ == 1) return;
    const auto* own = std::get_if<MatrixView<const Real>>(&matrix_.features().view());
    if (!packs && own != nullptr && data_.center == nullptr && data_.rows.numbers == nullptr) {
      values_ = {own->row(begin) + first, end - begin, count, own->stride()};
      return;
    }
    // An odd number of cache lines keeps a column from falling into a few cache sets.
    constexpr std::int64_t kLine = kernels::kLineValues<Real>;
    if (packed_.data() == nullptr) packed_ = DenseMatrix<Real>(most_rows_, (ceil_div(most_cols_, kLine) | 1) * kLine);
    block_kernels<Real>().pack(data_, nullptr, packed_.data(), packed_.stride());
    values_ = {packed_.data(), end - begin, count, packed_.stride()};
  }

  /// scores = strip in, or scores += that for a block.
  void score(const Real* in, std::int64_t in_stride, bool adds) {
    if constexpr (std::is_same_v<Real, double>) {
      if (width_ == 1) return kernels::active().data->dense_dots(data_, in, scores_.data());
    }
    dense_kernels<Real>().multiply({values_.data(), values_.stride(), 1, in, in_stride, scores_.data(), width_,
                                    values_.rows(), width_, values_.cols(), adds});
  }

  /// sums += strip' in.
  void accumulate(const Real* in, std::int64_t in_stride, Real* sums) const {
    if constexpr (std::is_same_v<Real, double>) {
      if (width_ == 1) return kernels::active().data->add_dense_rows(data_, in, sums);
    }
    dense_kernels<Real>().multiply({values_.data(), 1, values_.stride(), in, in_stride, sums, width_, values_.cols(),
                                    width_, values_.rows(), true});
  }

  MatrixView<Real> scores(std::int64_t cols) {
    return {scores_.data(), data_.rows.end - data_.rows.begin, cols, width_};
  }

 private:
  const DataMatrix& matrix_;
  std::int64_t most_rows_;
  std::int64_t most_cols_;
  std::int64_t width_;
  kernels::DenseData data_{};
  MatrixView<const Real> values_;
  DenseMatrix<Real> packed_;
  Buffer<Real> scores_;
};

std::int64_t even_chunk(std::int64_t cols, std::int64_t widest) { return ceil_div(cols, ceil_div(cols, widest)); }

}  // namespace

bool suits_one_pass(const DataMatrix& matrix, std::int64_t block_cols) {
  const bool is_small = pass_cycles(matrix, block_cols) < (1 << 20);
  return matrix.cols() <= kMaxOnePassCols && (is_small || row_parts(matrix, block_cols) >= kTargetTasks / 4);
}

template <class Real>
void multiply_dense(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run) {
  const std::int64_t cols = matrix.cols();
  const std::int64_t chunk = working_width<Real>(in.cols()) == 1 ? cols : even_chunk(cols, kMaxChunkCols);
  const std::int64_t tasks = std::max<std::int64_t>(1, pass_cycles(matrix, in.cols()) >> 18);
  const std::int64_t grain = 24 * std::max(ceil_div(matrix.rows(), 24 * tasks),
                                           std::clamp<std::int64_t>(matrix.rows() / 24 / kTargetTasks, 1, 4));
  std::vector<std::optional<Strip<Real>>> strips(run.threads());
  run.for_ranges(matrix.rows(), grain, [&](std::int64_t begin, std::int64_t last, int thread) {
    Strip<Real>& strip =
        strips[thread] ? *strips[thread] : strips[thread].emplace(matrix, kStripRows, chunk, in.cols());
    for (; begin < last; begin += kStripRows) {
      const std::int64_t end = std::min(last, begin + kStripRows);
      for (std::int64_t first = 0; first < cols; first += chunk) {
        if (first > kMaxOnePassCols && run.stopping(thread)) return;
        strip.read(begin, end, first, std::min(chunk, cols - first), false);
        strip.score(in.row(first), in.stride(), first > 0);
      }
      copy_matrix(strip.scores(out.cols()), rows_of(out, begin, end));
    }
  });
}

template <class Real>
double accumulate_dense(const DataMatrix& matrix, MatrixView<const Real> in, const ScoreStep<Real>& step,
                        MatrixView<Real> out, Run& run) {
  const std::int64_t cols = matrix.cols();
  const std::int64_t width = working_width<Real>(in.cols());
  const std::int64_t n_parts = row_parts(matrix, in.cols());
  // Where the rows make few parts, narrower chunks of columns make up the tasks.
  const std::int64_t n_tasks = std::clamp<std::int64_t>(pass_cycles(matrix, in.cols()) >> 17, 1, kTargetTasks);
  const std::int64_t widest = std::clamp<std::int64_t>(cols * n_parts / n_tasks, width == 1 ? 512 : 96,
                                                       width == 1 ? kMaxOnePassCols : kMaxChunkCols);
  const std::int64_t chunk = step ? cols : even_chunk(cols, widest);
  const std::int64_t n_chunks = ceil_div(cols, chunk);
  // A strip of short rows is longer, so that it still repays its calls.
  const std::int64_t usual_rows = kStripRows * std::clamp<std::int64_t>(64 / (cols + width), 1, 4);
  const std::int64_t strip_rows = step && cols > kMaxChunkCols ? kOnePassRows : usual_rows;
  const std::int64_t part_size = padded_cols<double>(cols * in.cols());
  Buffer<double> sums(n_parts * part_size);

  std::vector<std::optional<Strip<Real>>> strips(run.threads());
  const double scalar = run.sum(n_parts * n_chunks, [&](std::int64_t task, int thread) {
    Strip<Real>& strip =
        strips[thread] ? *strips[thread] : strips[thread].emplace(matrix, strip_rows, chunk, in.cols());
    const std::int64_t part = task / n_chunks;
    const std::int64_t first = task % n_chunks * chunk;
    const std::int64_t count = std::min(chunk, cols - first);
    const std::int64_t last = matrix.rows() * (part + 1) / n_parts;
    Buffer<Real> term(count * width);
    double own = 0;
    for (std::int64_t begin = matrix.rows() * part / n_parts; begin < last && !run.stopping(thread);) {
      for (const std::int64_t stop = std::min(last, begin + kLongestRealSum); begin < stop;) {
        const std::int64_t end = std::min(stop, begin + strip_rows);
        strip.read(begin, end, first, count, !step && cols > kLongestUnpackedRow);
        if (step) {
          strip.score(in.data(), in.stride(), false);
          own += step(begin, end, strip.scores(in.cols()), thread);
          strip.accumulate(strip.scores(width).data(), width, term.data());
        } else {
          strip.accumulate(in.row(begin), in.stride(), term.data());
        }
        begin = end;
      }
      for (std::int64_t row = 0; row < count; ++row) {
        double* to = sums.data() + (part * part_size) + ((first + row) * in.cols());
        std::transform(to, to + in.cols(), term.data() + (row * width), to, std::plus<>());
      }
      std::fill(term.begin(), term.end(), Real{0});
    }
    return own;
  });
  run.for_ranges(cols, grain_for(n_parts * in.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const MatrixView<double> total(sums.data() + (begin * in.cols()), end - begin, in.cols());
    for (std::int64_t part = 1; part < n_parts; ++part) {
      std::transform(total.data(), total.row(total.rows()), total.data() + (part * part_size), total.data(),
                     std::plus<>());
    }
    copy_matrix(total, rows_of(out, begin, end));
  });
  return scalar;
}

template void multiply_dense(const DataMatrix&, MatrixView<const float>, MatrixView<float>, Run&);
template void multiply_dense(const DataMatrix&, MatrixView<const double>, MatrixView<double>, Run&);
template double accumulate_dense(const DataMatrix&, MatrixView<const float>, const ScoreStep<float>&, MatrixView<float>,
                                 Run&);
template double accumulate_dense(const DataMatrix&, MatrixView<const double>, const ScoreStep<double>&,
                                 MatrixView<double>, Run&);

}  // namespace parlearn::detail::data
