// SGD with a step of its own for each row (Chin, Zhuang, Juan and Lin, 2015), under any block schedule.
#include <numeric>
#include <vector>

#include "core/random.hpp"
#include "factorization/solver.hpp"
#include "kernels/dispatch.hpp"
#include "schedule/block_grid.hpp"
#include "schedule/block_schedules.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRowGrain = 1024;
// A bias's partner is 1, several times longer than a typical factor row, so it takes a smaller step.
constexpr double kBiasRateShare = 0.2;

using Schedule = void (*)(GridShape, Random, Run&, const VisitBlock&);

Schedule schedule_of(Method method) {
  if (method == Method::kHogwild) return visit_without_locks;
  return method == Method::kNomad ? visit_by_tokens : visit_in_order;
}

GridShape shape_of(Method method, const Csr& ratings, int threads) {
  return method == Method::kNomad ? shape_for_tokens(ratings, threads) : choose_grid_shape(ratings);
}

class Sgd final : public Solver {
 public:
  Sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed, Run& run)
      : problem_(problem),
        schedule_(schedule_of(method)),
        grid_(problem.ratings, problem.item_counts, problem.to_unit, shape_of(method, problem.ratings, run.threads()),
              seed, run),
        users_(problem.ratings.rows),
        items_(problem.ratings.cols),
        learning_rate_(learning_rate),
        seed_(seed) {}

  void restart() override { passes_ = 0; }

  double pass(Parameters& parameters, const Objective& objective, double cooling, Run& run) override {
    prepare(users_, parameters.users, problem_.user_counts, objective, run);
    prepare(items_, parameters.items, problem_.item_counts, objective, run);
    const double rate = learning_rate_ * cooling;
    const kernels::SgdBlock shared{nullptr,
                                   0,
                                   parameters.users.factors.row(0),
                                   parameters.items.factors.row(0),
                                   users_.data(),
                                   items_.data(),
                                   parameters.users.factors.stride(),
                                   static_cast<float>(rate),
                                   static_cast<float>(objective.biases ? rate * kBiasRateShare : 0),
                                   objective.nonnegative};
    const auto sgd_block = kernels::active().factorization.sgd_block;
    std::vector<double> losses(grid_.n_blocks());
    schedule_(grid_.shape(), Random(seed_, Stream::kBlockOrder, passes_), run,
              [&](std::int32_t row_band, std::int32_t col_band) {
                const std::int64_t index = grid_.index(row_band, col_band);
                kernels::SgdBlock block = shared;
                block.entries = grid_.block(index).data();
                block.count = grid_.block(index).size();
                losses[index] = sgd_block(block);
              });
    ++passes_;
    publish_biases(users_, parameters.users, run);
    publish_biases(items_, parameters.items, run);
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

 private:
  void prepare(Buffer<kernels::SgdRow>& rows, const Side& side, const Buffer<std::int32_t>& counts,
               const Objective& objective, Run& run) const {
    const auto dot = kernels::active().factorization.dot;
    run.for_ranges(rows.size(), kRowGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t index = begin; index < end; ++index) {
        kernels::SgdRow& row = rows[index];
        if (passes_ == 0) row.squares[0] = row.squares[1] = 1;
        const kernels::RowPenalty penalty = objective.at(counts[index]);
        const auto visits = static_cast<float>(std::max(1, counts[index]));
        row.shrink[0] = penalty.factors / visits;
        row.shrink[1] = penalty.bias / visits;
        row.bias = side.biases[index];
        row.norm = dot(side.factors.row(index), side.factors.row(index), side.factors.stride());
      }
    });
  }

  static void publish_biases(const Buffer<kernels::SgdRow>& rows, Side& side, Run& run) {
    run.for_ranges(rows.size(), 8 * kRowGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t index = begin; index < end; ++index) side.biases[index] = rows[index].bias;
    });
  }

  const Problem& problem_;
  Schedule schedule_;
  BlockGrid grid_;
  Buffer<kernels::SgdRow> users_;
  Buffer<kernels::SgdRow> items_;
  double learning_rate_;
  std::uint64_t seed_;
  std::uint64_t passes_ = 0;
};

}  // namespace

std::unique_ptr<Solver> make_sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed,
                                 Run& run) {
  return std::make_unique<Sgd>(problem, method, learning_rate, seed, run);
}

}  // namespace parlearn::detail
