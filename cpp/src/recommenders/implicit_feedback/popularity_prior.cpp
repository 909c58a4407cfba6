#include "recommenders/implicit_feedback/popularity_prior.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/base/tuning/shrinkage.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

// At the last, the factors only order items that are about equally popular.
constexpr std::array<double, 8> kPopularityWeights{0, 0.25, 0.5, 1, 2, 4, 8, 32};

// The term at a weight of 1.
std::vector<double> unit_prior(const Factors& factors, const ImplicitTask& task) {
  const Csr& events = task.events;
  std::vector<double> likes(events.cols);
  double n_likes = 0;
  for (std::int64_t place = 0; place < events.size(); ++place) {
    if (events.values[place] <= 0) continue;
    likes[events.indices[place]] += task.recency.empty() ? 1 : task.recency[place];
    ++n_likes;
  }
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 14);
  const double squares =
      task.run.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
        double sum = 0;
        for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
          for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
            if (events.values[place] <= 0) continue;
            const double score =
                wide_dot(factors.users.row(user), factors.items.row(events.indices[place]), factors.items.cols());
            sum += score * score;
          }
        }
        return sum;
      });
  Ranks& ranks = task.run.ranks();
  ranks.sum(likes.data(), events.cols);
  const double all_squares = ranks.sum(squares);
  constexpr double kMinScore = 1e-6;  // for factors that a penalty has shrunk to 0
  const double typical = std::max(kMinScore, std::sqrt(all_squares / std::max(1.0, ranks.sum(n_likes))));
  const double most = std::log1p(*std::max_element(likes.begin(), likes.end()));
  for (double& term : likes) term = most > 0 ? typical * std::log1p(term) / most : 0;
  return likes;
}

Buffer<float> scaled_prior(const std::vector<double>& unit, double weight) {
  Buffer<float> prior(weight > 0 ? static_cast<std::int64_t>(unit.size()) : 0);
  for (std::int64_t item = 0; item < prior.size(); ++item) prior[item] = static_cast<float>(weight * unit[item]);
  return prior;
}

}  // namespace

void check_popularity_weight(std::optional<double> weight) {
  check_nonnegative("popularity_weight", weight);
  if (weight > 1000) {
    throw OptionError(option("popularity_weight") + " must be at most 1000, where popularity alone orders the lists");
  }
}

Buffer<float> popularity_prior(double weight, const Factors& factors, const ImplicitTask& task) {
  return weight > 0 ? scaled_prior(unit_prior(factors, task), weight) : Buffer<float>();
}

double choose_popularity_weight(const Factors& trial, const ImplicitTask& task) {
  const std::vector<double> unit = task.validation == nullptr ? std::vector<double>() : unit_prior(trial, task);
  const auto ndcgs = [&](const HeldOutLikes& users, double weight) {
    return user_ndcgs(trial, scaled_prior(unit, weight), task.events, users, task.run);
  };
  return choose_shrinkage(kPopularityWeights, task.events, task.validation, ndcgs, task.run);
}

}  // namespace parlearn::detail
