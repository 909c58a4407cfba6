#include "linear/lasso/support_factor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kLargestDrift = 3;  // of l2

std::int64_t count_nonzero(Span<const Coordinate> columns) {
  return std::count_if(columns.begin(), columns.end(), [](const Coordinate& column) { return column.coef != 0; });
}

}  // namespace

// None, if starting afresh is better.
std::int64_t SupportFactor::count_kept(Span<const Coordinate> columns, double l2) const {
  if (l2 > kLargestDrift * l2_ || l2_ > kLargestDrift * l2) return 0;
  const std::int64_t kept = std::count_if(columns.begin(), columns.end(), [&](const Coordinate& column) {
    return column.coef != 0 && places_[column.feature] >= 0;
  });
  return 3 * kept < 2 * size() ? 0 : kept;
}

double SupportFactor::update_cost(Span<const Coordinate> columns, double l2) const {
  const auto kept = static_cast<double>(count_kept(columns, l2));
  const auto wanted = static_cast<double>(count_nonzero(columns));
  const double leaving = static_cast<double>(size()) - kept;
  return (leaving * kept * kept / 2) + (((wanted * wanted * wanted) - (kept * kept * kept)) / 6);
}

void SupportFactor::update(Span<const Coordinate> columns, double l2, const GramSpace& gram, Run& run) {
  std::vector<bool> stays(features_.size());
  if (count_kept(columns, l2) == 0) {
    l2_ = l2;
  } else {
    for (const Coordinate& column : columns) {
      if (column.coef != 0 && places_[column.feature] >= 0) stays[places_[column.feature]] = true;
    }
  }
  for (std::int64_t place = size() - 1; place >= 0; --place) {
    if (stays[place]) continue;
    remove(place);
    run.check_interrupt();
  }
  grow_square(values_, capacity_, size(), count_nonzero(columns));
  for (const Coordinate& column : columns) {
    if (column.coef == 0 || places_[column.feature] >= 0) continue;
    append(column, gram);
    run.check_interrupt();
  }
}

// Solves R' x = work_ in place.
void SupportFactor::substitute_forward() {
  const auto add = kernels::active().coordinate->doubles.add;
  for (std::int64_t i = 0; i < size(); ++i) {
    work_[i] /= row(i)[i];
    add(row(i) + i + 1, 0, -work_[i], nullptr, work_.data() + i + 1, size() - i - 1);
  }
}

void SupportFactor::append(const Coordinate& column, const GramSpace& gram) {
  const std::int64_t last = size();
  work_.resize(last);
  for (std::int64_t i = 0; i < last; ++i) work_[i] = gram.entry(column.feature, features_[i]);
  substitute_forward();
  double rest = gram.entry(column.feature, column.feature) + l2_;
  for (std::int64_t i = 0; i < last; ++i) {
    row(i)[last] = work_[i];
    rest -= work_[i] * work_[i];
  }
  row(last)[last] = std::sqrt(std::max(rest, 0.0) + (kNewtonDamping * column.norm));
  places_[column.feature] = static_cast<std::int32_t>(last);
  features_.push_back(column.feature);
}

// Without the column, each later row has one value below the diagonal, which a Givens rotation clears.
void SupportFactor::remove(std::int64_t place) {
  const auto rotate = kernels::active().coordinate->rotate;
  const std::int64_t last = size() - 1;
  for (std::int64_t i = 0; i <= last; ++i) {
    const std::int64_t first = std::max(place + 1, i);
    std::copy(row(i) + first, row(i) + last + 1, row(i) + first - 1);
    if (i <= place) continue;
    double* above = row(i - 1) + i - 1;
    double* below = row(i) + i - 1;
    const double length = std::sqrt((*above * *above) + (*below * *below));
    rotate(above, below, *above / length, *below / length, last - i + 1);
  }
  places_[features_[place]] = -1;
  features_.erase(features_.begin() + place);
  for (std::int64_t i = place; i < last; ++i) --places_[features_[i]];
}

void SupportFactor::solve(Span<const Coordinate> columns, double* values) {
  const auto dot = kernels::active().coordinate->doubles.dot;
  work_.resize(size());
  for (std::int64_t i = 0; i < columns.size(); ++i) {
    if (columns[i].coef != 0) work_[places_[columns[i].feature]] = values[i];
  }
  substitute_forward();
  for (std::int64_t i = size() - 1; i >= 0; --i) {
    work_[i] = (work_[i] - dot(row(i) + i + 1, 0, work_.data() + i + 1, size() - i - 1)) / row(i)[i];
  }
  for (std::int64_t i = 0; i < columns.size(); ++i) {
    values[i] = columns[i].coef != 0 ? work_[places_[columns[i].feature]] : 0;
  }
}

}  // namespace parlearn::detail
