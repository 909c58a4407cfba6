#include "recommenders/implicit_als/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

#include "parlearn/errors.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/factor_models/trained_rows.hpp"
#include "recommenders/implicit_als/basis.hpp"
#include "recommenders/implicit_als/initialization.hpp"
#include "recommenders/implicit_als/row_solver.hpp"
#include "support/message.hpp"

namespace parlearn::detail {

namespace {

using kernels::ImplicitCgOptions;

// Each pass starts from the last one's rows, so most rows need one or two steps. Uneven confidences need more.
constexpr int kMaxCgSteps = 8;
constexpr float kCgTolerance = 0.1F;
// Fitted on MovieLens 1M, Gowalla and generated ratings: the objective after 15 passes stays within 0.3% of that
// without single steps.
constexpr float kSufficientGain = 1.0F / 3;
// Where the rest of the Gram matrix is within a share e of its diagonal, a move that is over-relaxed by w still lowers
// the objective if e < (2 - w) / w, which is 0.43 for kRelaxation.
constexpr float kRelaxation = 1.4F;
constexpr double kOffDiagonalTolerance = 0.3;
// Short rows are queued so that they share one product with the off-diagonal part of the Gram matrix.
constexpr std::int64_t kQueuedRows = 48;

// Permutes one number for each event from user-major order into the order of the events' DistributedTranspose.
Buffer<float> in_item_order(const Csr& events, Span<const float> numbers, std::int64_t row_cost, Run& run) {
  if (!run.ranks().any(!numbers.empty())) return {};
  Csr by_user(events.rows, events.cols, events.size());
  std::copy(events.offsets.begin(), events.offsets.end(), by_user.offsets.begin());
  std::copy(events.indices.begin(), events.indices.end(), by_user.indices.begin());
  std::copy(numbers.begin(), numbers.end(), by_user.values.begin());
  const DistributedTranspose by_item(by_user, row_cost, run);
  by_user = {};
  Buffer<float> ordered(by_item.entries().size());
  std::copy(by_item.entries().values.begin(), by_item.entries().values.end(), ordered.begin());
  return ordered;
}

}  // namespace

AlsTrainer::Side::Side(const Csr& rows, Span<const float> rows_recency, const Csr& columns, std::int64_t n_factors,
                       RowMethod method, Run& run)
    : events(rows),
      recency(rows_recency),
      n_partners(static_cast<double>(run.ranks().sum(count_trained(row_sizes(columns))))),
      tasks(rows, padded(n_factors), method, run.threads()),
      weights(rows.size()),
      frequencies(rows.rows) {}

AlsTrainer::AlsTrainer(const Csr& events, Span<const float> recency, const ImplicitAlsOptions& options, Run& run)
    : run_(run),
      method_(check_options(options)),
      seed_(options.random_state),
      by_item_(events, RowTasks::row_cost(padded(options.n_factors), method_), run),
      recency_by_item_(in_item_order(events, recency, RowTasks::row_cost(padded(options.n_factors), method_), run)),
      users_(events, recency, by_item_.entries(), options.n_factors, method_, run),
      items_(by_item_.entries(), recency_by_item_, events, options.n_factors, method_, run) {}

void AlsTrainer::set_objective(const AlsObjective& objective) {
  objective_ = objective;
  loss_at_zero_ = run_.ranks().sum(compute_weights(users_));
  if (loss_at_zero_ == 0) throw std::invalid_argument("every value above 0 is too small for float32: scale them up");
  compute_weights(items_);
}

// Returns the sum of c over the likes.
double AlsTrainer::compute_weights(Side& side) const {
  const Csr& events = side.events;
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 16);
  return run_.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    const AlsObjective objective = objective_;
    double like_confidence_sum = 0;
    float largest = 0;
    for (std::int32_t index = cuts[task]; index < cuts[task + 1]; ++index) {
      double total_confidence = side.n_partners;
      for (std::int64_t place = events.offsets[index]; place < events.offsets[index + 1]; ++place) {
        const float weight = objective.weight(events.values[place], side.recency.empty() ? 1 : side.recency[place]);
        side.weights[place] = weight;
        total_confidence += extra_confidence(weight);
        like_confidence_sum += std::max(weight, 0.0F);
        largest = std::max(largest, std::abs(events.values[place]));
      }
      side.frequencies[index] = static_cast<float>(objective.frequency(total_confidence));
    }
    objective.check_value(largest);
    return like_confidence_sum;
  });
}

