#pragma once
// The ranker's inputs. Their order is part of the model file: add new ones at the end.
#include <array>
#include <cstdint>

#include "recommenders/blend/signals.hpp"

namespace parlearn::detail {

/// A sparse table applied to a profile: the whole history, its recent part, or its last instant.
enum Channel : std::uint8_t {
  kSimilarToAll,
  kSimilarToRecent,
  kSimilarToLast,
  kSimilarToBest,  ///< The history, weighted by how far each value is above or below the usual one.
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
inline constexpr std::array<Channel, 5> kGaugedChannels{kSimilarToAll, kSimilarToLast, kAfterLast, kEaseOfAll,
                                                        kOfNeighbors};

enum Feature : std::uint8_t {
  kRoots = 0,  ///< Of each channel, as a share of the query's best over unseen items.
  kLogarithms = kRoots + kChannels,
  kBests = kLogarithms + kChannels,
  kFactorMargin = kBests + kGaugedChannels.size(),  ///< Over the query's 20th best unseen item.
  kFactorLead,                                      ///< The best one's margin.
  kFactorNorm,
  kCosineToAll,
  kCosineToRecent,
  kCosineToLast,
  kLargestCosine,
  kCloseItems,  ///< A soft count of the history's items with a high cosine.
  kSequenceMargin,
  kSequenceLead,
  kItemColumns,
  kPopularityGap = kItemColumns + ItemCounts::kColumns,  ///< From the history's mean.
  kIsSeen,
  kTimesSeen,
  kStepsSinceSeen,
  kIsLast,
  kTimeSinceSeen,
  kLatelySeen,
  kSeenLevel,
  kHistoryLength,
  kHistoryRepeats,
  kHistoryPopularity,
  kHistoryCoherence,
  kIdleTime,
  kAsksNext,
  kIsKnownUser,
  kFeatures
};

/// kSignals for one that describes the query alone.
constexpr Signal signal_of_feature(std::int64_t feature) {
  if (feature < kBests) return kSignalOfChannel[feature % kChannels];
  if (feature < kFactorMargin) return kSignalOfChannel[kGaugedChannels[feature - kBests]];
  if (feature < kSequenceMargin) return kFactorSignal;
  if (feature < kItemColumns) return kSequenceSignal;
  if (feature == kItemColumns + ItemCounts::kRepeats) return kRepeatSignal;
  if (feature < kItemColumns + ItemCounts::kTrends || feature == kPopularityGap) return kPopularitySignal;
  if (feature < kPopularityGap) return kTrendSignal;
  return feature < kHistoryLength ? kRepeatSignal : kSignals;
}

/// The features by which each signal can rank on its own.
inline constexpr std::array<std::int64_t, 15> kStandaloneFeatures{kFactorMargin,
                                                                  kRoots + kSimilarToAll,
                                                                  kRoots + kSimilarToRecent,
                                                                  kRoots + kOfNeighbors,
                                                                  kRoots + kOfNearestNeighbors,
                                                                  kRoots + kEaseOfAll,
                                                                  kRoots + kAfterRecent,
                                                                  kRoots + kAfterLast,
                                                                  kSequenceMargin,
                                                                  kItemColumns + ItemCounts::kTrends + 1,
                                                                  kItemColumns + ItemCounts::kTrends + 2,
                                                                  kItemColumns + ItemCounts::kTrends + 3,
                                                                  kItemColumns + ItemCounts::kUsers,
                                                                  kTimesSeen,
                                                                  kLatelySeen};

/// A linear blend that is sound on most data. Training starts from it, and with no held-out events it is the ranker.
constexpr std::array<float, kFeatures> fixed_blend() {
  std::array<float, kFeatures> weights{};
  weights[kRoots + kSimilarToAll] = 0.5F;
  weights[kRoots + kSimilarToRecent] = 0.3F;
  weights[kRoots + kSimilarToBest] = 0.1F;
  weights[kRoots + kAfterRecent] = 0.5F;
  weights[kRoots + kAfterLast] = 0.3F;
  weights[kRoots + kBeforeRecent] = 0.2F;
  weights[kRoots + kEaseOfAll] = 0.3F;
  weights[kRoots + kOfNeighbors] = 0.5F;
  weights[kFactorMargin] = 0.2F;
  weights[kSequenceMargin] = 0.2F;
  weights[kItemColumns + ItemCounts::kUsers] = 0.2F;
  weights[kItemColumns + ItemCounts::kTrends + 1] = 0.1F;
  weights[kItemColumns + ItemCounts::kTrends + 2] = 0.1F;
  return weights;
}

}  // namespace parlearn::detail
