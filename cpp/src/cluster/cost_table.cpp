#include "cluster/cost_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

using kernels::Term;

constexpr double kCancellation = 1e-7;  // a cost this small relative to its terms keeps only half of its digits

Term term_for(const Points& points) {
  if (points.metric() == CenterMetric::kManhattan) return Term::kAbsolute;
  return is_squared_distance(points.metric()) && points.sparse() == nullptr ? Term::kSquare : Term::kProduct;
}

// One column's share of a cost.
double column_cost(CenterMetric metric, double value, double center) {
  const double difference = value - center;
  if (is_squared_distance(metric)) return difference * difference;
  if (metric == CenterMetric::kManhattan) return std::abs(difference);
  if (value == 0) return center > kKlFloor ? center : 0;
  const double excess = difference / center;
  const double log_ratio = std::abs(excess) < 0.5 ? std::log1p(excess) : std::log(value) - std::log(center);
  return std::max(0.0, metric == CenterMetric::kKl ? (value * log_ratio) - difference : excess - log_ratio);
}

double empty_value(CenterMetric metric) { return metric == CenterMetric::kKl ? kKlFloor : 0; }

template <class Share>
double sum_over(const double* center, std::int64_t cols, const Share& share) {
  double total = 0;
#pragma omp simd simdlen(8) reduction(+ : total)
  for (std::int64_t col = 0; col < cols; ++col) total += share(center[col]);
  return total;
}

}  // namespace

CostTable::CostTable(const Points& points, Run& run)
    : points_(points),
      run_(run),
      term_(term_for(points)),
      has_constants_(term_ == Term::kProduct || points.sparse() != nullptr),
      scratch_(run.threads(), Scratch{RowReader(points.matrix()), {}, {}, {}}) {}

void CostTable::set(const Centers& centers) {
  centers_ = &centers;
  const std::int64_t slots = centers.slots();
  stride_ = (slots + kernels::kTableLanes - 1) / kernels::kTableLanes * kernels::kTableLanes;
  // A block stays in the first cache if it can. But it reads the whole table, so dense rows come at least 32 at a time
  // if that fits the second.
  const std::int64_t fitting = 4096 / (points_.row_size() + stride_);
  const std::int64_t least = points_.sparse() == nullptr && stride_ > 4 * kernels::kTableLanes
                                 ? std::clamp<std::int64_t>(8192 / centers.cols, 1, 8)
                                 : 1;
  block_rows_ = kernels::kTableRows * std::clamp<std::int64_t>(fitting, least, 16);
  if (table_.size() != stride_ * centers.cols) table_ = Buffer<double>(stride_ * centers.cols);
  spare_.clear();
  for (std::int32_t slot = 0; slot < slots; ++slot) {
    if (centers.active[slot] == 0) spare_.push_back(slot);
  }
  constants_.resize(slots);
  supports_.resize(slots);
  factors_.resize(slots);
  refresh(centers.active_slots());
}

void CostTable::refresh(const std::vector<std::int32_t>& slots) {
  const auto count = static_cast<std::int64_t>(slots.size());
  // Work too small to share opens no parallel region, which would take an online step several times as long.
  const auto share = [&](std::int64_t size, std::int64_t grain, const auto& task) {
    size <= grain ? task(0, size, 0) : run_.for_ranges(size, grain, task);
  };
  share(centers_->cols, std::max<std::int64_t>(8, grain_for(std::max<std::int64_t>(8, count))),
        [&](std::int64_t begin, std::int64_t end, int /*thread*/) { fill(slots, begin, end); });
  if (!has_constants_) return;
  share(count, grain_for(centers_->cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) summarize(slots[at]);
  });
}

double CostTable::update_sparse(Centers& centers, std::int64_t slot, double keep, double share, const RowList& rows,
                                const double* weights) {
  const SparseView view = *points_.sparse();
  double* center = centers.row(slot);
  double* entries = table_.data() + slot;
  const double factor = factors_[slot] * keep;
  double growth = 0;
  std::int64_t support = supports_[slot];
  for (std::int64_t at = 0; at < rows.count; ++at) {
    const std::int64_t row = row_at(rows, at);
    const double step = share * weights[at] * points_.sparse_factor(row) / factor;
    for (std::int64_t entry = view.offsets[row], end = view.offsets[row + 1]; entry < end; ++entry) {
      const std::int64_t col = view.indices[entry];
      const double before = center[col];
      const double after = before + (step * view.values[entry]);
      growth += (after - before) * (after + before);
      support += (after != 0 ? 1 : 0) - (before != 0 ? 1 : 0);
      center[col] = after;
      entries[col * stride_] = -2 * after;
    }
  }
  supports_[slot] = support;
  const double squares = std::max(0.0, (keep * keep * constants_[slot]) + (factor * factor * growth));
  const double length = points_.metric() == CenterMetric::kCosine ? std::sqrt(squares) : 1;
  factors_[slot] = factor / length;
  constants_[slot] = squares / (length * length);
  return length;
}

void CostTable::flush(Centers& centers, std::int64_t slot) {
  const double factor = std::exchange(factors_[slot], 1);
  if (factor == 1) return;
  double* center = centers.row(slot);
  for (std::int64_t col = 0; col < centers.cols; ++col) center[col] *= factor;
  project_center(points_.metric(), center, centers.cols);
}

std::int64_t CostTable::grain() const {
  return block_rows_ * (1 + ((std::int64_t{1} << 20) / ((points_.row_size() + 16) * stride_ * block_rows_)));
}

