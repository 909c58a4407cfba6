#include "ranking/als/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "kernels/dispatch.hpp"
#include "parlearn/errors.hpp"
#include "ranking/als/basis.hpp"
#include "ranking/als/exact_solver.hpp"
#include "ranking/als/start.hpp"

namespace parlearn::detail {
namespace {

using kernels::ImplicitEffort;

// One thread's means of improving rows, in the eigenbasis of their partners.
class RowImprover {
 public:
  RowImprover(const Matrix& partners, const std::vector<float>& eigenvalues, RowMethod method, ImplicitEffort effort)
      : partners_(partners),
        eigenvalues_(eigenvalues),
        least_(std::max(kGramRounding * *std::max_element(eigenvalues.begin(), eigenvalues.end()), 1e-20F)),
        effort_(effort),
        scratch_(kernels::kImplicitScratchRows + 1, partners.cols()) {
    if (method == RowMethod::kCholesky) exact_.emplace(partners.cols());
  }

  // Returns the row's part of the objective.
  double improve(const Csr& events, const Buffer<float>& all_weights, std::int32_t index, float penalty, float* row) {
    const std::int64_t first = events.offsets[index];
    const std::int64_t count = events.row_size(index);
    const std::int32_t* partners = events.indices.data() + first;
    const float* weights = all_weights.data() + first;
    const std::int64_t stride = partners_.stride();
    if (std::none_of(weights, weights + count, [](float weight) { return weight > 0; })) {
      std::fill_n(row, stride, 0.0F);
      return 0;
    }
    float* diagonal = scratch_.row(0);
    const float least = least_;
    for (std::int64_t at = 0; at < stride; ++at) diagonal[at] = std::max(eigenvalues_[at] + penalty, least);
    if (exact_) {
      const MatrixView<double> system = exact_->start();
      for (std::int64_t at = 0; at < system.rows(); ++at) system(at, at) = diagonal[at];
      return exact_->solve(partners_, {partners, count}, weights, row);
    }
    return kernels_.conjugate_gradient(
        {partners, weights, count, events.size() - first, partners_.row(0), stride, diagonal}, effort_, row,
        scratch_.row(1));
  }

 private:
  const kernels::ImplicitAlsKernels& kernels_ = kernels::active().implicit_als;
  const Matrix& partners_;
  const std::vector<float>& eigenvalues_;
  float least_;  // smaller eigenvalues are rounding error, which only a penalty of about 0 leaves exposed
  ImplicitEffort effort_;
  Matrix scratch_;
  std::optional<ExactSolver> exact_;
};

// Tasks of a few milliseconds.
std::vector<std::int32_t> row_tasks(const Csr& events, std::int64_t stride, RowMethod method) {
  if (method == RowMethod::kCholesky) return balanced_row_cuts(events, 1 + ((1 << 25) / (stride * stride)), stride);
  return balanced_row_cuts(events, 1 + ((1 << 20) / stride), 8);
}

}  // namespace

AlsTrainer::Side::Side(const Csr& rows, std::int64_t n_trained_partners)
    : events(rows), n_partners(static_cast<double>(n_trained_partners)), weights(rows.size()), frequencies(rows.rows) {}

AlsTrainer::AlsTrainer(const Csr& events, RowMethod method, Run& run)
    : run_(run),
      method_(method),
      by_item_(transpose(events, run)),
      users_(events, count_trained(row_sizes(by_item_))),
      items_(by_item_, count_trained(row_sizes(events))) {}

void AlsTrainer::set_objective(const AlsObjective& objective) {
  objective_ = objective;
  loss_at_zero_ = weigh(users_);
  if (loss_at_zero_ == 0) throw std::invalid_argument("every value above 0 is too small for float32: scale them up");
  weigh(items_);
}

// Returns the sum of c over the likes.
double AlsTrainer::weigh(Side& side) const {
  const Csr& events = side.events;
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 16);
  return run_.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    const AlsObjective objective = objective_;
    double likes = 0;
    float largest = 0;
    for (std::int32_t index = cuts[task]; index < cuts[task + 1]; ++index) {
      double total_confidence = side.n_partners;
      for (std::int64_t place = events.offsets[index]; place < events.offsets[index + 1]; ++place) {
        const float weight = objective.weight(events.values[place]);
        side.weights[place] = weight;
        total_confidence += extra_confidence(weight);
        likes += std::max(weight, 0.0F);
        largest = std::max(largest, std::abs(events.values[place]));
      }
      side.frequencies[index] = static_cast<float>(objective.frequency(total_confidence));
    }
    objective.check_value(largest);
    return likes;
  });
}

