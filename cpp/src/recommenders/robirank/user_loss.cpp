#include "recommenders/robirank/user_loss.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {

UserLoss::UserLoss(const Matrix& items, Span<const std::int32_t> targets, Span<const float> weights,
                   const Rivals& rivals, double penalty)
    : penalty_(penalty),
      rivals_(padded(static_cast<std::int64_t>(rivals.items.size())), items.cols()),
      user_(1, items.cols()),
      gradient_(1, items.cols()),
      weights_(rivals.weights),
      scores_(rivals_.rows()),
      score_gradients_(rivals_.rows()),
      scratch_(2 * rivals_.rows()) {
  weights_.resize(rivals_.rows());
  for (std::size_t rival = 0; rival < rivals.items.size(); ++rival) {
    std::copy_n(items.row(rivals.items[rival]), items.cols(), rivals_.row(static_cast<std::int64_t>(rival)));
  }
  for (std::int64_t at = 0; at < targets.size(); ++at) {
    if (weights[at] == 0) continue;
    const auto own = std::lower_bound(rivals.items.begin(), rivals.items.end(), targets[at]);
    const float own_weight =
        own != rivals.items.end() && *own == targets[at] ? weights_[own - rivals.items.begin()] : 0;
    Side& side = weights[at] > 0 ? likes_ : dislikes_;
    side.rows.push_back(items.row(targets[at]));
    side.targets.push_back({std::abs(weights[at]), 0, own_weight, 0});
  }
}

double UserLoss::operator()(const std::vector<double>& user, std::vector<double>& gradient) {
  double value = 0;
  for (std::size_t factor = 0; factor < user.size(); ++factor) {
    value += penalty_ / 2 * user[factor] * user[factor];
    gradient[factor] = penalty_ * user[factor];
  }
  return value + add_terms(likes_, 1, user, gradient) + add_terms(dislikes_, -1, user, gradient);
}

double UserLoss::add_terms(Side& side, double sign, const std::vector<double>& user, std::vector<double>& gradient) {
  if (side.targets.empty()) return 0;
  const kernels::Table& table = kernels::active();
  const std::int64_t stride = rivals_.stride();
  const auto score = [&](const float* item) { return table.factorization.dot(user_.row(0), item, stride); };
  const auto add_to_gradient = [&](const float* slopes, const float* rows, std::int64_t count, bool adds) {
    table.multiply({slopes, 0, 1, rows, stride, gradient_.row(0), stride, 1, stride, count, adds});
  };
  std::transform(user.begin(), user.end(), user_.row(0),
                 [&](double value) { return static_cast<float>(sign * value); });
  for (std::int64_t rival = 0; rival < rivals_.rows(); ++rival) scores_[rival] = score(rivals_.row(rival));
  for (std::size_t at = 0; at < side.rows.size(); ++at) side.targets[at].score = score(side.rows[at]);
  const double loss =
      table.robirank.terms({side.targets.data(), static_cast<std::int64_t>(side.targets.size()), scores_.data(),
                            weights_.data(), rivals_.rows(), score_gradients_.data(), scratch_.data()});
  add_to_gradient(score_gradients_.data(), rivals_.row(0), rivals_.rows(), false);
  for (std::size_t at = 0; at < side.rows.size(); ++at)
    add_to_gradient(&side.targets[at].slope, side.rows[at], 1, true);
  for (std::size_t factor = 0; factor < user.size(); ++factor) gradient[factor] += sign * gradient_.row(0)[factor];
  return loss;
}

}  // namespace parlearn::detail
