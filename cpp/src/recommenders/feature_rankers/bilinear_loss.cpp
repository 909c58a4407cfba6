#include "recommenders/feature_rankers/bilinear_loss.hpp"

#include <stdexcept>

namespace parlearn::detail {
namespace {

// A constant among the items' features would add the same to all of a user's scores.
StandardizedSide standardize(const BilinearScores::Source& users, const BilinearScores::Source& items, bool takes_users,
                             Run& run) {
  if (takes_users) return {users.features, users.trained_rows, 1, run};
  StandardizedSide side(items.features, items.trained_rows, 0, run);
  if (!side.varies()) throw std::invalid_argument("no feature differs between the items of the training events");
  return side;
}

}  // namespace

BilinearScores::BilinearScores(const Source& users, const Source& items, Run& run)
    : run_(run),
      wide_side_(users.features.cols() >= items.features.cols() ? WhichSide::kUsers : WhichSide::kItems),
      wide_source_(wide_side_ == WhichSide::kUsers ? users : items),
      wide_(standardize(users, items, wide_side_ == WhichSide::kUsers, run)),
      narrow_(standardize(users, items, wide_side_ == WhichSide::kItems, run)) {
  const Source& narrow = wide_side_ == WhichSide::kUsers ? items : users;
  narrow_factors_ = project(narrow_projection(), narrow.features, narrow.name, run);
}

Projection BilinearScores::narrow_projection() const {
  const std::int64_t width = narrow_.cols();
  std::vector<double> identity(width * width);
  for (std::int64_t col = 0; col < width; ++col) identity[col * (width + 1)] = 1;
  return narrow_.projection(identity.data(), width);
}

std::vector<double> BilinearScores::variances() const {
  std::vector<double> variances;
  variances.reserve(wide_.cols() * narrow_.cols());
  for (std::int64_t row = 0; row < wide_.cols(); ++row) {
    for (std::int64_t col = 0; col < narrow_.cols(); ++col) {
      variances.push_back(wide_.mean_square(row) * narrow_.mean_square(col));
    }
  }
  return variances;
}

double BilinearScores::evaluate(const RivalLists& lists, const Matrix& wide_factors, double* slopes) const {
  return wide_side_ == WhichSide::kUsers ? lists.evaluate(wide_factors, narrow_factors_, wide_side_, slopes, run_)
                                         : lists.evaluate(narrow_factors_, wide_factors, wide_side_, slopes, run_);
}

RankingLoss BilinearScores::training_loss(std::shared_ptr<const RivalLists> lists) const {
  const double total_weight = lists->total_weight();
  return {[this, lists = std::move(lists)](const std::vector<double>& weights, std::vector<double>* gradient) {
            const std::int64_t width = narrow_.cols();
            const Matrix factors = wide_.multiply(weights.data(), width, run_);
            if (gradient == nullptr) return evaluate(*lists, factors, nullptr);
            Buffer<double> slopes(wide_.rows() * width);
            const double loss = evaluate(*lists, factors, slopes.data());
            wide_.multiply_transposed(slopes.data(), width, gradient->data(), run_);
            return loss;
          },
          total_weight};
}

RankingLoss BilinearScores::held_out_loss(std::shared_ptr<const RivalLists> lists) const {
  const double total_weight = lists->total_weight();
  return {[this, lists = std::move(lists)](const std::vector<double>& weights, std::vector<double>* /*gradient*/) {
            const Projection projection = wide_.projection(weights.data(), narrow_.cols());
            return evaluate(*lists, project(projection, wide_source_.features, wide_source_.name, run_), nullptr);
          },
          total_weight};
}

std::pair<Projection, Projection> BilinearScores::projections(const std::vector<double>& weights) const {
  std::pair both{wide_.projection(weights.data(), narrow_.cols()), narrow_projection()};
  if (wide_side_ == WhichSide::kItems) std::swap(both.first, both.second);
  return both;
}

}  // namespace parlearn::detail
