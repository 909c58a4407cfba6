#pragma once
// Fits the signals on an inner past, the ranker on its future, and then the signals on everything.
#include <cstdint>
#include <optional>
#include <vector>

#include "recommenders/blend/held_out_lists.hpp"

namespace parlearn::detail {

struct BlendSettings {
  std::int64_t n_factors = 64;
  Split split = Split::kAuto;
  std::optional<SignalSet> signals;  ///< Left empty, those that pay on the inner future.
  std::uint64_t seed = 0;
  std::optional<Events> validation{};  ///< Checked events, which then stand for the inner future.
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

/// `log` lists the same events; see history.hpp.
TrainedBlend train_blend(const Csr& events, const Timeline& log, const TimeAxis& axis, bool are_counts,
                         const BlendSettings& settings, std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
