#include "recommenders/implicit_als/search_space.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/factor_models/trained_rows.hpp"
#include "recommenders/implicit_feedback/recency.hpp"

namespace parlearn::detail {
namespace {

struct MagnitudeSums {
  void add(const MagnitudeSums& other) {
    count += other.count;
    magnitudes += other.magnitudes;
    squares += other.squares;
    logarithms += other.logarithms;
    smallest = std::min(smallest, other.smallest);
    largest = std::max(largest, other.largest);
  }

  double count = 0;
  double magnitudes = 0;
  double squares = 0;
  double logarithms = 0;
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
};

MagnitudeSums sum_magnitudes(const Buffer<float>& values, Run& run) {
  constexpr std::int64_t kGrain = 1 << 16;
  std::vector<MagnitudeSums> parts(1 + (values.size() / kGrain));
  run.for_ranges(values.size(), kGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    MagnitudeSums part;
    for (std::int64_t place = begin; place < end; ++place) {
      const double size = std::abs(values[place]);
      if (size > 0) part.add({1, size, size * size, strength(Confidence::kLog, values[place]), size, size});
    }
    parts[begin / kGrain] = part;
  });
  MagnitudeSums total;
  for (const MagnitudeSums& part : parts) total.add(part);
  MagnitudeSums of_all_ranks;
  for (const MagnitudeSums& part : run.ranks().allgather(total)) of_all_ranks.add(part);
  return of_all_ranks;
}

}  // namespace

AlsSearchSpace::AlsSearchSpace(const ImplicitAlsOptions& options, const Csr& events, Span<const float> recency,
                               Run& run)
    : options_(options),
      n_users_(static_cast<double>(run.ranks().sum(count_trained(row_sizes(events))))),
      n_items_(static_cast<double>(count_trained(total_column_sizes(events, run)))) {
  MagnitudeSums sums = sum_magnitudes(events.values, run);
  if (sums.count == 0) sums = {1, 1, 1, 1, 1, 1};  // all denormal, which the trainer refuses
  n_events_ = sums.count;
  smallest_ = sums.smallest;
  largest_ = sums.largest;
  heavy_tailed_ = sums.squares * sums.count > 2 * sums.magnitudes * sums.magnitudes;  // the deviation is above the mean
  const double mean_decay = mean_recency(recency, run);
  mean_strengths_ = {mean_decay * sums.magnitudes / sums.count, mean_decay * sums.logarithms / sums.count, mean_decay};
}

AlsPoint AlsSearchSpace::first_guess() const {
  AlsPoint point{0, 0, options_.regularization_exponent.value_or(1), objective_of(options_).confidence};
  if (!options_.confidence && (heavy_tailed_ || !allows(point))) point.confidence = Confidence::kLog;
  return point;
}

AlsObjective AlsSearchSpace::objective(const AlsPoint& point) const {
  AlsObjective objective{0, point.exponent, 0, point.confidence};
  // The sparser the data, the more an event must weigh: c - 1 averages 1 / sqrt(density) at the first guess.
  const double mean_strength = mean_strengths_[static_cast<std::size_t>(point.confidence)];
  const double target_alpha = std::exp(point.log_alpha) * std::sqrt(n_users_ * n_items_ / n_events_) / mean_strength;
  const double max_alpha = kMaxConfidence / 2 / strength(point.confidence, static_cast<float>(largest_));
  objective.alpha = options_.alpha.value_or(std::min(target_alpha, max_alpha));
  const double extra = objective.alpha * mean_strength;

  // A penalty removes the components of c p whose singular value is below it. Random events give singular values up to
  // c (sqrt(per_user) + sqrt(per_item)), and any events one of at least c times the larger root, which must survive.
  // The factors and the power are empirical; the data that they were fitted on is not recorded.
  const double per_user = n_events_ / n_users_;
  const double per_item = n_events_ / n_items_;
  const double typical_penalty = std::min(0.6 * std::pow(1 + extra, 0.75) * (std::sqrt(per_user) + std::sqrt(per_item)),
                                          0.8 * (1 + extra) * std::sqrt(std::max(per_user, per_item)));
  // Scaling one side up and the other down keeps the scores, so the effective penalty is the geometric mean of the two
  // sides' penalties.
  const double frequency = std::sqrt(objective.frequency(n_items_ + (extra * per_user)) *
                                     objective.frequency(n_users_ + (extra * per_item)));
  objective.regularization = std::exp(point.log_penalty) * typical_penalty / frequency;
  return objective;
}

bool AlsSearchSpace::allows(const AlsPoint& point) const {
  return objective(point).alpha * strength(point.confidence, static_cast<float>(largest_)) <= kMaxConfidence;
}

}  // namespace parlearn::detail
