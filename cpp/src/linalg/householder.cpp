// A step is A -= v w' + w v', where w = A v - (v'A v / 2) v. A panel's steps reach the matrix together, as one
// product; until then they correct what is read from it. Only the upper triangle is kept, in whole squares of 8.
#include "linalg/householder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/data_api.hpp"

namespace parlearn::detail {
namespace {

using kernels::kEigenLine;

constexpr std::int64_t kPanelSteps = 32;
constexpr std::int64_t kMaxParts = 32;

double inner(const double* left, const double* right, std::int64_t size) {
  double total = 0;
  kernels::active().data->dense_dots({nullptr, left, 0, size, nullptr, {nullptr, 0, 1}}, right, &total);
  return total;
}

}  // namespace

struct HouseholderReduction::Panel {
  // The extra cache line keeps a column from falling into one cache set.
  explicit Panel(std::int64_t width)
      : pairs(2 * kPanelSteps, width + kEigenLine),
        negated_pairs(2 * kPanelSteps, width + kEigenLine),
        parts(std::min(kMaxParts, 1 + (width / 64)), width) {}

  [[nodiscard]] kernels::DenseData rows(MatrixView<double> of, std::int64_t first) const {
    return {nullptr, of.data() + first, of.stride(), parts.cols() - first, nullptr, {nullptr, 0, 2 * n_steps}};
  }

