#include "recommenders/base/user_shard.hpp"

#include <stdexcept>
#include <string>

namespace parlearn::detail {

void UserShard::require_factors(Span<const std::int32_t> users) const {
  const std::int32_t* unknown = gathered ? users.end() : std::find(users.begin(), users.end(), kUnknown);
  if (unknown == users.end()) return;
  throw std::invalid_argument("users[" + std::to_string(unknown - users.begin()) + "] is not one of rank " +
                              std::to_string(rank) +
                              "'s own users, and without gather a rank knows no others: ask each rank about its own "
                              "users, or save the model on all ranks and load the file");
}

void UserShard::require_events(Span<const std::int32_t> users) const {
  for (std::int64_t place = 0; place < users.size(); ++place) {
    if (users[place] == kUnknown || (users[place] >= first() && users[place] < end())) continue;
    throw std::invalid_argument("exclude_seen needs the training events of users[" + std::to_string(place) +
                                "], which are on rank " + std::to_string(owners.owner(users[place])) +
                                ": ask each rank about its own users, turn exclude_seen off, or save the model on all "
                                "ranks and load the file");
  }
}

void UserShard::refuse(std::string_view call, std::string_view remedy) const {
  throw std::invalid_argument(std::string(call) + " needs the whole model, but this one was fitted on several ranks, " +
                              "and has only rank " + std::to_string(rank) + "'s " +
                              (gathered ? "training events: " : "users: ") + std::string(remedy));
}

}  // namespace parlearn::detail
