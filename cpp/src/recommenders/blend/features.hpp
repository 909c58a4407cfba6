#pragma once
// The ranker's input features. Their order is part of the model file, so add new ones at the end. A "channel" is one
// sparse score: an item-item table times a weighting of the history.
#include <array>
#include <cstdint>

#include "recommenders/blend/signals.hpp"

namespace parlearn::detail {

/// A sparse table applied to a profile: the whole history, its recent part, or its last instant.
enum Channel : std::uint8_t {
  kSimilarToAll,
  kSimilarToRecent,
  kSimilarToLast,
  kSimilarByValue,  ///< The history, weighted by how far each value is above or below the usual one.
  kAfterRecent,
  kAfterLast,
  kBeforeRecent,
  kBeforeLast,
  kEaseOfAll,
  kTwoHops,
  kOfNeighbors,
  kOfNearestNeighbors,
  kChannels
};

inline constexpr std::array<Signal, kChannels> kSignalOfChannel{
    kItemNeighborSignal, kItemNeighborSignal, kItemNeighborSignal, kItemNeighborSignal,
    kTransitionSignal,   kTransitionSignal,   kTransitionSignal,   kTransitionSignal,
    kEaseSignal,         kItemNeighborSignal, kUserNeighborSignal, kUserNeighborSignal};

/// The channels whose best value is a feature too, as a measure of the evidence.
inline constexpr std::array<Channel, 5> kChannelsWithMaximum{kSimilarToAll, kSimilarToLast, kAfterLast, kEaseOfAll,
                                                             kOfNeighbors};

enum Feature : std::uint8_t {
  kSqrtScores = 0,  ///< sqrt(channel / its maximum over the query's unseen items), signed.
  kLogScores = kSqrtScores + kChannels,
  kChannelMaxima = kLogScores + kChannels,
  kFactorMargin = kChannelMaxima + kChannelsWithMaximum.size(),  ///< Over the query's 20th best unseen item.
  kFactorTopMargin,                                              ///< The best one's margin.
  kFactorNorm,
  kCosineToAll,
  kCosineToRecent,
  kCosineToLast,
  kLargestCosine,
  kCloseItems,  ///< A soft count of the history's items with a high cosine.
  kSequenceMargin,
  kSequenceTopMargin,
  kItemColumns,
  kPopularityGap = kItemColumns + ItemCounts::kColumns,  ///< From the history's mean.
  kIsSeen,
  kSeenCount,
  kStepsSinceSeen,
  kIsLast,
  kTimeSinceSeen,
  kDecayedCount,
  kSeenLogValue,
  kHistoryLength,
  kHistoryRepeats,
  kHistoryPopularity,
  kHistoryCoherence,
  kIdleTime,
  kIsNextItemQuery,
  kIsKnownUser,
  kFeatures
};

/// kSignals for one that describes the query alone.
constexpr Signal signal_of_feature(std::int64_t feature) {
  if (feature < kChannelMaxima) return kSignalOfChannel[feature % kChannels];
  if (feature < kFactorMargin) return kSignalOfChannel[kChannelsWithMaximum[feature - kChannelMaxima]];
  if (feature < kSequenceMargin) return kFactorSignal;
  if (feature < kItemColumns) return kSequenceSignal;
  if (feature == kItemColumns + ItemCounts::kRepeats) return kRepeatSignal;
  if (feature < kItemColumns + ItemCounts::kTrends || feature == kPopularityGap) return kPopularitySignal;
  if (feature < kPopularityGap) return kTrendSignal;
  return feature < kHistoryLength ? kRepeatSignal : kSignals;
}

/// The features by which each signal can rank on its own.
inline constexpr std::array<std::int64_t, 15> kStandaloneFeatures{kFactorMargin,
                                                                  kSqrtScores + kSimilarToAll,
                                                                  kSqrtScores + kSimilarToRecent,
                                                                  kSqrtScores + kOfNeighbors,
                                                                  kSqrtScores + kOfNearestNeighbors,
                                                                  kSqrtScores + kEaseOfAll,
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
constexpr std::array<float, kFeatures> fixed_blend() {
  std::array<float, kFeatures> weights{};
  weights[kSqrtScores + kSimilarToAll] = 0.5F;
  weights[kSqrtScores + kSimilarToRecent] = 0.3F;
  weights[kSqrtScores + kSimilarByValue] = 0.1F;
  weights[kSqrtScores + kAfterRecent] = 0.5F;
  weights[kSqrtScores + kAfterLast] = 0.3F;
  weights[kSqrtScores + kBeforeRecent] = 0.2F;
  weights[kSqrtScores + kEaseOfAll] = 0.3F;
  weights[kSqrtScores + kOfNeighbors] = 0.5F;
  weights[kFactorMargin] = 0.2F;
  weights[kSequenceMargin] = 0.2F;
  weights[kItemColumns + ItemCounts::kUsers] = 0.2F;
  weights[kItemColumns + ItemCounts::kTrends + 1] = 0.1F;
  weights[kItemColumns + ItemCounts::kTrends + 2] = 0.1F;
  return weights;
}

}  // namespace parlearn::detail
