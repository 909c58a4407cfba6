#pragma once
#include <cstdint>
#include <vector>

#include "parlearn/interactions.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// Ratings that own their storage, as parallel arrays. Users and items are indices from 0.
struct Ratings {
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<float> values;

  /// A view that lasts as long as the arrays do.
  [[nodiscard]] Events events() const { return {users, items, values}; }
};

/// Generates exactly `n_ratings` distinct pairs, in shuffled order, with the same bits on any number of threads.
/// Activity is log-normal (sigma 1.1 for users, 1.7 for items), so some users and items may have no rating.
///   rating = 3.55 + user bias (sd 0.4) + item bias (sd 0.45) + rank-32 signal (sd 0.6) + noise (sd 0.7),
/// rounded into 1 to 5, with the signal's component t scaled by 1 / sqrt(t).
/// Throws std::invalid_argument on a shape that cannot hold that many pairs; also MemoryLimitError and Interrupted.
[[nodiscard]] Ratings make_ratings(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings,
                                   std::uint64_t random_state = 0, const RunContext& context = {});

/// Events part, part + n_parts, part + 2 n_parts and so on of make_ratings, with no memory for the others: what one of
/// `n_parts` processes would hold. It takes as long as making them all.
[[nodiscard]] Ratings make_ratings_part(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings, int part,
                                        int n_parts, std::uint64_t random_state = 0, const RunContext& context = {});

}  // namespace parlearn
