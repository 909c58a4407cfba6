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

/// What becomes of a pair of a user and an item that occurs more than once.
enum class Duplicates : std::uint8_t {
  kAuto,   ///< kSum for counts and for events without values, else kLast.
  kLast,   ///< The latest value is kept: by time, and among equal times the later row's.
  kSum,    ///< The values add up.
  kError,  ///< Throws std::invalid_argument.
  kMean,   ///< The values are averaged. Not for partial_fit.
};

/// What is known of when events happened.
enum class TimeKind : std::uint8_t {
  kNone,
  kOrder,    ///< Each user's rows are in the order in which they happened.
  kNumbers,  ///< Times in a unit of the caller's.
  kDates,    ///< Times since 1970 began, in UTC.
};

/// The time of each event, in one of two arrays that somebody else owns. Only kNumbers and kDates have one.
struct Times {
  TimeKind kind = TimeKind::kNone;
  Span<const std::int64_t> integers{};
  Span<const double> reals{};
  double ticks_per_second = 1;  ///< Of dates: 1000 if they are in milliseconds.
};

/// The rows of a log, in which a pair may occur many times.
struct Occurrences {
  Events events{};
  Times times{};
  Duplicates duplicates = Duplicates::kAuto;  ///< How they merge into one event for each pair.
};

/// Training data: events with no pair twice, and the ids that their indices stand for.
struct Interactions {
  Events events;
  IdMap user_ids;  ///< Left empty, the ids are the indices themselves, up to the largest one used.
  IdMap item_ids;
  /// Optional: the rows that `events` were merged from, as EventLog gives them. With times or an order, a model
  /// keeps them.
  Occurrences occurrences{};
  /// The values are quantities, which add up and never come to less than 0. A model remembers it for partial_fit.
  bool are_counts = false;
};

}  // namespace parlearn
