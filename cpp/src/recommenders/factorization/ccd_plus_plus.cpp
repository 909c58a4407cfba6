// CCD++ (Yu, Hsieh, Si and Dhillon, 2012) fits one rank-one term, or "feature", at a time, to residuals that are stored
// both by user and by item. Each side applies the other's last change to its residuals while it reads them, so a
// half-step is one scan. A rank stores only its own users' entries, and the ranks sum two numbers for each item in
// every sweep.
#include <algorithm>
#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/feature_move.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/factorization/solver.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSweepGrain = 1 << 14;
constexpr std::int64_t kTaskEntries = 1 << 17;  // a pass has hundreds of steps, so small data should stay on one thread
constexpr std::int64_t kRowCost = 16;
// The first pass finds each feature by power iteration, and later ones only adjust it.
constexpr int kFirstSweeps = 6;
constexpr int kLaterSweeps = 2;
constexpr double kNegligibleDecrease = 0.01;  // of the pass's largest

// One side's parameters by feature, with its copy of the residuals. After the factors come two more features:
// the users' biases, whose partner on the items' side is all ones, and the items' biases likewise.
class FeatureSide {
 public:
  FeatureSide(const Csr& ratings, Span<const std::int32_t> counts, std::int64_t bias_slot)
      : ratings_(ratings),
        counts_(counts),
        bias_slot_(bias_slot),
        cuts_(balanced_row_cuts(ratings, kTaskEntries, kRowCost)),
        residuals_(ratings.size()),
        factor_penalties_(ratings.rows),
        bias_penalties_(ratings.rows),
        changes_(ratings.rows),
        packed_(ratings.rows) {}

  // Rebuilding the residuals at every pass keeps float32 drift from building up. Returns their sum of squares.
  double load(const Side& own, const Side& other, float to_unit, const Objective& objective, Run& run) {
    n_factors_ = own.factors.cols();
    if (features_.rows() != n_factors_ + 2) features_ = Matrix(n_factors_ + 2, ratings_.rows);
    scratch_.resize(run.threads());
    moved_feature_ = 0;
    const std::vector<std::int32_t> cuts = row_tasks(ratings_, own.factors.stride());
    const auto residuals = kernels::active().factorization.residuals;
    return run.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
      double loss = 0;
      for (std::int32_t row = cuts[task]; row < cuts[task + 1]; ++row) {
        const float* factors = own.factors.row(row);
        loss += residuals(row_problem(ratings_, row, to_unit, other.factors, other.biases), factors, own.biases[row],
                          residuals_.data() + ratings_.offsets[row]);
        for (std::int64_t feature = 0; feature < n_factors_; ++feature) features_.row(feature)[row] = factors[feature];
        features_.row(bias_feature())[row] = own.biases[row];
        features_.row(n_factors_ + 1 - bias_slot_)[row] = 1;
        const kernels::RowPenalty penalty = objective.at(counts_[row]);
        factor_penalties_[row] = penalty.factors;
        bias_penalties_[row] = penalty.bias;
        changes_[row] = 0;
      }
      return loss;
    });
  }

  void store(Side& own, Run& run) const {
    run.for_ranges(ratings_.rows, 256, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        for (std::int64_t feature = 0; feature < n_factors_; ++feature) {
          own.factors.row(row)[feature] = features_.row(feature)[row];
        }
        own.biases[row] = features_.row(bias_feature())[row];
      }
    });
  }

  [[nodiscard]] std::int64_t bias_feature() const { return n_factors_ + bias_slot_; }

  // Fits this side's coordinates of a feature, and returns twice the decrease in the objective. The sides must take
  // turns, since only the partner's last move is caught up with.
  double step(std::int64_t feature, FeatureSide& partner, bool nonnegative, Run& run) {
    partner.pack(feature, run);
    const kernels::FeatureStep shared{ratings_.offsets.data(),
                                      ratings_.indices.data(),
                                      residuals_.data(),
                                      partner.packed_.data(),
                                      features_.row(partner.moved_feature_),
                                      penalties(feature),
                                      features_.row(feature),
                                      changes_.data(),
                                      nullptr,
                                      nonnegative && feature != bias_feature()};
    moved_feature_ = feature;
    const auto feature_step = kernels::active().factorization.feature_step;
    return run.sum(static_cast<std::int64_t>(cuts_.size()) - 1, [&](std::int64_t task, int thread) {
      std::vector<float>& scratch = scratch_[thread];
      const auto entries = static_cast<std::size_t>(ratings_.offsets[cuts_[task + 1]] - ratings_.offsets[cuts_[task]]);
      if (scratch.size() < entries) scratch.resize(entries);
      kernels::FeatureStep step = shared;
      step.scratch = scratch.data();
      return feature_step(step, cuts_[task], cuts_[task + 1]);
    });
  }

  // The same step for rows that all ranks have entries of. It returns the decrease of the whole sweep, given this
  // rank's in the partner's step. The moves use no kernel, so that ranks on different processors still agree to the
  // bit.
  double distributed_step(std::int64_t feature, FeatureSide& partner, double partner_decrease, bool nonnegative,
                          Run& run) {
    partner.pack_deferred(feature, run);
    const std::int64_t rows = ratings_.rows;
    if (sums_.empty()) sums_ = Buffer<float>((2 * rows) + 1);
    const kernels::FeatureSums scan{ratings_.offsets.data(),
                                    ratings_.indices.data(),
                                    residuals_.data(),
                                    partner.packed_deferred_.data(),
                                    features_.row(partner.moved_feature_),
                                    changes_.data(),
                                    sums_.data(),
                                    sums_.data() + rows};
    moved_feature_ = feature;
    const auto feature_sums = kernels::active().factorization.feature_sums;
    run.for_each(static_cast<std::int64_t>(cuts_.size()) - 1,
                 [&](std::int64_t task, int /*thread*/) { feature_sums(scan, cuts_[task], cuts_[task + 1]); });
    sums_[2 * rows] = static_cast<float>(partner_decrease);
    run.ranks().sum(sums_.data(), sums_.size());

    float* values = features_.row(feature);
    const float* penalty = penalties(feature);
    const bool clipped = nonnegative && feature != bias_feature();
    return sums_[2 * rows] + run.sum((rows + kSweepGrain - 1) / kSweepGrain, [&](std::int64_t range, int /*thread*/) {
      double decrease = 0;
      for (std::int64_t row = range * kSweepGrain; row < std::min(rows, (range + 1) * kSweepGrain); ++row) {
        const auto move =
            kernels::feature_move(values[row], scan.residual_dots[row], scan.squares[row], penalty[row], clipped);
        values[row] = move.best;
        changes_[row] = move.change;
        decrease += move.decrease;
      }
      return decrease;
    });
  }

 private:
  [[nodiscard]] const float* penalties(std::int64_t feature) const {
    return (feature == bias_feature() ? bias_penalties_ : factor_penalties_).data();
  }

  void pack_deferred(std::int64_t feature, Run& run) {
    if (packed_deferred_.size() != ratings_.rows) packed_deferred_ = Buffer<kernels::DeferredPartner>(ratings_.rows);
    const float* values = features_.row(feature);
    run.for_ranges(ratings_.rows, kSweepGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        packed_deferred_[row] = {changes_[row], packed_deferred_[row].value, values[row]};
      }
    });
  }

  void pack(std::int64_t feature, Run& run) {
    const float* values = features_.row(feature);
    run.for_ranges(ratings_.rows, kSweepGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) packed_[row] = {changes_[row], values[row]};
    });
  }

  const Csr& ratings_;
  Span<const std::int32_t> counts_;  // on all ranks
  std::int64_t bias_slot_;
  std::int64_t n_factors_ = 0;
  std::int64_t moved_feature_ = 0;
  std::vector<std::int32_t> cuts_;
  Matrix features_;
  Buffer<float> residuals_;
  Buffer<float> factor_penalties_;
  Buffer<float> bias_penalties_;
  Buffer<float> changes_;
  Buffer<kernels::Partner> packed_;
  Buffer<kernels::DeferredPartner> packed_deferred_;
  Buffer<float> sums_;
  std::vector<std::vector<float>> scratch_;
};

