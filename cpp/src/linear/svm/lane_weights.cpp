#include "linear/svm/lane_weights.hpp"

#include <utility>

#include "core/feature_rows.hpp"
#include "kernels/coordinate_api.hpp"
#include "kernels/dispatch.hpp"
#include "support/prefetch.hpp"

namespace parlearn::detail::svm {
namespace {

// Calls use(the row's values, the kernels for their type).
template <class Use>
void with_dense_row(const FeatureMatrix& features, std::int64_t row, const Use& use) {
  const kernels::CoordinateKernels& kernels = *kernels::active().coordinate;
  if (const auto* floats = std::get_if<MatrixView<const float>>(&features.view())) {
    return use(floats->row(row), kernels.floats);
  }
  use(std::get<MatrixView<const double>>(features.view()).row(row), kernels.doubles);
}

using Slots = std::vector<std::pair<std::int64_t, double>>;

// Repeated columns add up. A hash table finds them far sooner than a sort, and text features come unsorted.
double square_of_row(const SparseView& sparse, std::int64_t row, Slots& slots) {
  const std::int64_t begin = sparse.offsets[row];
  const std::int64_t end = sparse.offsets[row + 1];
  std::uint64_t size = 1;
  while (size < 3 * static_cast<std::uint64_t>(end - begin)) size *= 2;
  slots.assign(size, {-1, 0});
  double square = 0;
  for (std::int64_t at = begin; at < end; ++at) {
    const std::int64_t col = sparse.indices[at];
    std::uint64_t place = (static_cast<std::uint64_t>(col) * 0x9E3779B97F4A7C15 >> 31U) & (size - 1);
    while (slots[place].first >= 0 && slots[place].first != col) place = (place + 1) & (size - 1);
    const double before = slots[place].second;
    slots[place] = {col, before + sparse.values[at]};
    square += sparse.values[at] * (before + slots[place].second);
  }
  return std::max(0.0, square);
}

}  // namespace

std::int64_t max_lanes(const DataMatrix& rows) { return rows.is_sparse() ? kernels::kMaxDualLanes : 1; }

LaneWeights::LaneWeights(const FeatureMatrix& features, std::int64_t n_lanes)
    : features_(features), sparse_(std::get_if<SparseView>(&features.view())), lanes_(kernels::active().dual->widths) {
  while (lanes_->width < n_lanes) ++lanes_;
  values_ = Buffer<double>(features.cols() * lanes_->width);
}

std::int64_t LaneWeights::row_size(std::int64_t row) const {
  return sparse_ != nullptr ? sparse_->offsets[row + 1] - sparse_->offsets[row] : features_.cols();
}

kernels::DualRow LaneWeights::sparse_row(std::int64_t row) const {
  const auto from = [&](const auto* all) { return all != nullptr ? all + sparse_->offsets[row] : nullptr; };
  return {from(sparse_->indices.int32s()), from(sparse_->indices.int64s()), from(sparse_->values.floats()),
          from(sparse_->values.doubles()), row_size(row)};
}

void LaneWeights::prefetch(std::int64_t row) const {
  const auto start = [](const void* array) {
    constexpr std::int64_t kBytesAhead = 512;
    if (array != nullptr) prefetch_bytes(array, kBytesAhead);
  };
  if (sparse_ == nullptr) {
    return with_dense_row(features_, row, [&](const auto* values, const auto& /*kernels*/) { start(values); });
  }
  const kernels::DualRow entries = sparse_row(row);
  start(entries.narrow_indices);
  start(entries.wide_indices);
  start(entries.floats);
  start(entries.doubles);
}

void LaneWeights::score(std::int64_t row, LaneValues& scores) const {
  if (sparse_ != nullptr) return lanes_->dot(sparse_row(row), values_.data(), scores.data());
  with_dense_row(features_, row, [&](const auto* values, const auto& kernels) {
    scores[0] = kernels.dot(values, 0, values_.data(), features_.cols());
  });
}

void LaneWeights::add(std::int64_t row, const LaneValues& scales) {
  if (sparse_ != nullptr) return lanes_->add(sparse_row(row), scales.data(), values_.data());
  with_dense_row(features_, row, [&](const auto* values, const auto& kernels) {
    kernels.add(values, 0, scales[0], nullptr, values_.data(), features_.cols());
  });
}

Vector row_squares(const FeatureMatrix& features, Run& run) {
  Vector squares(features.rows());
  const auto* sparse = std::get_if<SparseView>(&features.view());
  run.for_ranges(features.rows(), feature_grain(features, 4),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   RowReader reader(features);
                   Slots slots;
                   for (std::int64_t row = begin; row < end; ++row) {
                     double square = sparse != nullptr ? square_of_row(*sparse, row, slots) : 0;
                     if (sparse == nullptr)
                       reader.for_each(row, [&](std::int64_t /*col*/, double value) { square += value * value; });
                     squares[row] = square;
                   }
                 });
  return squares;
}

}  // namespace parlearn::detail::svm
