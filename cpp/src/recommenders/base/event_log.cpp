#include "parlearn/event_log.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "events/event_checks.hpp"
#include "events/merged_pairs.hpp"
#include "events/times.hpp"
#include "recommenders/base/time_splits.hpp"

namespace parlearn {
namespace {

template <class T, class Column>
std::vector<T> rows_marked(const Column& column, Span<const std::uint8_t> marks, std::uint8_t mark,
                           std::int64_t count) {
  std::vector<T> kept;
  kept.reserve(column.empty() ? 0 : count);
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (marks[row] == mark) kept.push_back(column[row]);
  }
  return kept;
}

// Renumbers `indices` over only the ids that they use.
IdMap drop_unused_ids(const IdMap& ids, std::vector<std::int32_t>& indices) {
  if (ids.size() == 0) return ids;
  std::vector<std::int32_t> renumbered(ids.size(), kUnknown);
  for (const std::int32_t index : indices) renumbered[index] = 0;
  std::vector<std::string> texts;
  std::vector<std::int64_t> integers;
  for (std::int32_t index = 0, next = 0; index < ids.size(); ++index) {
    if (renumbered[index] == kUnknown) continue;
    renumbered[index] = next++;
    if (ids.is_text()) {
      texts.emplace_back(ids.text(index));
    } else {
      integers.push_back(ids.integer(index));
    }
  }
  for (std::int32_t& index : indices) index = renumbered[index];
  return ids.is_text() ? IdMap(texts) : IdMap(std::move(integers));
}

void require_times(const Times& times) {
  if (!detail::has_times(times.kind))
    throw std::invalid_argument("splitting by time needs times, and the log has none");
}

}  // namespace

struct EventLog::State {
  // Makes data.events from data.occurrences.
  void merge(detail::Run& run) {
    const Events& rows = data.occurrences.events;
    data.events = rows;
    if (std::optional<detail::MergedPairs> merged = detail::merge_rows(data.occurrences, run)) {
      pairs = std::move(*merged);
      if (data.occurrences.duplicates == Duplicates::kError) {
        const std::int64_t row = pairs.first_repeat;
        detail::refuse_repeats(detail::show_pair(data.user_ids, rows.users[row], data.item_ids, rows.items[row]),
                               rows.users.size() - pairs.users.size());
      }
      data.events = {pairs.users, pairs.items, pairs.values};
    } else if (data.are_counts) {
      pairs.values = detail::Buffer<double>(rows.values.size());
      for (std::int64_t row = 0; row < rows.values.size(); ++row) pairs.values[row] = rows.values[row];
      data.events.values = pairs.values;
    }
    if (data.are_counts) detail::clip_negative_counts(pairs.values);
  }

  Interactions data;
  detail::MergedPairs pairs;
  // The rows of one side of a split.
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<double> values;
  std::vector<std::int64_t> integer_times;
  std::vector<double> real_times;
};

EventLog::EventLog(const Occurrences& rows, const EventLogOptions& options, const RunContext& context) {
  detail::Run run(context);
  detail::check_events(rows.events, options.user_ids.size(), options.item_ids.size(), detail::Unknowns::kRefused, run);
  detail::check_times(rows);
  auto state = std::make_shared<State>();
  state->data = {{}, options.user_ids, options.item_ids, rows};
  Duplicates& duplicates = state->data.occurrences.duplicates;
  if (duplicates == Duplicates::kAuto) {
    duplicates = options.are_counts || rows.events.values.empty() ? Duplicates::kSum : Duplicates::kLast;
  }
  state->data.are_counts = options.are_counts && duplicates != Duplicates::kLast && duplicates != Duplicates::kMean;
  state->merge(run);
  state_ = std::move(state);
}

const Interactions& EventLog::interactions() const { return state_->data; }

std::pair<EventLog, EventLog> EventLog::split_at(double time, const RunContext& context) const {
  const Times& times = state_->data.occurrences.times;
  require_times(times);
  detail::Buffer<std::uint8_t> in_test(detail::time_count(times));
  for (std::int64_t row = 0; row < in_test.size(); ++row) in_test[row] = detail::time_of(times, row) >= time ? 1 : 0;
  return split(in_test, context);
}

std::pair<EventLog, EventLog> EventLog::split_by_time(double test_size, const RunContext& context) const {
  const Times& times = state_->data.occurrences.times;
  require_times(times);
  if (std::isnan(test_size) || test_size <= 0 || test_size >= 1) {
    throw std::invalid_argument("test_size must be a share between 0 and 1");
  }
  detail::Run run(context);
  const std::int64_t wanted = std::llround(test_size * static_cast<double>(detail::time_count(times)));
  const detail::Buffer<std::uint8_t> in_test = detail::mark_latest(times, wanted, run);
  return split(in_test, context);
}

std::pair<EventLog, EventLog> EventLog::split_by_last(const RunContext& context) const {
  const Occurrences& rows = state_->data.occurrences;
  if (rows.times.kind == TimeKind::kNone) {
    throw std::invalid_argument("holding out each user's last event needs times or an order, and the log has neither");
  }
  const detail::Buffer<std::uint8_t> in_test = detail::mark_last_of_users(rows);
  return split(in_test, context);
}

std::pair<EventLog, EventLog> EventLog::split(Span<const std::uint8_t> in_test, const RunContext& context) const {
  detail::Run run(context);
  const Occurrences& rows = state_->data.occurrences;
  const auto side = [&](std::uint8_t mark) {
    const std::int64_t count = std::count(in_test.begin(), in_test.end(), mark);
    if (count == 0) {
      throw std::invalid_argument("the split leaves none of " + std::to_string(in_test.size()) + " rows to " +
                                  (mark == 0 ? "train" : "test") + " on");
    }
    auto state = std::make_shared<State>();
    state->users = rows_marked<std::int32_t>(rows.events.users, in_test, mark, count);
    state->items = rows_marked<std::int32_t>(rows.events.items, in_test, mark, count);
    state->values = rows_marked<double>(rows.events.values, in_test, mark, count);
    state->integer_times = rows_marked<std::int64_t>(rows.times.integers, in_test, mark, count);
    state->real_times = rows_marked<double>(rows.times.reals, in_test, mark, count);
    state->data = {{},
                   drop_unused_ids(state_->data.user_ids, state->users),
                   drop_unused_ids(state_->data.item_ids, state->items),
                   {{state->users, state->items, state->values},
                    {rows.times.kind, state->integer_times, state->real_times, rows.times.ticks_per_second},
                    rows.duplicates},
                   state_->data.are_counts};
    state->merge(run);
    return EventLog(std::move(state));
  };
  return {side(0), side(1)};
}

}  // namespace parlearn
