#pragma once
#include <cstdint>

#include "kernels/select_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kTileQueries = 6;

// A tile's width in vectors. Its sums, a row of candidates and a broadcast fill the registers.
// A lone query takes more, so that enough independent sums hide the multiplier's latency.
constexpr std::int64_t tile_vectors(std::int64_t queries) {
  if (queries == 1) return kLanes == 16 ? 4 : 8;
  return kRegisters / 8;
}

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

// Offers the candidates whose bits are set in `hits`.
inline void offer(const SelectQuery& query, std::int64_t n, const float* scores, const std::int32_t* ids,
                  std::uint64_t hits) {
  for (; hits != 0; hits &= hits - 1) {
    const int column = __builtin_ctzll(hits);
    const std::int32_t id = ids[column];
    const Selected entry{scores[column], loses_ties(query, id) ? -1 - id : kTopPrecedence - id};
    if (is_worse(query.best[0], entry)) replace_worst(query.best, n, entry);
  }
}

// Scores the candidates of a panel from column `first` on. Scores leave the registers only if one can enter a list.
template <std::int64_t kQueries>
void scan_tile(const Panels& panels, std::int64_t panel, std::int64_t first, const SelectQuery* const* queries,
               std::int64_t n) {
  constexpr std::int64_t kVectors = tile_vectors(kQueries);
  const PanelHeader& header = panels.headers[panel];
  const float* vectors[kQueries];
  Vec sums[kQueries][kVectors];
#pragma GCC unroll 8
  for (std::int64_t q = 0; q < kQueries; ++q) {
    vectors[q] = queries[q]->vector;
#pragma GCC unroll 8
    for (std::int64_t v = 0; v < kVectors; ++v) sums[q][v] = load(header.offsets + first + (v * kLanes));
  }

  const float* row = panels.values + (panel * panels.rank * kPanelWidth) + first;
  for (std::int64_t factor = 0; factor < panels.rank; ++factor, row += kPanelWidth) {
#pragma GCC unroll 8
    for (std::int64_t q = 0; q < kQueries; ++q) {
      const Vec weight = broadcast(vectors[q][factor]);
#pragma GCC unroll 8
      for (std::int64_t v = 0; v < kVectors; ++v)
        sums[q][v] = multiply_add(weight, load(row + (v * kLanes)), sums[q][v]);
    }
  }

  float scores[kQueries][kVectors * kLanes];
  std::uint64_t hits[kQueries];
  std::uint64_t any_hit = 0;
#pragma GCC unroll 8
  for (std::int64_t q = 0; q < kQueries; ++q) {
    const Vec threshold = broadcast(queries[q]->best[0].score);
    std::uint64_t passing = 0;
#pragma GCC unroll 8
    for (std::int64_t v = 0; v < kVectors; ++v) passing |= lanes_at_least(sums[q][v], threshold) << (v * kLanes);
    hits[q] = passing & ~(queries[q]->masks[panel] >> first);
    any_hit |= hits[q];
  }
  if (any_hit == 0) return;
#pragma GCC unroll 8
  for (std::int64_t q = 0; q < kQueries; ++q) {
#pragma GCC unroll 8
    for (std::int64_t v = 0; v < kVectors; ++v) store(scores[q] + (v * kLanes), sums[q][v]);
  }
  for (std::int64_t q = 0; q < kQueries; ++q) offer(*queries[q], n, scores[q], header.ids + first, hits[q]);
}

// Covers the queries with tiles of kQueries, and what is left with a lower one.
template <std::int64_t kQueries>
void scan_panel(const Panels& panels, std::int64_t panel, const SelectQuery* const* queries, std::int64_t n_queries,
                std::int64_t n) {
  for (; n_queries >= kQueries; n_queries -= kQueries, queries += kQueries) {
    for (std::int64_t first = 0; first < kPanelWidth; first += tile_vectors(kQueries) * kLanes) {
      scan_tile<kQueries>(panels, panel, first, queries, n);
    }
  }
  if constexpr (kQueries > 1) scan_panel<kQueries - 1>(panels, panel, queries, n_queries, n);
}

// False if, by the Cauchy-Schwarz inequality, no candidate of the panel can enter the query's list.
inline bool may_improve(const SelectQuery& query, const PanelHeader& header, std::uint64_t mask) {
  const Vec norm = broadcast(query.norm);
  const Vec threshold = broadcast(query.best[0].score);
  std::uint64_t passing = 0;
#pragma GCC unroll 16
  for (std::int64_t column = 0; column < kPanelWidth; column += kLanes) {
    const Vec bound = multiply_add(norm, load(header.norms + column), load(header.ceilings + column));
    passing |= lanes_at_least(bound, threshold) << column;
  }
  return (passing & ~mask) != 0;
}

inline void scan(const Panels& panels, std::int64_t begin, std::int64_t end, const SelectQuery* queries,
                 std::int64_t n_queries, std::int64_t n) {
  const SelectQuery* hopeful[kMaxSelectQueries];
  for (std::int64_t panel = begin; panel < end; ++panel) {
    std::int64_t n_hopeful = 0;
    for (const SelectQuery* query = queries; query < queries + n_queries; ++query) {
      hopeful[n_hopeful] = query;
      n_hopeful += static_cast<std::int64_t>(may_improve(*query, panels.headers[panel], query->masks[panel]));
    }
    scan_panel<kTileQueries>(panels, panel, hopeful, n_hopeful, n);
  }
}

inline constexpr SelectKernels kSelectKernels{scan};

}  // namespace
}  // namespace parlearn::kernels
