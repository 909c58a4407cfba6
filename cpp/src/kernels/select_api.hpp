#pragma once
// Fused score-and-select: for each query, the n candidates with the highest offset + query.candidate.
#include <cstdint>

namespace parlearn::kernels {

/// Candidates in a panel. A panel's mask is one 64-bit word.
inline constexpr std::int64_t kPanelWidth = 64;
/// The most queries in one call: a multiple of the tile's height, and enough to pay for fetching a panel.
inline constexpr std::int64_t kMaxSelectQueries = 192;

/// What a panel's candidates have besides their vectors.
/// The computed score of candidate c never exceeds ceilings[c] + |query| norms[c].
struct PanelHeader {
  float ceilings[kPanelWidth];
  float norms[kPanelWidth];
  float offsets[kPanelWidth];
  std::int32_t ids[kPanelWidth];
};

struct Panels {
  const PanelHeader* headers;
  const float* values;  ///< Panel by panel, `rank` rows of kPanelWidth: the candidates are the columns.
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
  float norm;                      ///< At least the vector's length.
  const std::uint64_t* masks;      ///< For each panel, the candidates to leave out, its padding among them.
  const std::int32_t* tie_losers;  ///< Ids in ascending order.
  std::int64_t n_tie_losers;
  Selected* best;  ///< In and out: a binary heap with the worst on top, at first all kEmptySlot.
};

struct SelectKernels {
  /// Offers the candidates of panels `begin` to `end` to each query's `n` best. A score's bits depend on its query
  /// and its candidate alone.
  void (*scan)(const Panels& panels, std::int64_t begin, std::int64_t end, const SelectQuery* queries,
               std::int64_t n_queries, std::int64_t n);
};

}  // namespace parlearn::kernels
