// A history has no features, so its factors are inferred. The prior is a normal distribution with the mean m and the
// covariance S of the known users' factors. Each like is a draw from a softmax over the items, which at m is taken to
// be their popularity: under it the item factors h have the mean a and the covariance C. One Newton step from m gives
//   u = m + (S^-1 + n C)^-1 sum over the history of (h - a)
// for n events, a dislike's term being negated. It does not depend on the basis of the factors.
#include "recommenders/feature_rankers/bilinear_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "linalg/symmetric_eigen.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"
#include "recommenders/feature_rankers/fields.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMomentRows = 1 << 12;

// Square and row-major.
using SquareMatrix = std::vector<double>;

struct Moments {
  std::vector<double> mean;
  SquareMatrix covariance;
};

// Of a systematic sample of the rows, drawn in proportion to their weights.
Moments moments_of(const Matrix& rows, Span<const std::int32_t> weights, Run& run) {
  const std::int64_t size = rows.cols();
  const std::int64_t total = std::accumulate(weights.begin(), weights.end(), std::int64_t{0});
  const std::int64_t stride = 1 + (total / kMomentRows);
  std::vector<std::pair<const float*, double>> sample;
  std::int64_t before = 0;
  const std::int64_t n_draws = (total + stride - 1) / stride;
  for (std::int64_t row = 0; row < rows.rows(); before += weights[row++]) {
    const std::int64_t draws = ((before + weights[row] + stride - 1) / stride) - ((before + stride - 1) / stride);
    if (draws > 0) sample.emplace_back(rows.row(row), static_cast<double>(draws) / static_cast<double>(n_draws));
  }
  Moments moments{std::vector<double>(size), SquareMatrix(size * size)};
  for (const auto& [row, share] : sample) {
    for (std::int64_t col = 0; col < size; ++col) moments.mean[col] += share * row[col];
  }
  run.for_each(size, [&](std::int64_t first, int /*thread*/) {
    double* sums = moments.covariance.data() + (first * size);
    for (const auto& [row, share] : sample) {
      const double deviation = share * (row[first] - moments.mean[first]);
      for (std::int64_t col = 0; col < size; ++col) sums[col] += deviation * (row[col] - moments.mean[col]);
    }
  });
  return moments;
}

// left right, or left right' if `transposed`.
SquareMatrix product_of(const SquareMatrix& left, const SquareMatrix& right, bool transposed, std::int64_t size,
                        Run& run) {
  SquareMatrix product(size * size);
  run.for_each(size, [&](std::int64_t row, int /*thread*/) {
    const double* own = left.data() + (row * size);
    for (std::int64_t other = 0; other < size; ++other) {
      const double* partner = right.data() + (other * size);
      if (transposed) {
        product[(row * size) + other] = std::inner_product(own, own + size, partner, 0.0);
      } else {
        add_scaled(product.data() + (row * size), own[other], partner, size);
      }
    }
  });
  return product;
}

// (S^-1 + n C)^-1 = W' (I + n D)^-1 W for every n, where S = R' R, R C R' = V' D V and W = V R.
struct UserPosterior {
  UserPosterior(const FactorModel& learned, const RecommenderState& model, Run& run) {
    const std::int64_t size = learned.items.factors.cols();
    require_memory(static_cast<double>(size * size) * 5 * sizeof(double), "folding in a user");
    Moments users = moments_of(learned.users.factors, model.users.counts, run);
    Moments items = moments_of(learned.items.factors, model.items.counts, run);
    SquareMatrix& root = users.covariance;
    const std::vector<double> variances = diagonalize({root.data(), size, size}, run);
    for (std::int64_t at = 0; at < size * size; ++at) root[at] *= std::sqrt(std::max(0.0, variances[at / size]));
    SquareMatrix rotation = product_of(product_of(root, items.covariance, false, size, run), root, true, size, run);
    curvatures = diagonalize({rotation.data(), size, size}, run);
    basis = product_of(rotation, root, false, size, run);
    user_mean = std::move(users.mean);
    item_mean = std::move(items.mean);
  }

