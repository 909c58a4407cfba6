#include "linear/dso/blocks.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "ranks/ranks.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/ring.hpp"
#include "support/random.hpp"

namespace parlearn::detail::dso {
namespace {

// The dual variable ascends, and the weight descends. An entry sees on average half of its row's change in an epoch,
// so the weight counts that twice: this extrapolation damps the oscillation of a saddle-point method.
inline void update(BoundedUpdateRule& dual, UpdateRule& weight, double x) {
  const UpdateRule row = dual.rule;
  const double moved = (row.decay * row.change) + (row.drift + (row.coupling * x * weight.change));
  const double change = std::min(std::max(moved, dual.lowest), dual.highest);
  dual.rule.change = change;
  weight.change = (weight.decay * weight.change) + (weight.drift + (weight.coupling * x * (row.change + change)));
}

}  // namespace

Blocks::Blocks(const FeatureMatrix& features, double constant, std::uint64_t seed, Run& run)
    : features_(features),
      constant_(constant),
      seed_(seed),
      run_(run),
      is_sparse_(std::holds_alternative<SparseView>(features.view())),
      columns_(run) {
  const std::int64_t rows = features.rows();
  const std::int64_t cols = features.cols();
  const std::int64_t copied = is_sparse_ && rows > 0 ? stored_before(features, rows) : 0;
  // The solver's vectors are counted here too.
  require_memory((PackedGrid::kEntryBytes * static_cast<double>(copied)) + (160 * static_cast<double>(rows + cols)),
                 "DSO");
  count_entries();
  const std::int64_t entries = std::accumulate(row_sizes_.begin(), row_sizes_.end(), std::int64_t{0});
  shape_ =
      run.ranks().is_single() ? choose_grid_shape(rows, cols, entries) : shape_for_dsgd_ring(rows, cols, entries, run);
  std::vector<std::int32_t> bands = column_bands();
  if (is_sparse_) {
    grid_.emplace(features, row_sizes_, bands, shape_, seed, run);
  } else {
    dense_rows_ = Random(seed, Stream::kBands).permutation(static_cast<std::int32_t>(rows));
  }
  duals_ = Buffer<BoundedUpdateRule>(rows);
  weights_ = Buffer<UpdateRule>(cols + 1);
  bands.push_back(constant > 0 ? shape_.col_bands : -1);
  columns_.assign_bands(bands, shape_.col_bands + (constant > 0 ? 1 : 0));
  columns_.start({{&weights_[0].change, sizeof(UpdateRule), sizeof(double)}});
}

void Blocks::count_entries() {
  const std::int64_t rows = features_.rows();
  const std::int64_t cols = features_.cols();
  row_sizes_.assign(rows, is_sparse_ ? 0 : static_cast<std::int32_t>(cols));
  col_sizes_.assign(cols + 1, rows);
  if (is_sparse_) {
    const auto cost_of = [&](std::int64_t row) {
      return 5.0 * static_cast<double>(1 + stored_before(features_, row + 1) - stored_before(features_, row));
    };
    const auto count = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
      RowReader reader(features_);
      StopPoll poll(run_, thread);
      for (std::int64_t row = begin; row < end; ++row) {
        reader.for_each(row, [&](std::int64_t col, double /*value*/) {
          ++sums[col];
          ++row_sizes_[row];
        });
        if (poll.after(1 + row_sizes_[row])) break;
      }
      return 0.0;
    };
    std::vector<double> counts(cols);
    if (rows > 0) PartialSums(cols, rows, cost_of).add_up(count, counts.data(), run_);
    std::copy(counts.begin(), counts.end(), col_sizes_.begin());
  }
  run_.ranks().sum(col_sizes_.data(), cols + 1);
}

std::vector<std::int32_t> Blocks::column_bands() const {
  constexpr std::int64_t kLargest = 1 << 30;
  const std::int64_t cols = features_.cols();
  std::vector<std::int32_t> values(cols);
  for (std::int64_t col = 0; col < cols; ++col) {
    values[col] =
        static_cast<std::int32_t>(is_sparse_ ? std::min(col_sizes_[col], kLargest) : col * shape_.col_bands / cols);
  }
  return is_sparse_ ? partition_columns(values, shape_.col_bands, seed_) : values;
}

Span<const std::int32_t> Blocks::rows_of(std::int32_t row_band) const {
  if (grid_) return grid_->rows_of(row_band);
  const auto cut = [&](std::int64_t band) { return features_.rows() * band / shape_.row_bands; };
  return {dense_rows_.data() + cut(row_band), cut(row_band + 1) - cut(row_band)};
}

template <class Real>
void Blocks::visit_dense(MatrixView<const Real> dense, Span<const std::int32_t> rows, Span<const std::int32_t> cols) {
  // Each update waits for the last one of its row, so a few rows are interleaved.
  constexpr std::int64_t kInterleavedRows = 4;
  UpdateRule* const weights = weights_.data();
  BoundedUpdateRule* const duals = duals_.data();
  for (std::int64_t first = 0; first < rows.size(); first += kInterleavedRows) {
    const Span<const std::int32_t> group(rows.data() + first, std::min(kInterleavedRows, rows.size() - first));
    for (const std::int32_t col : cols) {
      UpdateRule weight = weights[col];
      for (const std::int32_t row : group) update(duals[row], weight, dense(row, col));
      weights[col].change = weight.change;
    }
  }
}

void Blocks::visit(std::int32_t row_band, std::int32_t col_band) {
  UpdateRule* const weights = weights_.data();
  BoundedUpdateRule* const duals = duals_.data();
  if (col_band == shape_.col_bands) {
    UpdateRule weight = weights[features_.cols()];
    for (const std::int32_t row : rows_of(row_band)) update(duals[row], weight, constant_);
    weights[features_.cols()] = weight;
  } else if (grid_) {
    grid_->for_each(row_band, col_band,
                    [=](std::int32_t row, std::uint32_t col, float value) { update(duals[row], weights[col], value); });
  } else if (const auto* floats = std::get_if<MatrixView<const float>>(&features_.view())) {
    visit_dense(*floats, rows_of(row_band), columns_.cols_of(col_band));
  } else {
    visit_dense(std::get<MatrixView<const double>>(features_.view()), rows_of(row_band), columns_.cols_of(col_band));
  }
}

void Blocks::sweep(std::int64_t epoch) {
  const Random random(seed_, Stream::kBlockOrder, epoch);
  if (run_.ranks().is_single()) {
    return visit_wavefront({shape_.row_bands, columns_.n_bands()}, random, run_,
                           [&](std::int32_t row_band, std::int32_t col_band) { visit(row_band, col_band); });
  }
  visit_dsgd_ring(columns_, shape_.row_bands, random, run_,
                  [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/) { visit(row_band, col_band); });
  columns_.allgather();
}

}  // namespace parlearn::detail::dso