void AlsTrainer::start(Factors& factors, const WarmRows& warm, std::uint64_t seed) const {
  const auto any = [](const std::vector<std::uint8_t>& taken, std::uint8_t flag) {
    return std::find(taken.begin(), taken.end(), flag) != taken.end();
  };
  if (!any(warm.users, 1) && !any(warm.items, 1)) {
    shrink_new_rows(users_.events, {}, 0, factors.users, run_);
    shrink_new_rows(items_.events, {}, 1, factors.items, run_);
    return;
  }
  // New rows start too short to disturb the others, but not at 0, where those with only new partners would stay.
  constexpr float kFaint = 1e-3F;
  shrink_new_rows(users_.events, warm.users, kFaint, factors.users, run_);
  shrink_new_rows(items_.events, warm.items, kFaint, factors.items, run_);
  revive_components(factors, seed, run_);
  constexpr ImplicitEffort kThorough{32, 1e-4F, 1};
  if (any(warm.users, 0)) half_pass(users_, factors.users, items_, factors.items, kThorough, &warm.users);
  if (any(warm.items, 0)) half_pass(items_, factors.items, users_, factors.users, kThorough, &warm.items);
}

double AlsTrainer::pass(Factors& factors, int done, int passes) const {
  // Moving past a row's minimum anticipates the other side's reply, and saves about a pass in three.
  // The first pass has no trend to follow, and the last gets no reply.
  const ImplicitEffort effort{8, 0.1F, done == 0 || done + 1 == passes ? 1 : 1.4F};
  half_pass(users_, factors.users, items_, factors.items, effort);
  const double loss = half_pass(items_, factors.items, users_, factors.users, effort);
  if (!std::isfinite(loss)) throw DivergenceError("training diverged: raise regularization or lower alpha");
  return std::max(loss, 0.0) / loss_at_zero_;
}

// Returns the objective afterwards, unless rows are skipped.
double AlsTrainer::half_pass(const Side& side, Matrix& moving, const Side& other, Matrix& fixed, ImplicitEffort effort,
                             const std::vector<std::uint8_t>* skipped) const {
  // Stretching a column of one side and shrinking the other's keeps the scores, and the penalty is least when both
  // pay the same. Row solves alone take many passes to get there.
  const std::vector<double> moving_squares = column_squares(moving, side.frequencies, run_);
  const std::vector<double> fixed_squares = column_squares(fixed, other.frequencies, run_);
  std::vector<double> scales(fixed.cols(), 1);
  double fixed_penalty = 0;
  for (std::int64_t col = 0; col < fixed.cols(); ++col) {
    if (skipped == nullptr && moving_squares[col] > 0 && fixed_squares[col] > 0) {
      scales[col] = std::clamp(std::pow(moving_squares[col] / fixed_squares[col], 0.25), 1e-3, 1e3);
    }
    fixed_penalty += objective_.regularization * fixed_squares[col] * scales[col] * scales[col];
  }
  const std::vector<double> spectrum = to_eigenbasis(fixed, moving, scales, run_);
  std::vector<float> eigenvalues(spectrum.begin(), spectrum.end());
  eigenvalues.resize(fixed.stride());

  std::vector<std::optional<RowImprover>> improvers(run_.threads());
  const std::vector<std::int32_t> cuts = row_tasks(side.events, moving.stride(), method_);
  return fixed_penalty + run_.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int thread) {
    std::optional<RowImprover>& improver = improvers[thread];
    if (!improver) improver.emplace(fixed, eigenvalues, method_, effort);
    double loss = 0;
    for (std::int32_t index = cuts[task]; index < cuts[task + 1]; ++index) {
      if (skipped != nullptr && (*skipped)[index] != 0) continue;
      const auto penalty = static_cast<float>(objective_.penalty(side.frequencies[index]));
      loss += improver->improve(side.events, side.weights, index, penalty, moving.row(index));
    }
    return loss;
  });
}

double AlsTrainer::bytes(double n_rows, double n_events, std::int64_t n_factors, RowMethod method, int threads) {
  constexpr double kEventBytes = 16;  // the events by item, and both sides' weights
  constexpr double kRowBytes = 16;
  return (kEventBytes * n_events) + (kRowBytes * n_rows) + basis_bytes(n_factors, threads) +
         (method == RowMethod::kCholesky ? threads * ExactSolver::bytes(n_factors) : 0);
}

}  // namespace parlearn::detail
