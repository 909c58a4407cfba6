#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "core/event_checks.hpp"
#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/fold_in.hpp"
#include "recommend/likes.hpp"
#include "recommend/scoring.hpp"
#include "recommend/top_lists.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn {
namespace detail {
namespace {

void check_values(RealSpan values) {
  for (std::int64_t place = 0; place < values.size(); ++place) {
    if (std::abs(values[place]) <= kMaxValue) continue;
    std::ostringstream message;
    message << "values[" << place << "] is " << values[place] << "; values must be finite and within +-" << kMaxValue;
    throw std::invalid_argument(message.str());
  }
}

struct History {
  std::vector<std::int32_t> items;
  std::vector<float> targets;
  bool shows_taste = false;  // to a ranking model, only a like of an item that somebody else liked does
};

// The trained items in ascending order, each with its last value less the global bias. Bare clicks add up.
History usable_history(const RecommenderState& model, Span<const std::int32_t> items, RealSpan values) {
  std::vector<std::int64_t> places(items.size());
  std::iota(places.rbegin(), places.rend(), 0);
  std::stable_sort(places.begin(), places.end(),
                   [&](std::int64_t left, std::int64_t right) { return items[left] < items[right]; });
  const bool of_ratings = predicts_ratings(model.settings);
  const double usual_value = of_ratings ? model.highest : model.typical_like;
  History history;
  for (const std::int64_t place : places) {
    const std::int32_t item = items[place];
    if (!is_trained(model.items, item)) continue;
    if (!history.items.empty() && history.items.back() == item) {
      if (values.empty() && !of_ratings) history.targets.back() += static_cast<float>(usual_value);
      continue;
    }
    history.items.push_back(item);
    history.targets.push_back(static_cast<float>((values.empty() ? usual_value : values[place]) - model.global_bias));
    if (of_ratings || (history.targets.back() > 0 && popularity_of(model.items, item) > 0)) history.shows_taste = true;
  }
  return history;
}

}  // namespace
}  // namespace detail

Recommendations Recommender::recommend_for(Span<const std::int32_t> items, RealSpan values,
                                           const RecommendOptions& options, const RunContext& context) const {
  const detail::RecommenderState& model = *state_;
  detail::Run run(context);
  if (!values.empty()) detail::check_same_length(items.size(), values.size(), "items and values");
  detail::check_indices(items, model.items, "items");
  detail::check_values(values);
  detail::check_options(model, options);

  std::vector<std::int32_t> exclude(options.exclude.begin(), options.exclude.end());
  if (options.exclude_seen) exclude.insert(exclude.end(), items.begin(), items.end());
  RecommendOptions with_history = options;
  with_history.exclude = exclude;

  const detail::History history = detail::usable_history(model, items, values);
  detail::FoldedUser user;
  detail::Taste taste;
  if (history.shows_taste) {
    user = std::visit(
        [&](const auto& settings) { return detail::fold_in(model, settings, {history.items, history.targets}, run); },
        model.settings);
    if (!std::isfinite(user.bias + detail::wide_norm(user.factors.row(0), user.factors.cols()))) {
      throw std::invalid_argument("the values are too far outside the range of the training values");
    }
    taste = {user.factors.row(0), user.bias, {}};
  }
  return detail::top_lists(model, 1, [&](std::int64_t /*list*/) { return taste; }, with_history, run);
}

}  // namespace parlearn
