// SGD with an adaptive learning rate for each row (Chin, Zhuang, Juan and Lin, 2015), under DSGD, Hogwild or NOMAD.
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "kernels/dispatch.hpp"
#include "recommenders/factorization/solver.hpp"
#include "schedule/block_grid.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/nomad.hpp"
#include "schedule/ring.hpp"
#include "support/prefetch.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kFloatBytes = sizeof(float);
constexpr std::int64_t kRowGrain = 1024;
// A bias multiplies the constant 1, which is several times a typical factor row's norm, so it takes a smaller step.
constexpr double kBiasRateShare = 0.2;

using Schedule = void (*)(GridShape, Random, Run&, const VisitBlock&);

Schedule schedule_of(Method method) {
  if (method == Method::kHogwild) return visit_hogwild;
  return method == Method::kNomad ? visit_nomad : visit_wavefront;
}

GridShape shape_of(Method method, const Csr& ratings, Run& run) {
  if (run.ranks().is_single()) {
    return method == Method::kNomad ? shape_for_nomad(ratings, run.threads()) : choose_grid_shape(ratings);
  }
  return method == Method::kNomad ? shape_for_distributed_nomad(ratings, run) : shape_for_dsgd_ring(ratings, run);
}

// What SGD keeps for the rows of one side. Their biases live here during passes.
class SgdRowStates {
  static_assert(offsetof(kernels::SgdRow, squares) == 0);

 public:
  explicit SgdRowStates(const Buffer<std::int32_t>& counts) : counts_(counts), rows_(counts.size()) {}

  [[nodiscard]] kernels::SgdRow* data() { return rows_.data(); }

  void restart(const Side& side, Run& run) {
    each_row(run, [&](std::int64_t index) { rows_[index] = {{1, 1}, 0, side.biases[index], {}}; });
  }
  [[nodiscard]] MatrixView<float> squares() {
    return {reinterpret_cast<float*>(data()), rows_.size(), 2, sizeof(kernels::SgdRow) / kFloatBytes};
  }
  void load_biases(const Side& side, Run& run) {
    each_row(run, [&](std::int64_t index) { rows_[index].bias = side.biases[index]; });
  }
  void store_biases(Side& side, Run& run) const {
    each_row(run, [&](std::int64_t index) { side.biases[index] = rows_[index].bias; });
  }

  // Prepares rows for a pass: all of them, or some on this thread.
  void prepare(const Side& side, const Objective& objective, Run& run) {
    each_row(run, [&](std::int64_t index) { prepare_row(side, objective, index); });
  }
  void prepare(const Side& side, const Objective& objective, Span<const std::int32_t> indices) {
    constexpr std::int64_t kPrefetchDistance = 6;
    for (std::int64_t at = 0; at < indices.size(); ++at) {
      const std::int32_t later = indices[std::min(at + kPrefetchDistance, indices.size() - 1)];
      prefetch_bytes(side.factors.row(later), side.factors.stride() * kFloatBytes);
      __builtin_prefetch(&rows_[later]);
      __builtin_prefetch(&counts_[later]);
      prepare_row(side, objective, indices[at]);
    }
  }

 private:
  template <class Task>
  void each_row(Run& run, const Task& task) const {
    run.for_ranges(rows_.size(), kRowGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t index = begin; index < end; ++index) task(index);
    });
  }

  void prepare_row(const Side& side, const Objective& objective, std::int64_t index) {
    kernels::SgdRow& row = rows_[index];
    const kernels::RowPenalty penalty = objective.at(counts_[index]);
    const auto visits = static_cast<float>(std::max(1, counts_[index]));
    row.weight_decay[0] = penalty.factors / visits;
    row.weight_decay[1] = penalty.bias / visits;
    row.norm = dot_(side.factors.row(index), side.factors.row(index), side.factors.stride());
  }

  const Buffer<std::int32_t>& counts_;
  Buffer<kernels::SgdRow> rows_;
  decltype(kernels::FactorizationKernels::dot) dot_ = kernels::active().factorization.dot;
};

