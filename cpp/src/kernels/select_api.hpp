#pragma once
// Fused score-and-select: for each query, the n candidates with the highest offset + query.candidate.
// A candidate must pass two upper bounds on its score before it is scored in float: Cauchy-Schwarz, then the product
// of 8-bit sketches (recommenders/base/sketch.hpp), at four times the lanes. Neither can drop one that belongs on the
// list.
#include <cstdint>

namespace parlearn::kernels {

/// Candidates in a panel. A panel's mask is one 64-bit word.
inline constexpr std::int64_t kPanelWidth = 64;
/// The most queries in one call: a multiple of the tile's height, and enough to pay for fetching a panel.
inline constexpr std::int64_t kMaxSelectQueries = 192;

/// Pairs of coordinates in a chunk: the part of a sketch whose product fits 16 bits.
inline constexpr std::int64_t kChunkPairs = 32;

/// The computed score of a panel's candidate c never exceeds either of
///   ceilings[c] + query.norm * norms[c]
///   ceilings[c] + query.scale * scales[c] * (query.slack + the sum over chunks of (start + query.codes . codes)).
struct PanelHeader {
  float ceilings[kPanelWidth];
  float norms[kPanelWidth];
  float scales[kPanelWidth];
  float offsets[kPanelWidth];
  std::int32_t ids[kPanelWidth];
};

struct Panels {
  const PanelHeader* headers;
  /// For each panel, `sketch_rows` rows with a word for each candidate. A chunk is a row of starts, modulo 2^16,
  /// and then a row for each pair of codes, as signed bytes.
  const std::uint16_t* sketches;
  std::int64_t sketch_rows;
  const float* vectors;  ///< That of candidate `id` starts at id * stride.
  std::int64_t stride;
  std::int64_t rank;
};

/// A candidate on a list. The better of two has the higher score, then the higher precedence.
struct Selected {
  float score;
  std::int32_t precedence;  ///< kTopPrecedence - id; for one that loses ties, -1 - id.
};
inline constexpr std::int32_t kTopPrecedence = INT32_MAX;
/// Worse than any candidate.
inline constexpr Selected kEmptySlot = {-__builtin_inff(), INT32_MIN};

struct SelectQuery {
  const float* vector;
  const std::uint32_t* codes;  ///< For each pair, its two unsigned bytes, twice over.
  float norm;
  float scale;
  float slack;
  const std::uint64_t* masks;      ///< For each panel, the candidates to leave out, its padding among them.
  const std::int32_t* tie_losers;  ///< Ids in ascending order.
  std::int64_t n_tie_losers;
  Selected* best;  ///< In and out: a binary heap with the worst on top, at first all kEmptySlot, or a floor.
};

struct SelectKernels {
  /// Offers the candidates of panels `begin` to `end` to each query's `n` best. A score's bits depend on its query
  /// and its candidate alone.
  void (*scan)(const Panels& panels, std::int64_t begin, std::int64_t end, const SelectQuery* queries,
               std::int64_t n_queries, std::int64_t n);
};

}  // namespace parlearn::kernels