class CcdPlusPlus final : public Solver {
 public:
  CcdPlusPlus(const Problem& problem, Run& run)
      : problem_(problem),
        by_item_(transpose(problem.ratings, run)),
        users_(problem.ratings, problem.user_counts, 0),
        items_(by_item_, problem.item_counts, 1) {}

  void restart() override { first_pass_ = true; }
  void resume(Parameters& /*parameters*/, int /*passes*/, Run& /*run*/) override { first_pass_ = false; }

  double pass(Parameters& parameters, const Objective& objective, double /*rate_scale*/, Run& run) override {
    const double loss = users_.load(parameters.users, parameters.items, problem_.to_unit, objective, run);
    items_.load(parameters.items, parameters.users, problem_.to_unit, objective, run);
    const auto sweep = [&](std::int64_t user_feature, std::int64_t item_feature) {
      const double decrease = users_.step(user_feature, items_, objective.nonnegative, run);
      if (!run.ranks().is_single())
        return items_.distributed_step(item_feature, users_, decrease, objective.nonnegative, run);
      return decrease + items_.step(item_feature, users_, objective.nonnegative, run);
    };
    if (objective.biases) sweep(users_.bias_feature(), items_.bias_feature());
    double largest_decrease = 0;
    for (std::int64_t feature = 0; feature < parameters.users.factors.cols(); ++feature) {
      double last_decrease = 0;
      for (int sweeps = first_pass_ ? kFirstSweeps : kLaterSweeps; sweeps > 0; --sweeps) {
        const double decrease = sweep(feature, feature);
        largest_decrease = std::max(largest_decrease, decrease);
        const bool is_growing = first_pass_ && decrease > last_decrease;
        if (!is_growing && decrease <= kNegligibleDecrease * largest_decrease) break;
        last_decrease = decrease;
      }
    }
    first_pass_ = false;
    users_.store(parameters.users, run);
    items_.store(parameters.items, run);
    return loss;
  }

 private:
  const Problem& problem_;
  Csr by_item_;
  FeatureSide users_;
  FeatureSide items_;
  bool first_pass_ = true;
};

}  // namespace

std::unique_ptr<Solver> make_ccd_plus_plus(const Problem& problem, Run& run) {
  return std::make_unique<CcdPlusPlus>(problem, run);
}

}  // namespace parlearn::detail
