#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "core/sparse.hpp"
#include "parlearn/interactions.hpp"
#include "ranking/factors.hpp"

namespace parlearn::detail {

/// Lists this long tell two models apart with less noise than a top ten does, and put them in the same order.
inline constexpr std::int64_t kValidationLength = 50;

/// Held-out likes of a bounded sample of the users, so that measuring never costs users x items.
/// Every function is collective. A rank keeps its own users, and the sample is the same on any number of ranks.
class ListValidation {
 public:
  /// Takes a fifth of each sampled user's likes out of `events`. If they are too few to choose settings on,
  /// leaves them there and returns nothing.
  static std::optional<ListValidation> hold_out(Csr& events, std::uint64_t seed, Run& run);

  /// The likes among the caller's own checked events, less the pairs that are unknown to `training` or in it.
  /// Throws std::invalid_argument if none is left.
  static ListValidation of_events(const Events& events, const Csr& training, std::uint64_t seed, Run& run);

  /// The mean NDCG at kValidationLength, with the items of `training` masked.
  [[nodiscard]] double ndcg(const Csr& training, const Factors& factors, Run& run) const;

 private:
  /// likes_of(user, the user's number among all ranks') gives items in ascending order. Users with none are passed
  /// over.
  using LikesOf = std::function<std::vector<std::int32_t>(std::int32_t, std::int64_t)>;
  ListValidation(const Csr& events, const LikesOf& likes_of, std::uint64_t seed, Ranks& ranks);

  std::vector<std::int32_t> users_;
  std::vector<std::vector<std::int32_t>> likes_;  ///< Of each of users_, in ascending order.
};

}  // namespace parlearn::detail
