// Items are numbered from the most popular, and histories are sorted that way. A row of a block's lower triangle then
// reads only the start of each history, and the rows with the most users come from one Gram matrix that all share.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "recommenders/item_tables/ease.hpp"
#include "recommenders/item_tables/gram.hpp"
#include "recommenders/item_tables/item_neighbors.hpp"
#include "recommenders/item_tables/neighbor_blocks.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSharedGramItems = 4096;
constexpr std::int64_t kRankedNeighbors = 64;  // of each item, from which blocks are filled
// Terms of items outside the block go to this many dummy sums, so that one addition need not wait for the last.
constexpr std::int32_t kDummySums = 64;

// Returns the original id of each renumbered item.
std::vector<std::int32_t> renumber_by_popularity(CappedHistories& histories, Run& run) {
  const Csr& old = histories.by_item;
  std::vector<std::int32_t> order(old.rows);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::int32_t one, std::int32_t other) { return old.row_size(one) > old.row_size(other); });
  histories.by_user = {};
  Csr sorted(old.rows, old.cols, old.size());
  for (std::int32_t row = 0; row < old.rows; ++row) {
    sorted.offsets[row + 1] = sorted.offsets[row] + old.row_size(order[row]);
  }
  for_each_row(sorted, run, [&](std::int32_t row) {
    const WeightedRows users = entries_of(old, order[row]);
    std::copy_n(users.rows, users.count, sorted.indices.data() + sorted.offsets[row]);
    std::copy_n(users.weights, users.count, sorted.values.data() + sorted.offsets[row]);
  });
  histories.by_item = std::move(sorted);
  histories.by_user = transpose(histories.by_item, run);
  return order;
}

// By G_ij / sqrt(G_ii + regularization), which for a column j orders the items by what each alone would explain.
Csr correlated_items(const CappedHistories& histories, double regularization, std::int64_t keep, Run& run) {
  std::vector<float> scales(histories.by_item.rows);
  for_each_row(histories.by_item, run, [&](std::int32_t item) {
    const WeightedRows users = entries_of(histories.by_item, item);
    const double squares = std::inner_product(users.weights, users.weights + users.count, users.weights, 0.0);
    scales[item] = static_cast<float>(1 / std::sqrt(squares + regularization));
  });
  return pruned_product(histories.by_item, histories.by_user, {scales, {}, scales}, keep, run);
}

// One thread's solver.
class BlockSolver {
 public:
  BlockSolver(const CappedHistories& histories, MatrixView<double> shared_gram, std::int64_t block_size, Run& run,
              int thread)
      : histories_(histories),
        shared_gram_(shared_gram),
        inverse_(block_size, block_size + kRowPadding),
        places_(histories.by_item.rows),
        sums_(kDummySums + block_size),
        run_(run),
        thread_(thread) {
    for (std::int32_t item = 0; item < places_.size(); ++item) places_[item] = item % kDummySums;
  }

  // Calls take(target, its column of B by original ids).
  template <class Take>
  void solve(const NeighborBlock& block, const std::vector<std::int32_t>& original_ids, double regularization,
             std::int64_t keep, const Take& take) {
    const auto size = static_cast<std::int32_t>(block.members.size());
    for (std::int32_t place = 0; place < size; ++place) places_[block.members[place]] = kDummySums + place;
    std::fill_n(inverse_.row(0), size * inverse_.stride(), 0);
    const auto gram = [&](auto lower) { fill_gram(block.members, lower); };
    solver_.invert({gram, gram}, regularization, {inverse_.row(0), size, size, inverse_.stride()}, serial_run_);
    std::vector<float> magnitudes(padded(size));
    for (const std::int32_t target : block.targets) {
      const std::int32_t own = places_[target] - kDummySums;
      const float* row = inverse_.row(own);
      std::transform(row, row + size, magnitudes.begin(), [](float value) { return std::abs(value); });
      magnitudes[own] = 0;
      best_.reset(keep, TopK::kPositive);
      best_.offer_all(magnitudes.data(), size);
      std::vector<ScoredId> column;
      column.reserve(best_.unordered().size());
      for (const ScoredId entry : best_.unordered()) {
        column.emplace_back(original_ids[block.members[entry.id()]], -row[entry.id()] / row[own]);
      }
      std::sort(column.begin(), column.end(), [](ScoredId one, ScoredId other) { return one.id() < other.id(); });
      take(target, std::move(column));
    }
    for (const std::int32_t member : block.members) places_[member] = member % kDummySums;
  }