void CostTable::fill(const std::vector<std::int32_t>& slots, std::int64_t first_col, std::int64_t end_col) {
  const auto write = [&](const auto& entry_of) {
    constexpr std::int64_t kStrip = 64;
    using kernels::kTableLanes;
    const bool is_dense = points_.sparse() == nullptr;
    const std::int64_t stride = is_dense ? kTableLanes : stride_;
    for (std::int64_t left = first_col; left < end_col; left += kStrip) {
      const std::int64_t right = std::min(end_col, left + kStrip);
      for (const std::int32_t slot : slots) {
        const double* center = centers_->row(slot);
        double* entries =
            table_.data() +
            (is_dense ? (slot / kTableLanes * kTableLanes * centers_->cols) + (slot % kTableLanes) : slot);
        for (std::int64_t col = left; col < right; ++col) entries[col * stride] = entry_of(center[col]);
      }
    }
  };
  if (points_.metric() == CenterMetric::kKl) {
    const double at_floor = -std::log(kKlFloor);
    write([=](double value) { return value > kKlFloor ? -std::log(value) : at_floor; });
  } else if (points_.metric() == CenterMetric::kItakuraSaito) {
    write([](double value) { return 1 / value; });
  } else {
    write([factor = term_ == Term::kProduct ? -2.0 : 1.0](double value) { return factor * value; });
  }
}

void CostTable::summarize(std::int64_t slot) {
  const double* center = centers_->row(slot);
  const std::int64_t cols = centers_->cols;
  factors_[slot] = 1;
  if (is_squared_distance(points_.metric())) {
    constants_[slot] = sum_over(center, cols, [](double value) { return value * value; });
  } else if (points_.metric() == CenterMetric::kItakuraSaito) {
    constants_[slot] = sum_over(center, cols, [](double value) { return std::log(value) - 1; });
  } else {
    constants_[slot] = sum_over(center, cols, [](double value) { return std::abs(value); });
  }
  const double empty = empty_value(points_.metric());
  supports_[slot] = std::llround(sum_over(center, cols, [=](double value) { return value != empty ? 1.0 : 0.0; }));
}

double* CostTable::costs_of(const RowList& block, Scratch& scratch) const {
  scratch.costs.resize(block_rows_ * stride_);
  double* costs = scratch.costs.data();
  if (points_.sparse() == nullptr) {
    const std::int64_t n_rows = (block.count + kernels::kTableRows - 1) / kernels::kTableRows * kernels::kTableRows;
    scratch.values.resize(block_rows_ * points_.cols());
    kernels::active().distance->widen_rows(points_.dense(), block, scratch.values.data());
    kernels::active().centers->dense_sums(term_, scratch.values.data(), n_rows, points_.cols(),
                                          {table_.data(), stride_}, costs);
  }
  for (std::int64_t at = 0; at < block.count; ++at, costs += stride_) {
    const std::int64_t row = row_at(block, at);
    if (points_.sparse() != nullptr) sum_sparse(row, scratch, costs);
    if (has_constants_) add_constants(row, scratch, costs);
    if (points_.is_zero_row(row)) std::fill_n(costs, stride_, 2.0);
    for (const std::int32_t slot : spare_) costs[slot] = std::numeric_limits<double>::infinity();
  }
  return scratch.costs.data();
}

void CostTable::sum_sparse(std::int64_t row, Scratch& scratch, double* sums) const {
  const SparseView rows = *points_.sparse();
  const std::int64_t first = rows.offsets[row];
  std::int64_t count = rows.offsets[row + 1] - first;
  if (static_cast<std::int64_t>(scratch.cols.size()) < count) {
    scratch.cols.resize(count);
    scratch.values.resize(count);
  }
  std::int32_t* cols = scratch.cols.data();
  double* values = scratch.values.data();
  if (term_ == Term::kProduct) {
    // A product needs its columns neither in order nor distinct.
    const double factor = points_.sparse_factor(row);
    for (std::int64_t at = 0; at < count; ++at) cols[at] = static_cast<std::int32_t>(rows.indices[first + at]);
    for (std::int64_t at = 0; at < count; ++at) values[at] = factor * rows.values[first + at];
  } else {
    count = 0;
    scratch.reader.for_each(row, [&](std::int64_t col, double value) {
      cols[count] = static_cast<std::int32_t>(col);
      values[count++] = value;
    });
  }
  kernels::active().centers->sparse_sums(term_, cols, values, count, {table_.data(), stride_}, sums);
}

void CostTable::add_constants(std::int64_t row, Scratch& scratch, double* costs) const {
  const double constant = term_ == Term::kProduct ? points_.constant(row) : 0;
  for (std::int64_t slot = 0; slot < centers_->slots(); ++slot) {
    if (centers_->active[slot] == 0) continue;
    costs[slot] = (factors_[slot] * costs[slot]) + (constant + constants_[slot]);
    if (costs[slot] < kCancellation * (std::abs(constant) + std::abs(constants_[slot]))) {
      costs[slot] = cost_by_terms(row, slot, scratch);
    }
  }
}

double CostTable::cost_by_terms(std::int64_t row, std::int64_t slot, Scratch& scratch) const {
  const CenterMetric metric = points_.metric();
  const double* center = centers_->row(slot);
  const double factor = points_.sparse_factor(row);
  double cost = 0;
  std::int64_t n_overlapping = 0;
  scratch.reader.for_each(row, [&](std::int64_t col, double value) {
    if (center[col] != empty_value(metric)) ++n_overlapping;
    cost += column_cost(metric, factor * value, factors_[slot] * center[col]);
  });
  if (n_overlapping == supports_[slot]) return cost;
  std::int64_t next = 0;
  const auto add_zeros_before = [&](std::int64_t col, double /*value*/) {
    for (; next < col; ++next) cost += column_cost(metric, 0, factors_[slot] * center[next]);
    ++next;
  };
  scratch.reader.for_each(row, add_zeros_before);
  add_zeros_before(centers_->cols, 0);
  return cost;
}

}  // namespace parlearn::detail
