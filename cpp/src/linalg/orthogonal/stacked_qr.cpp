// Tall, skinny QR (Demmel, Grigori, Hoemmen and Langou, 2012): each block of rows is reflected into the triangle.
#include "linalg/orthogonal/stacked_qr.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/krylov_api.hpp"
#include "linalg/orthogonal/reflection.hpp"

namespace parlearn::detail::orthogonal {
namespace {

constexpr std::int64_t kBlockRows = 128;
constexpr std::int64_t kPanel = 24;  // whole cache lines, and whole register tiles
constexpr std::int64_t kStrip = 64;
constexpr std::int64_t kMaxParts = 64;

// The reflections that clear some columns of a block.
class Panel {
 public:
  Panel(MatrixView<double> triangle, MatrixView<double> block, std::int64_t first)
      : triangle_(triangle), block_(block), first_(first), width_(std::min(kPanel, triangle.rows() - first)) {
    const std::int64_t height = block.rows();
    const std::int64_t held = end() - first;
    for (std::int64_t row = 0; row < height; ++row) {
      for (std::int64_t col = 0; col < held; ++col) tail(col)[row] = block(row, first + col);
    }
    for (std::int64_t col = 0; col < width_; ++col) {
      double* heads = triangle.row(first + col) + first;
      const double weight = weights_[col] = Reflection::onto_head(heads[col], tail(col), height).weight;
      double* products = &products_[col * kPanel];
      kernels_.double_dots({tails_.data(), kBlockRows, held, tail(col), 0, 1, height, products, 1});
      for (std::int64_t other = col + 1; other < held; ++other) {
        const double amount = weight * (heads[other] + products[other]);
        heads[other] -= amount;
        kernels_.add_multiple(tail(other), -amount, tail(col), height);
      }
    }
  }

  // The first column that apply() must see to. It starts a cache line.
  [[nodiscard]] std::int64_t end() const { return first_ + ((width_ + 7) / 8 * 8); }

  // Reflection j adds v_j u_j', where u_j = -weight_j (R_j + v_j'B + sum over i < j of (v_j . v_i) u_i).
  void apply(std::int64_t begin, std::int64_t stop) const {
    alignas(64) double amounts[kPanel * kStrip];
    for (std::int64_t col = begin; col < stop; col += kStrip) {
      const std::int64_t count = std::min(kStrip, stop - col);
      double* strip = block_.data() + col;
      multiply_(
          {tails_.data(), kBlockRows, 1, strip, block_.stride(), amounts, kStrip, width_, count, block_.rows(), false});
      for (std::int64_t at = 0; at < width_; ++at) {
        double* own = amounts + (at * kStrip);
        double* heads = triangle_.row(first_ + at) + col;
        multiply_({&products_[at * kPanel], 0, 1, amounts, kStrip, own, 0, 1, count, at, true});
        const double weight = weights_[at];
        for (std::int64_t lane = 0; lane < count; ++lane) {
          own[lane] = -weight * (own[lane] + heads[lane]);
          heads[lane] += own[lane];
        }
      }
      multiply_(
          {tails_.data(), 1, kBlockRows, amounts, kStrip, strip, block_.stride(), block_.rows(), count, width_, true});
    }
  }

  void keep(double* weights) {
    std::copy_n(weights_.begin(), width_, weights + first_);
    for (std::int64_t row = 0; row < block_.rows(); ++row) {
      for (std::int64_t col = 0; col < width_; ++col) block_(row, first_ + col) = tail(col)[row];
    }
  }

 private:
  double* tail(std::int64_t col) { return &tails_[col * kBlockRows]; }

  const kernels::DenseKernels& kernels_ = *kernels::active().dense;
  void (*multiply_)(const kernels::ProductOf<double>&) = kernels::active().krylov->doubles.multiply;
  MatrixView<double> triangle_;
  MatrixView<double> block_;
  std::int64_t first_;
  std::int64_t width_;
  alignas(64) std::array<double, kPanel * kBlockRows> tails_;
  std::array<double, kPanel * kPanel> products_;
  std::array<double, kPanel> weights_;
};

MatrixView<double> block_at(MatrixView<double> rows, std::int64_t begin) {
  return {rows.row(begin), std::min(kBlockRows, rows.rows() - begin), rows.cols(), rows.stride()};
}

}  // namespace

// Reflects blocks, either on one thread of a team or with a team of its own.
class StackedQr::Sweep {
 public:
  static constexpr int kOwnTeam = -1;
  explicit Sweep(Run& run, int thread = kOwnTeam) : run_(run), thread_(thread) {}

  [[nodiscard]] bool stopping() const {
    if (thread_ != kOwnTeam) return run_.stopping(thread_);
    run_.check_interrupt();
    return false;
  }

