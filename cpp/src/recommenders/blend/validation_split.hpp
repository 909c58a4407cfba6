#pragma once
// Splits the log into a training part, the past, on which the signals are fitted, and held-out queries, on which the
// ranker is trained. The signals never see a query's targets.
#include <cstdint>
#include <vector>

#include "recommenders/base/decay.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/blend/history.hpp"

namespace parlearn::detail {

struct HeldOutQuery {
  std::int32_t user = 0;
  /// True to query as a user of the model, whose history is the user's row of the past. Otherwise the query is an
  /// anonymous history: the places `begin` to `end` of the whole log, or that same row if the range is empty.
  bool is_known = false;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::vector<std::int32_t> targets{};  ///< Distinct likes, in ascending order.
};

struct ValidationSplit {
  Timeline past;
  TimeAxis axis;                      ///< As it was when the past ended.
  std::vector<HeldOutQuery> queries;  ///< In random order.
};

/// Resolves kAuto. Throws OptionError if the log lacks the times or the order for the split.
Split choose_split(Split asked, const Timeline& log, const TimeAxis& axis);

/// At most about `n_queries` queries. Each round holds out other events: for kTime, the window before the last round's.
ValidationSplit make_validation_split(const Timeline& log, const TimeAxis& axis, Split split, int round,
                                      std::int64_t n_queries, std::uint64_t seed, Run& run);

/// The whole log as the past, and the caller's own checked events as its future.
ValidationSplit split_from_validation_events(const Timeline& log, const TimeAxis& axis, const Events& events,
                                             std::int64_t n_queries, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
