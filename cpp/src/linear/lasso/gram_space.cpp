#include "linear/lasso/gram_space.hpp"

#include <algorithm>
#include <utility>

#include "core/dense.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {

void grow_square(Buffer<double>& values, std::int64_t& capacity, std::int64_t used, std::int64_t needed) {
  if (needed <= capacity) return;
  const std::int64_t side = padded(std::max(needed, capacity + (capacity / 4)));
  require_memory(8.0 * static_cast<double>(side) * static_cast<double>(side), "the Gram matrix of the features");
  Buffer<double> larger(side * side);
  for (std::int64_t row = 0; row < used; ++row) {
    std::copy_n(values.data() + (row * capacity), used, larger.data() + (row * side));
  }
  values = std::move(larger);
  capacity = side;
}

GramSpace::GramSpace(std::int64_t n_features) : kernels_(*kernels::active().coordinate), slots_(n_features, -1) {}

MatrixView<double> GramSpace::add_features(const std::vector<std::int32_t>& features) {
  grow_square(values_, capacity_, length(), length() + static_cast<std::int64_t>(features.size()));
  for (const std::int32_t feature : features) {
    slots_[feature] = static_cast<std::int32_t>(length());
    members_.push_back(feature);
  }
  return {values_.data(), length(), length(), capacity_};
}

void GramSpace::clear() {
  for (const std::int32_t feature : members_) slots_[feature] = -1;
  members_.clear();
}

void GramSpace::add(const ColumnPlace& column, double scale, double* image) const {
  kernels_.doubles.add(row(column.start), 0, scale, nullptr, image, column.size);
}

double GramSpace::squared_norm(Span<const Coordinate> columns, const double* image) const {
  double total = 0;
  for (const Coordinate& column : columns) total += column.step * image[column.place.start];
  return total;
}

void GramSpace::correlate(Span<Coordinate> columns, const double* image, Run& /*run*/) const {
  for (Coordinate& column : columns) column.correlation = image[column.place.start];
}

}  // namespace parlearn::detail