void AlsTrainer::start(Factors& factors, const WarmRows& warm) {
  forget_factors();
  const MatrixView<float> users = all_rows(factors.users);
  const MatrixView<float> items = by_item_.own_rows(factors.items);
  const Span<const std::uint8_t> warm_items =
      warm.empty() ? Span<const std::uint8_t>() : Span(warm.items.data() + by_item_.first(), items.rows());
  const auto any = [&](Span<const std::uint8_t> is_warm, std::uint8_t flag) {
    return run_.ranks().any(std::find(is_warm.begin(), is_warm.end(), flag) != is_warm.end());
  };
  if (!any(warm.users, 1) && !any(warm_items, 1)) {
    scale_new_rows(users_.events, {}, 0, users, run_);
    scale_new_rows(items_.events, {}, 1, items, run_);
  } else {
    // New rows start with a small norm, so as not to disturb the warm ones. They do not start at 0, because a row whose
    // partners are all new would then stay at 0.
    constexpr float kNewRowScale = 1e-3F;
    scale_new_rows(users_.events, warm.users, kNewRowScale, users, run_);
    scale_new_rows(items_.events, warm_items, kNewRowScale, items, run_);
    perturb_zero_components(users, items, seed_, run_);
    constexpr ImplicitCgOptions kTightCgOptions{32, 1e-4F, 1};
    if (any(warm.users, 0)) half_pass(users_, factors, kTightCgOptions, warm.users, false, 0);
    if (any(warm_items, 0)) half_pass(items_, factors, kTightCgOptions, warm_items, false, 0);
  }
  by_item_.gather(factors.items, run_);
}

double AlsTrainer::pass(Factors& factors, int done, int passes) {
  // Over-relaxation, as in SOR, saves about a pass in three. It is off in the first pass, which starts from random
  // factors, and in the last, whose overshoot nothing would correct.
  const bool is_last = done + 1 == passes;
  ImplicitCgOptions cg_options{kMaxCgSteps, kCgTolerance, done == 0 || is_last ? 1 : kRelaxation};
  // The first two passes move the factors furthest, and the last gives the model, so they solve rows more closely.
  if (done >= 2 && !is_last) cg_options.sufficient_gain = kSufficientGain;
  const double tolerance = method_ == RowMethod::kCholesky ? 0 : kOffDiagonalTolerance;
  half_pass(users_, factors, cg_options, {}, done < 2, tolerance);
  const double loss = run_.ranks().sum(half_pass(items_, factors, cg_options, {}, true, tolerance));
  by_item_.gather(factors.items, run_);
  if (!std::isfinite(loss)) {
    throw ErrorWith<DivergenceError>("training diverged: raise " + option("regularization") + " or lower alpha");
  }
  return std::max(loss, 0.0) / loss_at_zero_;
}

