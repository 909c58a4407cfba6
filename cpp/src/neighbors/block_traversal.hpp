#pragma once
#include <cstdint>
#include <vector>

#include "core/partial_sums.hpp"
#include "neighbors/blocks.hpp"
#include "neighbors/exact_keys.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {

/// A batch of queries, with their float32 sketches and the leaf that contains each.
struct QueryPoints {
  const Request& request;
  Span<const std::int32_t> ids;
  Sketcher::Sketches sketches;
  Buffer<std::int32_t> query_leaves;
  /// A query is abandoned once more than this many of its exact keys have failed to enter the result.
  std::int64_t max_misses;
};

/// Filter-and-refine search for a group of nearby queries. Bounding boxes prune leaves, the float32 tile kernel prunes
/// points, and the remaining candidates get exact float64 keys, lowest bound first. Each thread needs its own.
class BlockTraversal {
 public:
  BlockTraversal(const Blocks& blocks, const QueryPoints& batch, Run& run, int thread);

  /// `group` holds positions in the batch, sorted by leaf. Of the other leaves, it takes every `n_parts`th from `part`
  /// on. Returns false if the run is stopping.
  bool traverse(Span<const std::int32_t> group, std::int64_t part, std::int64_t n_parts);

  [[nodiscard]] bool was_abandoned(std::int64_t slot) const { return queries_[slot].misses > batch_.max_misses; }
  [[nodiscard]] Span<const Match> matches(std::int64_t slot) { return queries_[slot].best.sorted(); }

 private:
  using Slots = std::vector<std::int32_t>;
  struct Query {
    BestMatches best;
    std::vector<std::uint64_t> candidates;  // a bound's bits and a row, inverted, so that the least bound is largest
    std::size_t next_verification = 0;
    std::int64_t misses = 0;
  };
  struct Level {
    std::vector<float> keys;
    Slots near;
  };

  void start(std::int32_t slot);
  void visit(int level, std::int64_t node, const Slots& slots);
  void scan(std::int64_t leaf, Span<const std::int32_t> slots);
  void verify_candidates(std::int32_t slot, bool is_last);
  std::int64_t verify_last(std::int32_t slot, std::int64_t count);
  [[nodiscard]] bool is_final_before(std::int32_t slot, std::int32_t row) const;

  const Blocks& blocks_;
  const QueryPoints& batch_;
  const kernels::NormKernels& kernels_;
  StopPoll poll_;
  bool stopped_ = false;
  ExactKeys exact_;
  Span<const std::int32_t> group_;
  std::int64_t part_ = 0;
  std::int64_t n_parts_ = 1;
  std::vector<Query> queries_;
  std::vector<float> limits_;  // below 0 for a query that needs nothing more
  std::vector<Level> levels_;
  Matrix shifted_;
  Buffer<kernels::Hit> hits_;
};

}  // namespace parlearn::detail
