#pragma once
// Trains the blend by stacking: fits the signals on a training split, the ranker on the held-out events, and then the
// signals again on all the data.
#include <cstdint>
#include <optional>
#include <vector>

#include "recommenders/blend/training_lists.hpp"

namespace parlearn::detail {

struct BlendSettings {
  std::int64_t n_factors = 64;
  Split split = Split::kAuto;
  std::optional<SignalSet> signals;  ///< Left empty, they are selected on the validation set.
  std::uint64_t seed = 0;
  std::optional<Events> validation{};  ///< Checked events, which are then used as the validation set.
};

struct TrainedBlend {
  Split split;  ///< Never kAuto.
  Signals signals;
  Factors factors;
  RoBiRankOptions factor_settings;
  RankerNetwork ranker;
  SignalSet measured;  ///< The signals that `scores` has figures for. None if nothing could be held out.
  SignalScores scores;
};

/// `log` has the occurrences that `events` was merged from, or is unordered_log(events).
TrainedBlend train_blend(const Csr& events, const Timeline& log, const TimeAxis& axis, bool are_counts,
                         const BlendSettings& settings, std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