  // The block is 0 before column `first`.
  void add(MatrixView<double> triangle, MatrixView<double> block, std::int64_t first = 0,
           double* weights = nullptr) const {
    const std::int64_t stop = (triangle.cols() + 7) / 8 * 8;
    for (first -= first % kPanel; first < triangle.rows() && !stopping(); first += kPanel) {
      Panel panel(triangle, block, first);
      const std::int64_t begin = panel.end();
      if (thread_ != kOwnTeam || stop - begin < 4 * kStrip) {
        panel.apply(begin, stop);
      } else {
        run_.for_ranges(stop - begin, kStrip, [&](std::int64_t from, std::int64_t to, int /*thread*/) {
          panel.apply(begin + from, begin + to);
        });
      }
      if (weights != nullptr) panel.keep(weights);
    }
  }

 private:
  Run& run_;
  int thread_;
};

// An odd number of cache lines, so that a column is spread over the cache's sets.
StackedQr::StackedQr(std::int64_t size, std::int64_t n_targets)
    : size_(size), cols_(size + n_targets), stride_((((cols_ + 7) / 8) | 1) * 8) {
  require_memory(8.0 * static_cast<double>(size) * static_cast<double>(stride_), "a QR factorisation");
  values_ = Buffer<double>(size * stride_);
}

StackedQr StackedQr::of(std::int64_t n_rows, std::int64_t size, std::int64_t n_targets, const WriteRows& write,
                        Run& run) {
  // Together, the parts' triangles are at most an eighth of the rows.
  std::int64_t n_parts = 1;
  while (n_parts < kMaxParts && 2 * n_parts * std::max(8 * size, 8 * kBlockRows) <= n_rows) n_parts *= 2;
  std::vector<StackedQr> parts;
  parts.reserve(n_parts);
  for (std::int64_t part = 0; part < n_parts; ++part) parts.emplace_back(size, n_targets);

  const auto for_each = [&](std::int64_t count, const auto& task) {
    if (count >= run.threads() || count * 4 * kStrip >= size) {
      return run.for_each(count, [&](std::int64_t index, int thread) { task(index, Sweep(run, thread)); });
    }
    for (std::int64_t index = 0; index < count; ++index) task(index, Sweep(run));
  };
  for_each(n_parts, [&](std::int64_t part, const Sweep& sweep) {
    StackedQr& own = parts[part];
    Buffer<double> scratch(kBlockRows * own.stride_);
    const std::int64_t end = n_rows * (part + 1) / n_parts;
    for (std::int64_t begin = n_rows * part / n_parts; begin < end && !sweep.stopping(); begin += kBlockRows) {
      const MatrixView<double> block(scratch.data(), std::min(kBlockRows, end - begin), own.cols_, own.stride_);
      std::fill_n(scratch.data(), block.rows() * own.stride_, 0.0);
      write(begin, begin + block.rows(), block);
      sweep.add(own.rows(), block);
    }
  });
  for (std::int64_t half = n_parts / 2; half > 0; half /= 2) {
    for_each(half, [&](std::int64_t part, const Sweep& sweep) { parts[part].add_triangle(parts[half + part], sweep); });
  }
  return std::move(parts[0]);
}

void StackedQr::add_triangle(StackedQr& other, const Sweep& sweep) {
  for (std::int64_t begin = 0; begin < size_ && !sweep.stopping(); begin += kBlockRows) {
    sweep.add(rows(), block_at(other.rows(), begin), begin);
  }
}

void StackedQr::add_diagonal(double value, Run& run) {
  StackedQr diagonal(size_, n_targets());
  for (std::int64_t row = 0; row < size_; ++row) diagonal.rows()(row, row) = value;
  add_triangle(diagonal, Sweep(run));
}

Buffer<double> StackedQr::add_keeping_q(MatrixView<double> added, Run& run) {
  Buffer<double> weights((added.rows() + kBlockRows - 1) / kBlockRows * size_);
  const Sweep sweep(run);
  for (std::int64_t begin = 0; begin < added.rows() && !sweep.stopping(); begin += kBlockRows) {
    sweep.add(rows(), block_at(added, begin), 0, weights.data() + (begin / kBlockRows * size_));
  }
  return weights;
}

void StackedQr::multiply_by_q(MatrixView<const double> added, const Buffer<double>& weights, double* vector,
                              double* out) {
  std::fill_n(out, added.rows(), 0.0);
  std::array<double, kBlockRows> tail{};
  for (std::int64_t begin = (added.rows() - 1) / kBlockRows * kBlockRows; begin >= 0; begin -= kBlockRows) {
    const std::int64_t height = std::min(kBlockRows, added.rows() - begin);
    for (std::int64_t col = added.cols() - 1; col >= 0; --col) {
      for (std::int64_t row = 0; row < height; ++row) tail[row] = added(begin + row, col);
      Reflection{weights[(begin / kBlockRows * added.cols()) + col], tail.data(), height}.apply(vector[col],
                                                                                                out + begin);
    }
  }
}

}  // namespace parlearn::detail::orthogonal