  std::vector<double> user_mean;
  std::vector<double> item_mean;
  std::vector<double> curvatures;  // D
  SquareMatrix basis;              // W
};

class BilinearScorer final : public FactorScorer {
 public:
  BilinearScorer(std::shared_ptr<const BilinearForm> form, FactorModel&& learned)
      : FactorScorer(std::move(learned)), form_(std::move(form)) {}

  [[nodiscard]] const ScorerKind& kind() const override {
    static constexpr ScorerKind kKind{RecommenderKind::kBilinearRanker, OptionFields<BilinearRankerOptions>::kKind,
                                      nullptr};
    return kKind;
  }
  [[nodiscard]] std::any settings() const override { return form_->settings; }

  // Every item has factors from its features, so a history is cold only if it has no like at all.
  [[nodiscard]] bool is_cold(const RecommenderState& /*model*/, const UserQuery& query) const override {
    const Span<const float> values = query.events.values;
    return query.user == kUnknown && std::none_of(values.begin(), values.end(), [](float value) { return value > 0; });
  }

  [[nodiscard]] FoldedUser fold_in(const RecommenderState& model, const UserQuery& query, Run& run) const override {
    const EventRow& events = query.events;
    const UserPosterior& posterior = posterior_.get([&] { return UserPosterior(learned(), model, run); });
    const Matrix& items = learned().items.factors;
    const std::int64_t size = items.cols();
    std::vector<double> gradient(size);
    double n_events = 0;
    for (std::int64_t place = 0; place < events.items.size(); ++place) {
      if (events.values[place] == 0) continue;
      const double sign = events.values[place] > 0 ? 1 : -1;
      const float* item = items.row(events.items[place]);
      for (std::int64_t col = 0; col < size; ++col) gradient[col] += sign * (item[col] - posterior.item_mean[col]);
      ++n_events;
    }
    std::vector<double> user = posterior.user_mean;
    for (std::int64_t axis = 0; axis < size; ++axis) {
      const double* direction = posterior.basis.data() + (axis * size);
      const double slope = std::inner_product(gradient.begin(), gradient.end(), direction, 0.0);
      add_scaled(user.data(), slope / (1 + (n_events * std::max(0.0, posterior.curvatures[axis]))), direction, size);
    }
    FoldedUser folded{Matrix(1, size)};
    std::transform(user.begin(), user.end(), folded.factors.row(0),
                   [](double value) { return static_cast<float>(std::clamp(value, -kLargestFactor, kLargestFactor)); });
    return folded;
  }

  // BilinearRanker keeps this recommender to itself. It has its own file, and grows by with_features.
  [[nodiscard]] RecommenderState update(const Update& /*update*/, Run& /*run*/) const override {
    throw std::logic_error("a BilinearRanker has no partial_fit");
  }
  void write(const RecommenderState& /*model*/, ContainerWriter& /*file*/,
             const WriteOptions& /*options*/) const override {
    throw std::logic_error("a BilinearRanker is saved whole");
  }

 private:
  std::shared_ptr<const BilinearForm> form_;
  Lazy<UserPosterior> posterior_;
};

}  // namespace

Recommender as_recommender(std::shared_ptr<const BilinearForm> form, KnownRows&& known) {
  RecommenderState state;
  state.lowest = state.highest = state.typical_like = 1;
  state.n_events = std::accumulate(known.item_likes.begin(), known.item_likes.end(), std::int64_t{0});
  state.users = {known.user_ids, Buffer<std::int32_t>(known.user_ids.size())};
  std::fill(state.users.counts.begin(), state.users.counts.end(), 1);
  state.items = {known.item_ids, std::move(known.item_likes)};
  state.trend = std::move(known.trend);
  state.events = std::move(known.events);
  state.scorer = std::make_shared<BilinearScorer>(
      std::move(form), FactorModel{{std::move(known.user_factors)}, {std::move(known.item_factors)}});
  return RecommenderAccess::publish(std::move(state));
}

}  // namespace parlearn::detail
