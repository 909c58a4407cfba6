#pragma once
// Exact top-N selection by inner product, with the bounds that select_api.hpp describes.
#include <cstdint>

#include "kernels/rows.hpp"
#include "kernels/select_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kTileQueries = 6;
inline constexpr std::int64_t kWordVectors = 2;  // with 6 queries, 12 sums and their operands fit 16 registers
inline constexpr std::int64_t kWordLanes = 2 * kLanes;

// Without branches, since the outcome is as good as random.
inline bool is_worse(Selected left, Selected right) {
  const auto tie = static_cast<int>(left.score == right.score) & static_cast<int>(left.precedence < right.precedence);
  return (static_cast<int>(left.score < right.score) | tie) != 0;
}

inline void replace_worst(Selected* heap, std::int64_t size, Selected entry) {
  std::int64_t hole = 0;
  for (std::int64_t child = 1; child < size; child = (2 * hole) + 1) {
    if (child + 1 < size) child += static_cast<std::int64_t>(is_worse(heap[child + 1], heap[child]));
    if (!is_worse(heap[child], entry)) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = entry;
}

inline bool loses_ties(const SelectQuery& query, std::int32_t id) {
  if (query.n_tie_losers == 0) return false;
  const std::int32_t* first = query.tie_losers;
  for (std::int64_t size = query.n_tie_losers; size > 1; size -= size / 2) {
    first += first[size / 2] <= id ? size / 2 : 0;
  }
  return *first == id;
}

inline float unpadded_dot(const float* left, const float* right, std::int64_t size) {
  Vec sums{};
  std::int64_t index = 0;
  for (; index + kLanes <= size; index += kLanes) sums = multiply_add(load(left + index), load(right + index), sums);
  float total = sum(sums);
  for (; index < size; ++index) total += left[index] * right[index];
  return total;
}

// A lone query has no other's work to overlap its cache misses with.
inline void prefetch_hits(const Panels& panels, const PanelHeader& header, std::uint64_t hits) {
  for (; hits != 0; hits &= hits - 1) {
    prefetch_row<0>(panels.vectors + (header.ids[__builtin_ctzll(hits)] * panels.stride), Width<0>{panels.rank});
  }
}

// Scores the candidates whose bits are set in `hits`, and lists those that are good enough. A round takes one from
// every query, so that the dot products overlap. Never inlined, so that all scores come from the same instructions.
__attribute__((noinline)) inline void score_hits(const Panels& panels, const PanelHeader& header,
                                                 const SelectQuery** queries, std::uint64_t* hits,
                                                 std::int64_t n_queries, std::int64_t n) {
  struct ScoredCandidate {
    const SelectQuery* query;
    float score;
    std::int32_t id;
  };
  ScoredCandidate scored[kMaxSelectQueries];
  while (n_queries > 0) {
    std::int64_t n_left = 0;
    for (std::int64_t index = 0; index < n_queries; ++index) {
      const std::uint64_t left = hits[index];
      queries[n_left] = queries[index];
      hits[n_left] = left;
      n_left += static_cast<std::int64_t>(left != 0);
    }
    n_queries = n_left;

    std::int64_t n_scored = 0;
    for (std::int64_t index = 0; index < n_queries; ++index) {
      const SelectQuery* query = queries[index];
      const int column = __builtin_ctzll(hits[index]);
      hits[index] &= hits[index] - 1;
      const std::int32_t id = header.ids[column];
      const float score =
          header.offsets[column] + unpadded_dot(query->vector, panels.vectors + (id * panels.stride), panels.rank);
      scored[n_scored] = {query, score, id};
      n_scored += static_cast<std::int64_t>(score >= query->best[0].score);
    }

    for (std::int64_t index = 0; index < n_scored; ++index) {
      const auto [query, score, id] = scored[index];
      const Selected entry{score, loses_ties(*query, id) ? -1 - id : kTopPrecedence - id};
      if (is_worse(query->best[0], entry)) replace_worst(query->best, n, entry);
    }
  }
}

// One chunk's sketch products for a tile: `rows` points at the chunk's starts, in the tile's first column.
template <std::int64_t kQueries>
inline void multiply_tile(const std::uint16_t* rows, const SelectQuery* const* queries, std::int64_t first_pair,
                          std::int64_t n_pairs, std::uint16_t* products) {
  const std::uint32_t* codes[kQueries];
  Words sums[kQueries][kWordVectors];
#pragma GCC unroll 8
  for (std::int64_t q = 0; q < kQueries; ++q) {
    codes[q] = queries[q]->codes + first_pair;
    for (std::int64_t v = 0; v < kWordVectors; ++v) sums[q][v] = load(rows + (v * kWordLanes));
  }
#pragma GCC unroll 1
  for (std::int64_t pair = 0; pair < n_pairs; ++pair) {
    rows += kPanelWidth;
#pragma GCC unroll 8
    for (std::int64_t q = 0; q < kQueries; ++q) {
      const Words weights = broadcast_two_words(codes[q][pair]);
      for (std::int64_t v = 0; v < kWordVectors; ++v) {
        sums[q][v] += multiply_byte_pairs(weights, load(rows + (v * kWordLanes)));
      }
    }
  }
#pragma GCC unroll 8
  for (std::int64_t q = 0; q < kQueries; ++q) {
    for (std::int64_t v = 0; v < kWordVectors; ++v) store(products + (q * kPanelWidth) + (v * kWordLanes), sums[q][v]);
  }
}

// The panel's unmasked candidates whose bound, ceiling + weight * term_at(column), reaches the query's list.
template <class TermAt>
inline std::uint64_t passing_candidates(const Panels& panels, std::int64_t panel, const SelectQuery& query,
                                        float weight, const TermAt& term_at) {
  const float* ceilings = panels.headers[panel].ceilings;
  const Vec threshold = broadcast(query.best[0].score);
  std::uint64_t passing = 0;
#pragma GCC unroll 16
  for (std::int64_t column = 0; column < kPanelWidth; column += kLanes) {
    const Vec bound = multiply_add(broadcast(weight), term_at(column), load(ceilings + column));
    passing |= lanes_at_least(bound, threshold) << column;
  }
  return passing & ~query.masks[panel];
}

// Writes, for each of kQueries queries, the candidates that pass the sketches' bound.
template <std::int64_t kQueries>
void screen_tile(const Panels& panels, std::int64_t panel, const SelectQuery* const* queries, std::uint64_t* hits) {
  const std::int64_t n_pairs = (panels.rank + 1) / 2;
  const std::uint16_t* rows = panels.sketches + (panel * panels.sketch_rows * kPanelWidth);
  alignas(64) std::uint16_t products[kQueries * kPanelWidth];
  alignas(64) float earlier_chunks[kQueries * kPanelWidth];
  std::int64_t pair = 0;
  const auto total_at = [&](std::int64_t q, std::int64_t column) {
    const std::int64_t place = (q * kPanelWidth) + column;
    return load_signed_words(products + place) +
           (pair == 0 ? broadcast(queries[q]->slack) : load(earlier_chunks + place));
  };
  for (;; pair += kChunkPairs, rows += (kChunkPairs + 1) * kPanelWidth) {
    const bool is_last = n_pairs - pair <= kChunkPairs;
    for (std::int64_t column = 0; column < kPanelWidth; column += kWordVectors * kWordLanes) {
      multiply_tile<kQueries>(rows + column, queries, pair, is_last ? n_pairs - pair : kChunkPairs, products + column);
    }
    if (is_last) break;
    for (std::int64_t q = 0; q < kQueries; ++q) {
      for (std::int64_t column = 0; column < kPanelWidth; column += kLanes) {
        store(earlier_chunks + (q * kPanelWidth) + column, total_at(q, column));
      }
    }
  }
  const float* scales = panels.headers[panel].scales;
  for (std::int64_t q = 0; q < kQueries; ++q) {
    hits[q] = passing_candidates(panels, panel, *queries[q], queries[q]->scale,
                                 [&](std::int64_t column) { return total_at(q, column) * load(scales + column); });
  }
}

// Covers the queries with tiles of kQueries, and what is left with a lower one.
template <std::int64_t kQueries>
void screen(const Panels& panels, std::int64_t panel, const SelectQuery* const* queries, std::int64_t n_queries,
            std::uint64_t* hits) {
  for (; n_queries >= kQueries; n_queries -= kQueries, queries += kQueries, hits += kQueries) {
    screen_tile<kQueries>(panels, panel, queries, hits);
  }
  if constexpr (kQueries > 1) screen<kQueries - 1>(panels, panel, queries, n_queries, hits);
}

// Each stage packs its survivors together without a branch, so that tiles stay full and little is mispredicted.
inline void scan(const Panels& panels, std::int64_t begin, std::int64_t end, const SelectQuery* queries,
                 std::int64_t n_queries, std::int64_t n) {
  const SelectQuery* survivors[kMaxSelectQueries];
  std::uint64_t hits[kMaxSelectQueries];
  for (std::int64_t panel = begin; panel < end; ++panel) {
    const PanelHeader& header = panels.headers[panel];
    const auto norm_at = [&](std::int64_t column) { return load(header.norms + column); };
    std::int64_t n_survivors = 0;
    for (const SelectQuery* query = queries; query < queries + n_queries; ++query) {
      survivors[n_survivors] = query;
      n_survivors += static_cast<std::int64_t>(passing_candidates(panels, panel, *query, query->norm, norm_at) != 0);
    }

    screen<kTileQueries>(panels, panel, survivors, n_survivors, hits);
    if (n_survivors == 1) prefetch_hits(panels, header, hits[0]);
    score_hits(panels, header, survivors, hits, n_survivors, n);
  }
}

inline constexpr SelectKernels kSelectKernels{scan};

}  // namespace
}  // namespace parlearn::kernels