class Sgd final : public Solver {
 public:
  Sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed, Run& run)
      : problem_(problem),
        method_(method),
        columns_(run),
        grid_(cut_into_blocks(seed, run)),
        users_(problem.user_counts),
        items_(problem.item_counts),
        learning_rate_(learning_rate),
        seed_(seed) {}

  void restart() override { passes_ = 0; }

  StateTables tables() override { return {{"squares", true, users_.squares()}, {"squares", false, items_.squares()}}; }

  void resume(Parameters& parameters, int passes, Run& run) override {
    passes_ = passes;
    users_.load_biases(parameters.users, run);
    items_.load_biases(parameters.items, run);
    place_columns(parameters.items.factors);
  }

  void run_passes(Parameters& parameters, const Passes& passes, Run& run) override {
    if (passes_ == 0) start(parameters, run);
    if (method_ == Method::kNomad && !run.ranks().is_single()) {
      run_nomad_passes(parameters, passes, run);
    } else {
      Solver::run_passes(parameters, passes, run);
    }
    columns_.allgather();
    users_.store_biases(parameters.users, run);
    items_.store_biases(parameters.items, run);
  }

 private:
  BlockGrid cut_into_blocks(std::uint64_t seed, Run& run) {
    const GridShape shape = shape_of(method_, problem_.ratings, run);
    const std::vector<std::int32_t> band_of_item = partition_columns(problem_.item_counts, shape.col_bands, seed);
    if (!run.ranks().is_single()) columns_.assign_bands(band_of_item, shape.col_bands);
    return BlockGrid::with_col_bands(problem_.ratings, band_of_item, shape, seed, run, problem_.to_unit);
  }

  void start(Parameters& parameters, Run& run) {
    users_.restart(parameters.users, run);
    items_.restart(parameters.items, run);
    place_columns(parameters.items.factors);
  }

  void place_columns(Matrix& factors) {
    columns_.start(
        {{factors.row(0), factors.stride() * kFloatBytes, factors.cols() * kFloatBytes},
         {items_.data(), sizeof(kernels::SgdRow), offsetof(kernels::SgdRow, weight_decay) + (2 * kFloatBytes)}},
        static_cast<std::int64_t>(passes_));
  }

  double pass(Parameters& parameters, const Objective& objective, double rate_scale, Run& run) override {
    std::vector<double> losses(grid_.n_blocks());
    const auto visit = [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/ = 0) {
      const std::int64_t index = grid_.index(row_band, col_band);
      losses[index] = update_block(grid_.block(index), parameters, objective, rate_scale);
    };
    const Random order(seed_, Stream::kBlockOrder, passes_++);
    users_.prepare(parameters.users, objective, run);
    if (run.ranks().is_single()) {
      items_.prepare(parameters.items, objective, run);
      schedule_of(method_)(grid_.shape(), order, run, visit);
    } else {
      run.for_each(columns_.n_bands(), [&](std::int64_t index, int /*thread*/) {
        const auto band = static_cast<std::int32_t>(index);
        if (columns_.owner(band) != run.ranks().rank()) return;
        items_.prepare(parameters.items, objective, columns_.cols_of(band));
      });
      visit_dsgd_ring(columns_, grid_.shape().row_bands, order, run, visit);
    }
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  // Passes overlap, so a row band is prepared for a pass by the first token that brings it.
  void run_nomad_passes(Parameters& parameters, const Passes& passes, Run& run) {
    std::vector<int> epochs_begun(grid_.shape().row_bands);
    const auto visit = [&](const TokenVisit& at) {
      const auto [objective, rate_scale] = passes.settings(at.epoch);
      if (at.starts_epoch) items_.prepare(parameters.items, objective, columns_.cols_of(at.col_band));
      if (at.epoch >= epochs_begun[at.row_band]) {
        epochs_begun[at.row_band] = at.epoch + 1;
        users_.prepare(parameters.users, objective, grid_.rows_of(at.row_band));
      }
      const Span<const Entry> block = grid_.block(grid_.index(at.row_band, at.col_band));
      return EpochTotals{update_block(block, parameters, objective, rate_scale * at.weight),
                         static_cast<double>(block.size())};
    };
    const auto report = [&](const EpochTotals& epoch) {
      passes.report(epoch.sum * static_cast<double>(problem_.n_ratings) / std::max(1.0, epoch.count));
    };
    visit_distributed_nomad(columns_, problem_.ratings.size() > 0 ? grid_.shape().row_bands : 0,
                            Random(seed_, Stream::kBlockOrder, passes_), run, {passes.count, visit, report});
    passes_ += passes.count;
  }

  double update_block(Span<const Entry> block, Parameters& parameters, const Objective& objective, double rate_scale) {
    const double rate = learning_rate_ * rate_scale;
    return sgd_block_({block.data(), block.size(), parameters.users.factors.row(0), parameters.items.factors.row(0),
                       users_.data(), items_.data(), parameters.users.factors.stride(), static_cast<float>(rate),
                       static_cast<float>(objective.biases ? rate * kBiasRateShare : 0), objective.nonnegative});
  }

  const Problem& problem_;
  Method method_;
  DistributedColumns columns_;
  BlockGrid grid_;
  SgdRowStates users_;
  SgdRowStates items_;
  double learning_rate_;
  std::uint64_t seed_;
  std::uint64_t passes_ = 0;
  decltype(kernels::FactorizationKernels::sgd_block) sgd_block_ = kernels::active().factorization.sgd_block;
};

}  // namespace

std::unique_ptr<Solver> make_sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed,
                                 Run& run) {
  return std::make_unique<Sgd>(problem, method, learning_rate, seed, run);
}

}  // namespace parlearn::detail
