#include "kernel_svm/working_set.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace parlearn::detail::kernel_svm {
namespace {

// Appends the places of up to `count` of the lowest keys below `limit`, less those that are taken.
template <class Key>
void take_lowest(const Key& key_of, double limit, std::int64_t count, std::vector<bool>& is_taken,
                 std::vector<std::int32_t>& places) {
  std::vector<std::pair<double, std::int32_t>> best;
  const auto size = static_cast<std::int32_t>(is_taken.size());
  for (std::int32_t at = 0; at < size; ++at) {
    const double key = key_of(at);
    if (!(key < limit) || is_taken[at]) continue;
    best.emplace_back(key, at);
    if (static_cast<std::int64_t>(best.size()) < 3 * count) continue;
    std::nth_element(best.begin(), best.begin() + count - 1, best.end());
    best.resize(count);
    limit = best.back().first;
  }
  std::sort(best.begin(), best.end());
  best.resize(std::min<std::size_t>(best.size(), count));
  for (const auto& entry : best) {
    is_taken[entry.second] = true;
    places.push_back(entry.second);
  }
}

}  // namespace

SlopeRange slope_range(const kernels::SmoVariables& variables) {
  SlopeRange range{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  for (std::int64_t at = 0; at < variables.size; ++at) {
    range.top = std::max(range.top, variables.gradient[at] + variables.up[at]);
    range.bottom = std::min(range.bottom, variables.gradient[at] + variables.down[at]);
  }
  return range;
}

std::vector<std::int32_t> choose_working_set(const kernels::SmoVariables& variables, SlopeRange range,
                                             const std::vector<std::int32_t>& previous, std::int64_t n_support,
                                             std::int64_t n_changed, Random& random) {
  // Fitted on the data that solver.cpp names. Early rounds are small, since few of their support vectors stay so.
  const std::int64_t n_each = std::clamp<std::int64_t>(n_support / 6, 32, 170);
  const std::int64_t n_kept = std::clamp<std::int64_t>(n_changed, 32, 512);
  std::vector<bool> is_taken(variables.size);
  std::vector<std::int32_t> kept;
  for (const std::int32_t place : previous) {
    if (static_cast<std::int64_t>(kept.size()) == n_kept || !is_free(variables, place)) continue;
    is_taken[place] = true;
    kept.push_back(place);
  }
  std::vector<std::int32_t> places;
  const double* gradient = variables.gradient;
  take_lowest([&](std::int32_t at) { return -(gradient[at] + variables.up[at]); }, -range.bottom, n_each, is_taken,
              places);
  take_lowest([&](std::int32_t at) { return gradient[at] + variables.down[at]; }, range.top, n_each, is_taken, places);
  // The worst violators tend to be alike, so that one step mends many. Others, from all over, each need their own.
  const double middle = (range.top + range.bottom) / 2;
  const auto goal = static_cast<std::int64_t>(places.size()) + n_each;
  for (std::int64_t n_drawn = 0; n_drawn < 8 * n_each && static_cast<std::int64_t>(places.size()) < goal; ++n_drawn) {
    const std::int64_t at = random.below(variables.size);
    if (is_taken[at] || (gradient[at] + variables.up[at] <= middle && gradient[at] + variables.down[at] >= middle)) {
      continue;
    }
    is_taken[at] = true;
    places.push_back(static_cast<std::int32_t>(at));
  }
  places.insert(places.end(), kept.begin(), kept.end());
  return places;
}

}  // namespace parlearn::detail::kernel_svm