 private:
  template <class Real>
  void fill_gram(const std::vector<std::int32_t>& members, MatrixView<Real> lower) {
    double* sums = sums_.data();
    const std::int32_t* places = places_.data();
    for (std::int64_t row = 0; row < lower.rows() && !run_.stopping(thread_); ++row) {
      if (members[row] < shared_gram_.rows()) {
        for (std::int64_t col = 0; col <= row; ++col) sums[kDummySums + col] = shared_gram_(members[row], members[col]);
      } else {
        for_lower_gram_terms(histories_.by_item, histories_.by_user, members[row],
                             [=](std::int32_t item, double term) { sums[places[item]] += term; });
      }
      for (std::int64_t col = 0; col <= row; ++col) {
        lower(row, col) = static_cast<Real>(std::exchange(sums[kDummySums + col], 0));
      }
    }
  }

  const CappedHistories& histories_;
  MatrixView<double> shared_gram_;
  Matrix inverse_;
  Buffer<std::int32_t> places_;  // of each item's sum
  Buffer<double> sums_;
  RidgeInverse solver_;
  TopK best_;
  Run& run_;
  int thread_;
  RunContext one_thread_{1, {}, {}};
  Run serial_run_{one_thread_};
};

}  // namespace

Csr sparse_ease(const Csr& weights, double regularization, const SparseEaseSettings& settings, Run& run) {
  const std::int32_t items = weights.cols;
  const std::int64_t shared_items = std::min<std::int64_t>(items, kSharedGramItems);
  const auto squared = [](std::int64_t size) { return static_cast<double>(size) * static_cast<double>(size); };
  require_memory((32 * static_cast<double>(weights.size())) + (24.0 * items * static_cast<double>(settings.keep)) +
                     (8 * squared(shared_items)) +
                     (run.threads() * ((8.0 * items) + (6 * squared(settings.block_size)))),
                 "a sparse table of " + std::to_string(items) + " items");
  std::vector<std::vector<ScoredId>> columns(items);
  {
    CappedHistories histories(weights, run);
    const std::vector<std::int32_t> original_ids = renumber_by_popularity(histories, run);
    const std::vector<NeighborBlock> blocks = neighbor_blocks(
        correlated_items(histories, regularization, std::max(kRankedNeighbors, settings.guaranteed_neighbors), run),
        settings.block_size, settings.guaranteed_neighbors, run);
    Buffer<double> values(shared_items * shared_items);
    const MatrixView<double> shared_gram(values.data(), shared_items, shared_items);
    lower_gram(histories.by_item, histories.by_user, shared_gram, run);
    std::vector<std::optional<BlockSolver>> solvers(run.threads());
    run.for_each(static_cast<std::int64_t>(blocks.size()), [&](std::int64_t index, int thread) {
      if (!solvers[thread]) solvers[thread].emplace(histories, shared_gram, settings.block_size, run, thread);
      solvers[thread]->solve(blocks[index], original_ids, regularization, settings.keep,
                             [&](std::int32_t target, std::vector<ScoredId>&& column) {
                               columns[original_ids[target]] = std::move(column);
                             });
    });
  }
  const Csr by_column = collect_rows(items, even_item_cuts(items), run,
                                     [&](std::int32_t item, int) -> const auto& { return columns[item]; });
  columns = {};
  return transpose(by_column, run);
}

}  // namespace parlearn::detail
