#pragma once
// How a matrix of counts becomes the occurrences that are sampled.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/feature_rows.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail::lda {

struct CountSummary {
  double sum = 0;
  double nonzeros = 0;
  bool is_whole = true;
};

/// For checked features. Throws std::invalid_argument, naming the first negative value.
CountSummary summarize_counts(const FeatureMatrix& counts, Run& run);

/// A value x is ceil(x / grain) occurrences that share its weight equally, in whole units. So sums of weights are
/// exact, and no value above 0 is lost. Whole numbers have a grain and a unit of 1, unless they are very large.
struct OccurrenceCounts {
  [[nodiscard]] std::int64_t count_of(double value) const {
    const double grains = value / grain;
    const auto whole = static_cast<std::int64_t>(grains);
    return whole + (static_cast<double>(whole) < grains || (whole == 0 && value > 0) ? 1 : 0);
  }
  [[nodiscard]] std::uint16_t weight_of(double value, std::int64_t count) const {
    if (unit == grain) return 1;
    return static_cast<std::uint16_t>(std::max(1.0, std::rint(value / unit / static_cast<double>(count))));
  }

  double sum = 0;  ///< Of the values, over all ranks.
  double grain = 1;
  double unit = 1;
  std::vector<std::int64_t> of_document;  ///< This rank's.
  std::vector<std::int64_t> of_word;      ///< Over all ranks.
  std::int64_t local_total = 0;
  std::int64_t total = 0;
};

/// Collective. Units are as small as lets every count fit 31 bits, with up to `earlier_count` already in it.
OccurrenceCounts count_occurrences(const FeatureMatrix& counts, double earlier_count, Run& run);

}  // namespace parlearn::detail::lda