// Updates the rows of `side` that are not `skipped`, with the other side fixed. For the items, if it rescales and
// skips no row, it returns this rank's term of the new objective.
double AlsTrainer::half_pass(const Side& side, Factors& factors, ImplicitCgOptions cg_options,
                             Span<const std::uint8_t> skipped, bool rescale, double off_diagonal_tolerance) {
  const bool moves_users = &side == &users_;
  const Side& other = moves_users ? items_ : users_;
  MatrixView<float> moving = all_rows(factors.users);
  MatrixView<float> fixed = by_item_.own_rows(factors.items);
  if (!moves_users) std::swap(moving, fixed);

  // Scaling a column of one side up and the other's down keeps the scores, and the penalty is least when the two
  // columns' penalties are equal. Row solves alone take many passes to reach that balance.
  const std::int64_t size = fixed.cols();
  std::vector<double> scales(size, 1);
  double fixed_penalty = 0;
  if (rescale) {
    const std::vector<double> moving_squares = weighted_squared_norms(moving, side.frequencies, run_);
    const std::vector<double> fixed_squares = weighted_squared_norms(fixed, other.frequencies, run_);
    for (std::int64_t col = 0; col < size; ++col) {
      if (moving_squares[col] > 0 && fixed_squares[col] > 0) {
        scales[col] = std::clamp(std::pow(moving_squares[col] / fixed_squares[col], 0.25), 1e-3, 1e3);
      }
      fixed_penalty += objective_.regularization * fixed_squares[col] * scales[col] * scales[col];
    }
  }
  std::vector<double> fixed_gram = std::exchange(item_gram_, {});
  if (!moves_users || fixed_gram.empty()) fixed_gram = total_gram_matrix(fixed, run_);
  const double least_penalty = objective_.penalty(objective_.frequency(side.n_partners));
  const SplitGram gram =
      to_near_eigenbasis(fixed, moving, std::move(fixed_gram), scales, off_diagonal_tolerance, least_penalty, run_);
  if (moves_users) by_item_.gather(factors.items, run_);
  const Matrix& partners = moves_users ? factors.items : by_item_.partner_rows(factors.users, run_);

  std::vector<std::optional<ImplicitRowSolver>> solvers(run_.threads());
  Buffer<double> losses(moving.rows());
  const Csr& events = side.events;
  run_.for_each(side.tasks.size(), [&](std::int64_t task, int thread) {
    std::optional<ImplicitRowSolver>& solver = solvers[thread];
    if (!solver) solver.emplace(partners, gram, method_, cg_options);
    const bool batched = side.tasks.is_batched(task);
    for (const std::int32_t index : side.tasks.rows(task)) {
      if (!skipped.empty() && skipped[index] != 0) continue;
      const std::int64_t first = events.offsets[index];
      solver->add(
          {events.indices.data() + first, side.weights.data() + first, events.row_size(index), events.size() - first,
           static_cast<float>(objective_.penalty(side.frequencies[index])), moving.row(index)},
          losses[index]);
      if (!batched && solver->n_queued() == kQueuedRows) solver->flush(false);
    }
    solver->flush(batched);
  });

  // The rows' losses leave out x' E x, whose sum is the inner product of E with their Gram matrix.
  double off_diagonal_loss = 0;
  if (!moves_users && gram.off_diagonal.rows() > 0) {
    item_gram_ = total_gram_matrix(moving, run_);
    for (std::int64_t row = 0; row < size; ++row) {
      const float* entries = gram.off_diagonal.row(row);
      off_diagonal_loss += std::inner_product(entries, entries + size, &item_gram_[row * size], 0.0);
    }
  }
  return std::accumulate(losses.begin(), losses.end(),
                         run_.ranks().rank() == 0 ? fixed_penalty + off_diagonal_loss : 0);
}

double AlsTrainer::bytes(double n_rows, double n_events, std::int64_t n_factors, RowMethod method, int threads) {
  constexpr double kEventBytes = 16;  // the events by item, and both sides' weights
  constexpr double kRowBytes = 32;
  const double scratch = method == RowMethod::kCholesky
                             ? ExactSolver::bytes(n_factors)
                             : 4.0 * (kernels::kImplicitScratchRows + 2) * RowTasks::kMaxBatchRows *
                                   (static_cast<double>(n_factors) + kRowPadding);
  return (kEventBytes * n_events) + (kRowBytes * n_rows) + basis_bytes(n_factors, threads) + (threads * scratch);
}

}  // namespace parlearn::detail
