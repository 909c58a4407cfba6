#pragma once
// The validation split on which a ranking model tunes its settings. The training part is called the past, and the
// held-out part the future. Every function that takes a Run is collective: a rank keeps its own users, and the split is
// the same on any number of ranks.
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/interactions.hpp"
#include "recommenders/base/timeline.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {

/// Lists this long tell two models apart with less noise than a top ten does, and put them in the same order.
inline constexpr std::int64_t kValidationLength = 50;

enum class Split : std::uint8_t {
  kAuto,    ///< The first of the others that the data allows, and that gives enough users to rank for.
  kTime,    ///< The latest occurrences of the whole log.
  kLast,    ///< Each sampled user's last occurrence, and any at its time.
  kRandom,  ///< A fifth of each sampled user's liked items, with all their occurrences.
};

inline constexpr std::array<Choice<Split>, 4> kSplits{
    {{"auto", Split::kAuto}, {"time", Split::kTime}, {"last", Split::kLast}, {"random", Split::kRandom}}};

/// What one user went on to like. Both lists ascend.
struct HeldOutUser {
  std::int32_t user = 0;
  std::vector<std::int32_t> likes{};    ///< Items that are not in the user's past.
  std::vector<std::int32_t> repeats{};  ///< Items that are.
};

/// The mean over the users of all ranks, or 0 if there are none.
double mean_of_users(const std::vector<double>& scores, Run& run);

/// Held-out likes of a bounded sample of the users, in random order, so that measuring never costs users x items.
struct HeldOutLikes {
  /// Takes the list of users[query]. Threads may deliver different queries at once.
  using Deliver = std::function<void(std::int64_t query, Span<const std::int32_t> list)>;

  /// The likes among the caller's own checked events, less the pairs that are unknown to `training` or in it.
  /// Throws std::invalid_argument if none is left.
  static HeldOutLikes of_events(const Events& events, const Csr& training, std::uint64_t seed, Run& run);

  /// The mean NDCG at kValidationLength of the lists that make_lists delivers, one for each query, which leave out
  /// the user's past. Users with only repeats do not count.
  [[nodiscard]] double ndcg(const std::function<void(const Deliver&)>& make_lists, Run& run) const;
  /// The same for each of this rank's users who count.
  [[nodiscard]] std::vector<double> user_ndcgs(const std::function<void(const Deliver&)>& make_lists) const;

  std::int32_t n_items = 0;
  std::vector<HeldOutUser> users{};
};

struct HoldOutOptions {
  Split split = Split::kAuto;
  std::uint64_t seed = 0;
  bool are_counts = false;  ///< A pair's past value is the sum of its past occurrences, and not the latest.
  bool skips_last = false;  ///< kAuto passes over kLast, which holds out one like per user and so is noisier.
};

/// The past has the rows and columns of the whole, some of them empty, and nothing of the future.
struct HoldOut {
  Split split = Split::kRandom;  ///< Never kAuto.
  Csr events;
  std::optional<Timeline> timeline;
  HeldOutLikes future;
};

/// Splits events with the caller's values, and the timeline that they were merged from. Empty if too few likes would be
/// held out to choose settings on. Throws OptionError, naming validation_split, if the data lacks the times or the
/// order for the split that is asked for.
std::optional<HoldOut> hold_out(const Csr& events, const std::optional<Timeline>& timeline,
                                const HoldOutOptions& options, Run& run);

}  // namespace parlearn::detail
