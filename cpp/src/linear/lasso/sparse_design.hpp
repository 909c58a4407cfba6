#pragma once
#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/partial_sums.hpp"
#include "linear/lasso/design.hpp"

namespace parlearn::detail {

/// A column with a zero among its rows has a mean near its spread, and is centred through the image's sum. One that is
/// stored in every row, such as a timestamp, may be far from 0, so its values are centred as they are read.
template <class Real>
class SparseDesign final : public Design {
 public:
  SparseDesign(ColumnStore& store, std::vector<double> weights, bool has_intercept, Run& run)
      : Design(store, std::move(weights), has_intercept),
        offsets_(store.sparse_columns().offsets.int64s()),
        rows_(store.sparse_columns().indices.int32s()),
        is_full_(cols()) {
    if constexpr (std::is_same_v<Real, float>) {
      values_ = store.sparse_columns().values.floats();
    } else {
      values_ = store.sparse_columns().values.doubles();
    }
    const double total = std::accumulate(counted_weights().begin(), counted_weights().end(), 0.0);
    ColumnMoments moments{counted_weights().empty() ? static_cast<double>(rows()) : total, std::vector<double>(cols()),
                          std::vector<double>(cols())};
    for_features(run, [&](std::int32_t feature) { measure(feature, moments); });
    set_moments(std::move(moments));
  }

  [[nodiscard]] ColumnPlace place(std::int32_t feature) const override {
    const double shift = is_full_[feature] ? mean(feature) : 0;
    return {offsets_[feature], offsets_[feature + 1] - offsets_[feature], shift, mean(feature) - shift};
  }

  [[nodiscard]] double dot(const ColumnPlace& column, const double* image) const override {
    const Real* values = values_ + column.start;
    const std::int32_t* places = rows_ + column.start;
    double even = -column.mean * image[n_rows_];
    double odd = 0;
    std::int64_t i = 0;
    for (; i + 1 < column.size; i += 2) {
      even += (values[i] - column.shift) * image[places[i]];
      odd += (values[i + 1] - column.shift) * image[places[i + 1]];
    }
    if (i < column.size) even += (values[i] - column.shift) * image[places[i]];
    return even + odd;
  }

  void add(const ColumnPlace& column, double scale, double* image) const override {
    const double shift = column.shift;
    const std::int64_t end = column.start + column.size;
    if (const double* row_weights = weights()) {
      for (std::int64_t i = column.start; i < end; ++i) {
        image[rows_[i]] += scale * (values_[i] - shift) * row_weights[rows_[i]];
      }
    } else {
      for (std::int64_t i = column.start; i < end; ++i) image[rows_[i]] += scale * (values_[i] - shift);
    }
    image[n_rows_] += scale * column.mean * total_weight();
  }

  void correlate_all(const double* image, double* out, Run& run) const override {
    for_features(run, [&](std::int32_t feature) { out[feature] = dot(place(feature), image); });
  }

 private:
  template <class Visit>
  void for_features(Run& run, const Visit& visit) const {
    run.for_ranges(cols(), grain_for(1 + (offsets_[cols()] / cols())),
                   [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                     for (auto feature = static_cast<std::int32_t>(begin); feature < end; ++feature) visit(feature);
                   });
  }

  // With the columns at hand, this is several times faster than DataMatrix::moments. It too is exact for a constant.
  void measure(std::int32_t feature, ColumnMoments& moments) {
    const auto for_values = [&](const auto& visit) {
      for (std::int64_t i = offsets_[feature]; i < offsets_[feature + 1]; ++i) {
        if (const double row_weight = weight(rows_[i]); row_weight > 0) visit(row_weight, values_[i]);
      }
    };
    std::int64_t count = 0;
    double origin = 0;
    double stored_weight = 0;
    double sum = 0;
    for_values([&](double row_weight, double value) {
      if (count++ == 0) origin = value;
      stored_weight += row_weight;
      sum += row_weight * (value - origin);
    });
    const bool is_full = count == counted().rows();
    const double center = (is_full ? origin : origin * stored_weight / moments.weight) + (sum / moments.weight);
    double squares = is_full ? 0 : std::max(0.0, moments.weight - stored_weight) * center * center;
    for_values([&](double row_weight, double value) { squares += row_weight * (value - center) * (value - center); });
    is_full_[feature] = is_full;
    moments.means[feature] = center;
    moments.variances[feature] = squares / moments.weight;
  }

  void multiply_columns(const std::vector<ColumnPlace>& columns, std::int64_t first, MatrixView<double> gram,
                        Run& run) const override {
    std::int64_t cost = length();
    for (const ColumnPlace& column : columns) cost += column.size;
    run.for_ranges(gram.rows() - first, grain_for(cost), [&](std::int64_t begin, std::int64_t end, int thread) {
      StopPoll poll(run, thread);
      std::vector<double> image;
      for (std::int64_t row = first + begin; row < first + end; ++row) {
        image.assign(length(), 0);
        add(columns[row], 1, image.data());
        for (std::int64_t col = 0; col <= row && !poll.after(columns[col].size); ++col) {
          gram(row, col) = dot(columns[col], image.data());
        }
      }
    });
  }

  const std::int64_t* offsets_;
  const std::int32_t* rows_;
  const Real* values_ = nullptr;
  std::int64_t n_rows_ = rows();
  Buffer<bool> is_full_;
};

}  // namespace parlearn::detail
