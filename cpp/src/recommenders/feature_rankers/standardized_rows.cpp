#include "recommenders/feature_rankers/standardized_rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

// Deviations this small beside the mean are rounding errors, whose huge coefficient would swamp the scores.
constexpr double kMinRelativeDeviation = 1e-12;
constexpr double kLargestScaled = 1e15;  // Only validation data can lie this far out.
constexpr double kCyclesPerValue = 16;

// The means of one group after another, at a cost that follows the stored values rather than the columns.
class GroupMeans {
 public:
  struct Column {
    std::int64_t count;  // of rows that store it
    double origin;       // the first value, which keeps a constant exact
    double mean;
  };

  GroupMeans(const FeatureMatrix& features, Run& run, int thread)
      : reader_(features), columns_(features.cols()), poll_(run, thread) {}

  // Calls visit(place in the group, column, value). False if the run is stopping.
  template <class Visit>
  bool for_each(Span<const std::int32_t> rows, const Visit& visit) {
    for (std::int64_t place = 0; place < rows.size(); ++place) {
      std::int64_t count = 1;
      reader_.for_each(rows[place], [&](std::int64_t col, double value) {
        visit(place, col, value);
        ++count;
      });
      if (poll_.after(count)) return false;
    }
    return true;
  }

  bool measure(Span<const std::int32_t> rows) {
    for (const std::int64_t col : used_) columns_[col] = {};
    used_.clear();
    const bool finished = for_each(rows, [&](std::int64_t /*place*/, std::int64_t col, double value) {
      Column& column = columns_[col];
      if (column.count++ == 0) {
        column.origin = value;
        used_.push_back(col);
      }
      column.mean += value - column.origin;
    });
    const auto size = static_cast<double>(rows.size());
    for (const std::int64_t col : used_) {
      Column& column = columns_[col];
      column.mean = (column.origin * (static_cast<double>(column.count) / size)) + (column.mean / size);
    }
    return finished;
  }

  [[nodiscard]] const std::vector<std::int64_t>& used() const { return used_; }
  const Column& operator[](std::int64_t col) const { return columns_[col]; }

 private:
  RowReader reader_;
  Buffer<Column> columns_;
  std::vector<std::int64_t> used_;
  StopPoll poll_;
};

std::int64_t stored_in(const FeatureMatrix& features, std::int64_t row) {
  return stored_before(features, row + 1) - stored_before(features, row);
}

PartialSums split_groups(std::int64_t n_sums, const FeatureMatrix& features, const RowGroups& groups) {
  return {n_sums, groups.size(), [&](std::int64_t group) {
            std::int64_t stored = 0;
            for (const std::int32_t row : groups[group]) stored += 1 + stored_in(features, row);
            return kCyclesPerValue * static_cast<double>(stored);
          }};
}

enum Sum : std::uint8_t { kAbsoluteDeviations, kSquaredDeviations, kMeans, kSquaredMeans, kSums };

}  // namespace

ColumnScales measure_columns(const FeatureMatrix& features, const RowGroups& groups, Run& run) {
  const std::int64_t cols = features.cols();
  std::vector<double> totals(kSums * cols);
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    const auto add_deviations = [sums](std::int64_t col, double deviation, double count) {
      sums[(kSums * col) + kAbsoluteDeviations] += count * std::abs(deviation);
      sums[(kSums * col) + kSquaredDeviations] += count * deviation * deviation;
    };
    GroupMeans columns(features, run, thread);
    for (std::int64_t group = begin; group < end && columns.measure(groups[group]); ++group) {
      columns.for_each(groups[group], [&](std::int64_t /*place*/, std::int64_t col, double value) {
        add_deviations(col, value - columns[col].mean, 1);
      });
      const auto size = static_cast<double>(groups[group].size());
      for (const std::int64_t col : columns.used()) {
        const double mean = columns[col].mean;
        add_deviations(col, mean, size - static_cast<double>(columns[col].count));
        sums[(kSums * col) + kMeans] += size * mean;
        sums[(kSums * col) + kSquaredMeans] += size * mean * mean;
      }
    }
    return 0.0;
  };
  split_groups(kSums * cols, features, groups).add_up(add_part, totals.data(), run);

  const auto n_rows = static_cast<double>(groups.rows.size());
  ColumnScales scales{std::vector<double>(cols), std::vector<double>(cols), std::vector<double>(cols)};
  for (std::int64_t col = 0; col < cols; ++col) {
    const double* sums = &totals[kSums * col];
    scales.means[col] = sums[kMeans] / n_rows;
    if (std::sqrt(sums[kSquaredDeviations]) <= kMinRelativeDeviation * std::sqrt(sums[kSquaredMeans])) continue;
    scales.factors[col] = sums[kAbsoluteDeviations] / sums[kSquaredDeviations];
    scales.variances[col] = scales.factors[col] * sums[kAbsoluteDeviations] / n_rows;
  }
  return scales;
}

StandardizedRows::StandardizedRows(const FeatureMatrix& features, const RowGroups& groups,
                                   const std::vector<double>& factors, Run& run)
    : offsets_(groups.rows.size() + 1) {
  bool sparse = false;  // A LETOR file's sparse matrix stores every value.
  for (std::size_t place = 0; place < groups.rows.size(); ++place) {
    const std::int64_t count = stored_in(features, groups.rows[place]);
    offsets_[place + 1] = offsets_[place] + count;
    sparse = sparse || count != features.cols();
  }
  require_memory(static_cast<double>(offsets_.back()) * (sparse ? 8 : 4), "the standardised features");
  values_ = Buffer<float>(offsets_.back());
  if (sparse) columns_ = Buffer<std::int32_t>(offsets_.back());

  // A thread's means are as long as a row, so it takes enough groups to be worth them.
  const std::int64_t grain =
      1 + (groups.size() * std::max<std::int64_t>(1 << 17, features.cols()) / (1 + offsets_.back()));
  run.for_ranges(groups.size(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    GroupMeans columns(features, run, thread);
    for (std::int64_t group = begin; group < end && columns.measure(groups[group]); ++group) {
      const std::int64_t* starts = &offsets_[groups.offsets[group]];
      const std::int64_t size = groups[group].size();
      std::int64_t next = 0;
      columns.for_each(groups[group], [&](std::int64_t place, std::int64_t col, double value) {
        next = sparse ? std::max(next, starts[place]) : starts[place] + col;  // Repeated columns leave a gap.
        const double centre = columns[col].count == size ? columns[col].mean : 0;
        if (sparse) columns_[next] = static_cast<std::int32_t>(col);
        values_[next++] =
            static_cast<float>(std::clamp((value - centre) * factors[col], -kLargestScaled, kLargestScaled));
      });
    }
  });
}

double StandardizedRows::dot(std::int64_t row, const double* weights) const {
  if (columns_.empty()) {
    return kernels::active().list_loss.dot(values_.data() + offsets_[row], weights, stored(row, row + 1));
  }
  double total = 0;
  for_each(row, [&](std::int64_t col, float value) { total += value * weights[col]; });
  return total;
}

void StandardizedRows::add_to(double* sums, double factor, std::int64_t row) const {
  if (columns_.empty()) {
    kernels::active().list_loss.add_scaled(sums, factor, values_.data() + offsets_[row], stored(row, row + 1));
  } else {
    for_each(row, [=](std::int64_t col, float value) { sums[col] += factor * value; });
  }
}

}  // namespace parlearn::detail
