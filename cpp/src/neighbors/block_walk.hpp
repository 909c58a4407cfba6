#pragma once
#include <cstdint>
#include <vector>

#include "core/partial_sums.hpp"
#include "neighbors/blocks.hpp"
#include "neighbors/exact_keys.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {

/// Queries, sketched.
struct QueryPoints {
  const Request& request;
  Span<const std::int32_t> ids;
  Sketcher::Sketches sketches;
  Buffer<std::int32_t> homes;
  /// A query is given up once this many of its float64 keys have been in vain.
  std::int64_t patience;
};

/// Takes a group of nearby queries through the leaves together. Boxes rule out leaves, the tile rules out points, and
/// the rest wait for their float64 keys, the most promising first. Each thread needs its own.
class BlockWalk {
 public:
  BlockWalk(const Blocks& blocks, const QueryPoints& batch, Run& run, int thread);

  /// `group` holds places in the batch, sorted by home. Of the other leaves, it takes every `n_parts`th from `part` on.
  /// Returns false if the run is stopping.
  bool walk(Span<const std::int32_t> group, std::int64_t part, std::int64_t n_parts);

  [[nodiscard]] bool gave_up(std::int64_t slot) const { return queries_[slot].misses > batch_.patience; }
  [[nodiscard]] Span<const Match> matches(std::int64_t slot) { return queries_[slot].best.sorted(); }

 private:
  using Slots = std::vector<std::int32_t>;
  struct Query {
    Shortlist best;
    std::vector<std::uint64_t> waiting;  // a bound's bits and a row, inverted, so that the least bound is largest
    std::size_t next_review = 0;
    std::int64_t misses = 0;
  };
  struct Level {
    std::vector<float> keys;
    Slots near;
  };

  void start(std::int32_t slot);
  void visit(int level, std::int64_t node, const Slots& slots);
  void scan(std::int64_t leaf, Span<const std::int32_t> slots);
  void review(std::int32_t slot, bool is_last);
  std::int64_t check_last(std::int32_t slot, std::int64_t count);
  [[nodiscard]] bool is_settled_before(std::int32_t slot, std::int32_t row) const;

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
