#include "recommenders/blend/user_neighbors.hpp"

#include <algorithm>
#include <cmath>

#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {
namespace {

// These caps bound the time of one query. No separate tuning of them is recorded.
constexpr std::int64_t kNearestUsers = 200;
constexpr std::int64_t kMaxItemsPerUser = 100;
constexpr std::int64_t kMaxUsersPerItem = 250;
constexpr std::int64_t kMaxPostings = 6000;  // entries of the inverted index users_of that one query reads

void scale_entries(Csr& matrix, const std::vector<float>& rows, const std::vector<float>& cols, Run& run) {
  for_each_row(matrix, run, [&](std::int32_t row) {
    for (std::int64_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      matrix.values[at] *= (rows.empty() ? 1 : rows[row]) * cols[matrix.indices[at]];
    }
  });
}

}  // namespace

UserNeighborIndex::UserNeighborIndex(const Csr& likes, Run& run) : items_of(cap_rows(likes, kMaxItemsPerUser, run)) {
  Csr by_item = transpose(likes, run);
  for (float& weight : items_of.values) weight *= weight * weight;  // favours the neighbours' recent likes
  scale_entries(items_of, {}, inverse_row_sums(by_item, 0.15, run), run);
  scale_entries(by_item, inverse_row_sums(by_item, 0.5, run), inverse_row_sums(likes, 0.5, run), run);
  users_of = cap_rows(by_item, kMaxUsersPerItem, run);
}

const std::vector<ScoredId>& UserNeighborSearch::nearest(const UserNeighborIndex& index, Span<const ScoredId> profile,
                                                         std::int32_t except) {
  const Csr& users_of = index.users_of;
  std::int64_t n_postings = 0;
  std::int64_t n_items = 0;
  while (n_items < profile.size() && n_postings < kMaxPostings)
    n_postings += users_of.row_size(profile[n_items++].id());
  unsigned bits = 4;
  while ((std::int64_t{1} << bits) < 3 * n_postings) ++bits;
  slots_.resize(std::max(slots_.size(), std::size_t{1} << bits));
  filled_.resize(n_postings);
  std::size_t n_filled = 0;
  for (const ScoredId item : Span(profile.data(), n_items)) {
    const float weight = item.score();
    for (std::int64_t at = users_of.offsets[item.id()]; at < users_of.offsets[item.id() + 1]; ++at) {
      const std::int32_t key = users_of.indices[at] + 1;
      std::uint32_t place = (static_cast<std::uint32_t>(key) * 0x9E3779B1U) >> (32 - bits);
      // The product is 0 if the slot is this user's or is empty: one branch, which is seldom taken.
      while (std::int64_t{slots_[place].user_plus_one ^ key} * slots_[place].user_plus_one != 0) {
        place = (place + 1) & ((1U << bits) - 1);
      }
      filled_[n_filled] = place;
      n_filled += static_cast<std::size_t>(slots_[place].user_plus_one == 0);
      slots_[place] = {key, slots_[place].similarity + (weight * users_of.values[at])};
    }
  }
  filled_.resize(n_filled);
  best_.reset(kNearestUsers, TopK::kPositive);
  for (const std::uint32_t place : filled_) {
    const Slot slot = std::exchange(slots_[place], {});
    if (slot.user_plus_one - 1 != except) best_.offer(slot.user_plus_one - 1, slot.similarity);
  }
  return best_.best_first();
}

}  // namespace parlearn::detail
