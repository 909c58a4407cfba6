#pragma once
#include <cstdint>

#include "parlearn/id_map.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

/// Events in any order, as parallel arrays: user `users[e]` gave item `items[e]` the value `values[e]`.
/// Users and items are indices from 0. Only validation data may hold kUnknown.
struct Events {
  Span<const std::int32_t> users;
  Span<const std::int32_t> items;
  RealSpan values;  ///< Empty means that every value is 1.
};

/// Training data: events with no pair twice, and the ids that their indices stand for.
struct Interactions {
  Events events;
  IdMap user_ids;  ///< Left empty, the ids are the indices themselves, up to the largest one used.
  IdMap item_ids;
};

}  // namespace parlearn