  DenseMatrix<double> pairs;          // v and w, for each step
  DenseMatrix<double> negated_pairs;  // -w and -v
  DenseMatrix<double> parts;          // of a product
  std::int64_t n_steps = 0;
};

HouseholderReduction::HouseholderReduction(DenseMatrix<double> matrix, std::int64_t size, Run& run)
    : size_(size),
      matrix_(std::move(matrix)),
      overlaps_(size, kPanelSteps),
      reduced_{std::vector<double>(size), std::vector<double>(size)} {
  Panel panel(matrix_.rows());
  for (std::int64_t step = 0; step < size; ++step) {
    run.check_interrupt();
    reflect(step, panel, run);
    if (++panel.n_steps < kPanelSteps) continue;
    update_trailing(step + 1, panel, run);
    panel.n_steps = 0;
  }
}

void HouseholderReduction::reflect(std::int64_t step, Panel& panel, Run& run) {
  const kernels::DataKernels& table = *kernels::active().data;
  const std::int64_t width = matrix_.rows();
  const std::int64_t start = step - panel.n_steps;
  const std::int64_t first = step + 1;
  double* reflector = matrix_.row(step);
  std::array<double, 2 * kPanelSteps> weights{};
  for (std::int64_t at = 0; at < 2 * panel.n_steps; ++at) weights[at] = panel.negated_pairs(at, step);
  table.add_dense_rows(panel.rows(panel.pairs, start), weights.data(), reflector + start);
  reduced_.diagonal[step] = reflector[step];
  std::fill(reflector + start, reflector + first, 0.0);

  const double square = inner(reflector + start, reflector + start, width - start);
  double scale = 0;
  if (square >= 1e-200) {
    const double length = std::copysign(std::sqrt(square), reflector[first]);
    reduced_.subdiagonal[step] = -length;
    reflector[first] += length;
    scale = 1 / std::sqrt(length * reflector[first]);
  }
  for (std::int64_t col = first; col < width; ++col) reflector[col] *= scale;

  double* image = panel.pairs.row((2 * panel.n_steps) + 1);
  multiply_trailing(first / kEigenLine * kEigenLine, reflector, image, panel, run);
  table.dense_dots(panel.rows(panel.negated_pairs, start), reflector + start, weights.data());
  table.add_dense_rows(panel.rows(panel.pairs, start), weights.data(), image + start);
  for (std::int64_t earlier = 0; earlier < panel.n_steps; ++earlier) {
    overlaps_(step, earlier) = -weights[(2 * earlier) + 1];
  }
  std::fill(image + start, image + first, 0.0);
  const double half = inner(reflector + start, image + start, width - start) / 2;
  for (std::int64_t col = first; col < width; ++col) image[col] -= half * reflector[col];
  std::copy(reflector + start, reflector + width, panel.pairs.row(2 * panel.n_steps) + start);
  std::transform(image + start, image + width, panel.negated_pairs.row(2 * panel.n_steps) + start, std::negate<>());
  std::transform(reflector + start, reflector + width, panel.negated_pairs.row((2 * panel.n_steps) + 1) + start,
                 std::negate<>());
}

// Bands go to parts, and parts to threads, round-robin, so that a band stays in one core's cache between steps.
void HouseholderReduction::multiply_trailing(std::int64_t from, const double* in, double* out, Panel& panel,
                                             Run& run) const {
  const std::int64_t width = matrix_.rows();
  std::int64_t n_parts = 1;
  while (n_parts < kMaxParts && width - from >= 256 * n_parts) n_parts *= 2;
  run.team(n_parts, [&](int thread, int team_size) {
    for (std::int64_t part = thread; part < n_parts; part += team_size) {
      double* sums = panel.parts.row(part);
      std::fill(sums + from, sums + width, 0.0);
      for (std::int64_t top = part * kEigenLine; top < width; top += n_parts * kEigenLine) {
        if (top >= from)
          kernels::active().data->eigen.add_band({matrix_.data(), matrix_.stride(), width, top}, in, sums);
      }
    }
  });
  std::copy(panel.parts.row(0) + from, panel.parts.row(0) + width, out + from);
  for (std::int64_t part = 1; part < n_parts; ++part) {
    std::transform(out + from, out + width, panel.parts.row(part) + from, out + from, std::plus<>());
  }
}

void HouseholderReduction::update_trailing(std::int64_t from, const Panel& panel, Run& run) const {
  const std::int64_t width = matrix_.rows();
  run.for_ranges(width - from, width - from > 192 ? 48 : 192, [&](std::int64_t begin, std::int64_t end, int) {
    const std::int64_t top = from + begin;
    dense_kernels<double>().multiply({panel.negated_pairs.data() + top, 1, panel.negated_pairs.stride(),
                                      panel.pairs.data() + top, panel.pairs.stride(), &matrix_(top, top),
                                      matrix_.stride(), end - begin, width - top, 2 * kPanelSteps, true});
  });
}

// A panel's reflections take strip -= V'Y, where row j of Y is v_j'strip as the later reflections leave the strip.
void HouseholderReduction::apply(MatrixView<double> strip, Run& run, int thread) const {
  const DenseMatrix<double> weights(kPanelSteps, strip.cols());
  for (std::int64_t start = (size_ - 1) / kPanelSteps * kPanelSteps; start >= 0 && !run.stopping(thread);
       start -= kPanelSteps) {
    const std::int64_t count = std::min(kPanelSteps, size_ - start);
    const MatrixView<double> reflectors(&matrix_(start, start), count, size_ - start, matrix_.stride());
    const MatrixView<double> rest = rows_of(strip, start, size_);
    constexpr std::int64_t kDepth = 96;
    for (std::int64_t at = 0; at < rest.rows(); at += kDepth) {
      const std::int64_t depth = std::min(kDepth, rest.rows() - at);
      multiply<double, double>(columns_of(reflectors, at, depth), rows_of(rest, at, at + depth), weights, at > 0);
    }
    for (std::int64_t later = count - 1; later >= 0; --later) {
      double* own = weights.row(later);
      std::transform(own, own + strip.cols(), own, std::negate<>());
      for (std::int64_t earlier = 0; earlier < later; ++earlier) {
        const double overlap = overlaps_(start + later, earlier);
        for (std::int64_t col = 0; col < strip.cols(); ++col) weights(earlier, col) += overlap * own[col];
      }
    }
    dense_kernels<double>().multiply({reflectors.data(), 1, reflectors.stride(), weights.data(), weights.stride(),
                                      rest.data(), rest.stride(), rest.rows(), padded_cols<double>(strip.cols()), count,
                                      true});
  }
}

}  // namespace parlearn::detail
