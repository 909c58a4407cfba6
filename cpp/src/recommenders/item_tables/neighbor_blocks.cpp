#include "recommenders/item_tables/neighbor_blocks.hpp"

#include <algorithm>
#include <utility>

#include "core/memory.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {
namespace {

// Greedy clustering. A block's next target is the member, not yet a target of any block, that is most similar to the
// block's targets; failing that, it is the first such item of all. A block is closed when its members reach `capacity`.
std::vector<NeighborBlock> grow_blocks(const Csr& nearest, std::int64_t capacity, Run& run) {
  std::vector<NeighborBlock> blocks;
  std::vector<std::uint8_t> covered(nearest.rows);
  for (std::int32_t item = 0; item < nearest.rows; ++item) covered[item] = nearest.row_size(item) == 0 ? 1 : 0;
  std::vector<float> affinity(nearest.rows);
  std::vector<std::int64_t> member_of(nearest.rows, -1);
  std::vector<std::int32_t> frontier;
  std::int32_t seed = 0;
  const auto next_target = [&] {
    if (frontier.empty()) {
      while (seed < nearest.rows && covered[seed] != 0) ++seed;
      return seed;
    }
    const auto best = std::max_element(frontier.begin(), frontier.end(), [&](std::int32_t one, std::int32_t other) {
      return affinity[one] < affinity[other];
    });
    const std::int32_t target = std::exchange(*best, frontier.back());
    frontier.pop_back();
    return target;
  };
  for (std::int32_t target = next_target(); target < nearest.rows; target = next_target()) {
    const WeightedRows neighbors = entries_of(nearest, target);
    if (blocks.empty() || static_cast<std::int64_t>(blocks.back().members.size()) + neighbors.count >= capacity) {
      run.check_interrupt();
      blocks.emplace_back();
      frontier.clear();
    }
    NeighborBlock& block = blocks.back();
    const auto join = [&](std::int32_t item, float similarity) {
      const auto number = static_cast<std::int64_t>(blocks.size());
      if (std::exchange(member_of[item], number) != number) {
        block.members.push_back(item);
        affinity[item] = 0;
        if (covered[item] == 0) frontier.push_back(item);
      }
      affinity[item] += similarity;
    };
    covered[target] = 1;
    block.targets.push_back(target);
    join(target, 0);
    for (std::int64_t at = 0; at < neighbors.count; ++at) join(neighbors.rows[at], neighbors.weights[at]);
  }
  return blocks;
}

}  // namespace

std::vector<NeighborBlock> neighbor_blocks(const Csr& neighbors, std::int64_t block_size,
                                           std::int64_t guaranteed_neighbors, Run& run) {
  const Csr nearest = cap_rows(neighbors, std::min(guaranteed_neighbors, block_size - 1), run);
  std::vector<NeighborBlock> blocks = grow_blocks(nearest, block_size * 3 / 4, run);
  std::vector<Buffer<float>> scratch(run.threads());
  run.for_each(static_cast<std::int64_t>(blocks.size()), [&](std::int64_t index, int thread) {
    NeighborBlock& block = blocks[index];
    std::sort(block.targets.begin(), block.targets.end());
    if (const std::int64_t capacity = block_size - static_cast<std::int64_t>(block.members.size()); capacity > 0) {
      if (scratch[thread].empty()) scratch[thread] = Buffer<float>(neighbors.cols);
      float* sums = scratch[thread].data();
      const std::vector<float> ones(block.targets.size(), 1);
      const WeightedRows targets{block.targets.data(), ones.data(), static_cast<std::int64_t>(ones.size())};
      add_sparse_rows(neighbors, targets, sums);
      for (const std::int32_t member : block.members) sums[member] = 0;
      TopK best;
      best.reset(capacity, TopK::kPositive);
      gather_and_clear(neighbors, targets, sums, [&](std::int32_t item, float sum) { best.offer(item, sum); });
      for (const ScoredId entry : best.unordered()) block.members.push_back(entry.id());
    }
    std::sort(block.members.begin(), block.members.end());
  });
  return blocks;
}

}  // namespace parlearn::detail
