#pragma once
// The ranker's input features. Their order is part of the model file, so add new ones at the end. A "sparse score" is
// an item's entry in the product of a profile (a weighting of the history) with a sparse item-item table, or in the sum
// of the neighbouring users' likes.
#include <array>
#include <cstdint>

#include "recommenders/blend/signals.hpp"

namespace parlearn::detail {

/// The name gives the table, and the profile: the whole history, its recent part, or the items at its last timestamp.
enum SparseScore : std::uint8_t {
  kItemKnnOfHistory,
  kItemKnnOfRecent,
  kItemKnnOfLast,
  kItemKnnByValue,  ///< The history, weighted by how far each value is above or below the usual one.
  kAfterRecent,     ///< The table of next items. kBefore... use that of previous items.
  kAfterLast,
  kBeforeRecent,
  kBeforeLast,
  kEaseOfHistory,
  kTwoHops,           ///< The item tables applied again, to the best unseen items of the other scores.
  kUserKnn,           ///< The likes of similar users, weighted by their similarity.
  kUserKnnSharpened,  ///< The same, weighted by (similarity / the highest similarity)^3.
  kSparseScores
};

inline constexpr std::array<Signal, kSparseScores> kSignalOfSparseScore{
    kItemNeighborSignal, kItemNeighborSignal, kItemNeighborSignal, kItemNeighborSignal,
    kTransitionSignal,   kTransitionSignal,   kTransitionSignal,   kTransitionSignal,
    kEaseSignal,         kItemNeighborSignal, kUserNeighborSignal, kUserNeighborSignal};

/// The sparse scores whose maximum over the unseen items is a feature too, as a measure of the evidence.
inline constexpr std::array<SparseScore, 5> kSparseScoresWithMaximum{kItemKnnOfHistory, kItemKnnOfLast, kAfterLast,
                                                                     kEaseOfHistory, kUserKnn};

/// Columns of the ranker's input. A "margin" is a dot-product score less that of the query's 20th best unseen item.
enum Feature : std::uint8_t {
  kSqrtScores = 0,  ///< sqrt(sparse score / its maximum over the query's unseen items), signed.
  kLogScores = kSqrtScores + kSparseScores,  ///< ln(1 + 100 * the same ratio), signed.
  kSparseScoreMaxima = kLogScores + kSparseScores,
  kFactorMargin = kSparseScoreMaxima + kSparseScoresWithMaximum.size(),  ///< Of the factors' score.
  kFactorTopMargin,                                                      ///< The best one's margin.
  kFactorNorm,
  kCosineToHistory,  ///< Of the item's factors with the profile's mean direction; likewise the next two.
  kCosineToRecent,
  kCosineToLast,
  kLargestCosine,      ///< With any one of the profile's latest items.
  kSoftNeighborCount,  ///< A soft count of the history's items with a high cosine.
  kSequenceMargin,
  kSequenceTopMargin,
  kItemColumns,                                          ///< The first of the item's ItemFeatures.
  kPopularityGap = kItemColumns + ItemCounts::kColumns,  ///< abs(the item's log popularity - the history's mean).
  kIsSeen,
  kSeenCount,
  kStepsSinceSeen,
  kIsLast,  ///< Whether the item was liked at the history's last timestamp.
  kTimeSinceSeen,
  kDecayedCount,
  kSeenLogValue,
  kHistoryLength,
  kHistoryRepeats,  ///< 1 - the profile's distinct items / their likes.
  kHistoryPopularity,
  kHistoryCoherence,  ///< The length of the weighted mean of the history's unit factors.
  kIdleTime,          ///< From the time since the history's last occurrence.
  kIsNextItemQuery,
  kIsKnownUser,
  kFeatures
};

/// The signal that a feature comes from, or kSignals for a feature that describes the query alone.
constexpr Signal signal_of_feature(std::int64_t feature) {
  if (feature < kSparseScoreMaxima) return kSignalOfSparseScore[feature % kSparseScores];
  if (feature < kFactorMargin) return kSignalOfSparseScore[kSparseScoresWithMaximum[feature - kSparseScoreMaxima]];
  if (feature < kSequenceMargin) return kFactorSignal;
  if (feature < kItemColumns) return kSequenceSignal;
  if (feature == kItemColumns + ItemCounts::kRepeats) return kRepeatSignal;
  if (feature < kItemColumns + ItemCounts::kTrends || feature == kPopularityGap) return kPopularitySignal;
  if (feature < kPopularityGap) return kTrendSignal;
  return feature < kHistoryLength ? kRepeatSignal : kSignals;
}

/// The features by which each signal can rank on its own.
inline constexpr std::array<std::int64_t, 15> kStandaloneFeatures{kFactorMargin,
                                                                  kSqrtScores + kItemKnnOfHistory,
                                                                  kSqrtScores + kItemKnnOfRecent,
                                                                  kSqrtScores + kUserKnn,
                                                                  kSqrtScores + kUserKnnSharpened,
                                                                  kSqrtScores + kEaseOfHistory,
                                                                  kSqrtScores + kAfterRecent,
                                                                  kSqrtScores + kAfterLast,
                                                                  kSequenceMargin,
                                                                  kItemColumns + ItemCounts::kTrends + 1,
                                                                  kItemColumns + ItemCounts::kTrends + 2,
                                                                  kItemColumns + ItemCounts::kTrends + 3,
                                                                  kItemColumns + ItemCounts::kUsers,
                                                                  kSeenCount,
                                                                  kDecayedCount};

/// A linear blend that is sound on most data. Training starts from it, and with no held-out events it is the ranker.
constexpr std::array<float, kFeatures> default_linear_weights() {
  std::array<float, kFeatures> weights{};
  weights[kSqrtScores + kItemKnnOfHistory] = 0.5F;
  weights[kSqrtScores + kItemKnnOfRecent] = 0.3F;
  weights[kSqrtScores + kItemKnnByValue] = 0.1F;
  weights[kSqrtScores + kAfterRecent] = 0.5F;
  weights[kSqrtScores + kAfterLast] = 0.3F;
  weights[kSqrtScores + kBeforeRecent] = 0.2F;
  weights[kSqrtScores + kEaseOfHistory] = 0.3F;
  weights[kSqrtScores + kUserKnn] = 0.5F;
  weights[kFactorMargin] = 0.2F;
  weights[kSequenceMargin] = 0.2F;
  weights[kItemColumns + ItemCounts::kUsers] = 0.2F;
  weights[kItemColumns + ItemCounts::kTrends + 1] = 0.1F;
  weights[kItemColumns + ItemCounts::kTrends + 2] = 0.1F;
  return weights;
}

}  // namespace parlearn::detail
