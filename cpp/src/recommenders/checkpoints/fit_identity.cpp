#include "recommenders/checkpoints/fit_identity.hpp"

#include <array>
#include <atomic>
#include <charconv>
#include <cstring>
#include <stdexcept>
#include <type_traits>
#include <variant>

#include "core/agreement.hpp"
#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "recommenders/checkpoints/model_settings_codec.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kPrefix = "checkpoint.fit.";
// How checkpoint files spell an unset option. It is part of the format; messages say "unset".
constexpr const char* kStoredUnset = "left open";

std::string for_message(const std::string& stored) { return stored == kStoredUnset ? "unset" : stored; }

// SplitMix64's step. Files hold the results, so none of these hashes may ever change.
std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t bits = (hash * 0xD1342543DE82EF95) + value + 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

std::uint64_t bits_of(double value) {
  const float narrow = value == 0 ? 0 : static_cast<float>(value);
  std::uint32_t bits = 0;
  std::memcpy(&bits, &narrow, sizeof(bits));
  return bits;
}

Buffer<std::uint64_t> hash_ids(const IdMap& ids, Run& run) {
  Buffer<std::uint64_t> hashes(ids.size());
  run.for_ranges(ids.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (auto index = static_cast<std::int32_t>(begin); index < end; ++index) {
      hashes[index] = mix(0, ids.is_text() ? 0 : ids.integer(index));
      if (!ids.is_text()) continue;
      for (const char character : ids.text(index))
        hashes[index] = mix(hashes[index], static_cast<std::uint8_t>(character));
    }
  });
  return hashes;
}

// A sum modulo 2^64 is the same in any order.
template <class Term>
std::uint64_t hash_sum(std::int64_t count, Run& run, const Term& term) {
  std::atomic<std::uint64_t> total{0};
  run.for_ranges(count, 1 << 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::uint64_t part = 0;
    for (std::int64_t index = begin; index < end; ++index) part += term(index);
    total += part;
  });
  return total;
}

std::uint64_t hash_items(const Recommender& model, Run& run) {
  const MatrixView<const float> items = model.item_factors();
  return hash_sum(items.rows(), run, [&](std::int64_t row) {
    std::uint64_t hash = 0;
    for (std::int64_t col = 0; col < items.cols(); ++col) hash = mix(hash, bits_of(items(row, col)));
    return hash;
  });
}

// Of each occurrence with its time, or else with its place among its user's.
std::uint64_t hash_times(const Occurrences& rows, Span<const std::uint64_t> users, Span<const std::uint64_t> items,
                         Run& run) {
  if (rows.times.kind == TimeKind::kNone) return 0;
  const Events& events = rows.events;
  Buffer<std::int32_t> places(has_times(rows.times.kind) ? 0 : events.users.size());
  Buffer<std::int32_t> counts(users.size());
  for (std::int64_t row = 0; row < places.size(); ++row) places[row] = counts[events.users[row]]++;
  return hash_sum(events.users.size(), run, [&](std::int64_t row) {
    const double time = places.empty() ? time_of(rows.times, row) : places[row];
    return mix(mix(users[events.users[row]], items[events.items[row]]),
               time_key({TimeKind::kNumbers, {}, {&time, 1}}, 0));
  });
}

template <class T>
std::string text_of(const T& value) {
  return option_text(value);
}

template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? option_text(*value) : kStoredUnset;
}

// With the fewest digits that read back exactly.
std::string text_of(const std::optional<double>& value) {
  if (!value) return kStoredUnset;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), *value).ptr};
}

}  // namespace

FitIdentity::FitIdentity(const RecommenderState& model, const Interactions& data, const FitExtras& extras, Run& run) {
  Ranks& ranks = run.ranks();
  const Buffer<std::uint64_t> users = hash_ids(model.users.ids, run);
  const Buffer<std::uint64_t> items = hash_ids(model.items.ids, run);
  const auto hash_events = [&](const Events& subset) {
    return std::to_string(ranks.sum(hash_sum(subset.users.size(), run, [&](std::int64_t event) {
      const std::uint64_t user = subset.users[event] == kUnknown ? 0 : users[subset.users[event]];
      const std::uint64_t item = subset.items[event] == kUnknown ? 0 : items[subset.items[event]];
      return mix(mix(user, item), bits_of(value_of(subset, event)));
    })));
  };
  const auto hash_order = [&](const Buffer<std::uint64_t>& ids, std::int64_t first) {
    return hash_sum(ids.size(), run, [&](std::int64_t index) { return mix(ids[index], first + index); });
  };
  const std::uint64_t user_order = ranks.sum(hash_order(users, ranks.exclusive_scan(users.size())));
  const std::string n_events = std::to_string(model.n_events);
  data_attributes_ = {
      {"n_events", n_events, "other data: it had {} events, and this has " + n_events},
      {"events", hash_events(data.events), "other data: as many events, but with other ids or values"},
      {"times", std::to_string(ranks.sum(hash_times(data.occurrences, users, items, run))),
       "other data: the same events, but with other times or in another order"},
      {"ids", std::to_string(mix(user_order, hash_order(items, 0))),
       "other data: the same events, but with the ids in another order, or other ids that have no event"},
      {"validation", extras.validation ? hash_events(*extras.validation) : "none", "a fit with other validation data"},
      {"warm_start", extras.warm_start ? std::to_string(hash_items(*extras.warm_start, run)) : "none",
       "a fit with another warm_start"}};
}

std::vector<FitIdentity::Attribute> FitIdentity::attributes(const ModelSettings& options) const {
  const std::string kind = kind_of(options);
  std::vector<Attribute> all{{"kind", kind, "another model: it is {}, and this is " + kind}};
  all.insert(all.end(), data_attributes_.begin(), data_attributes_.end());
  const auto add_options = [&](const auto& given) {
    OptionFields<std::decay_t<decltype(given)>>::for_each([&](const std::string& name, auto field) {
      const std::string value = text_of(given.*field);
      all.push_back({name, value, " was {}, and is now " + for_message(value), true});
    });
  };
  std::visit(add_options, options);
  return all;
}

void FitIdentity::add_to(ContainerWriter& file, const ModelSettings& options) const {
  for (const Attribute& attribute : attributes(options)) file.add_metadata(kPrefix + attribute.name, attribute.value);
}

void FitIdentity::check(const ContainerReader& file, const ModelSettings& options) const {
  const auto default_options = [](const auto& given) { return ModelSettings(std::decay_t<decltype(given)>()); };
  const std::vector<Attribute> defaults = attributes(std::visit(default_options, options));
  auto by_default = defaults.begin();
  for (Attribute& attribute : attributes(options)) {
    const std::string key = kPrefix + attribute.name;
    // An attribute that an older file lacks counts as the default for an option, and as a match for the data.
    const std::string& unless_saved = (by_default++)->value;
    const std::string saved = file.has_metadata(key) ? file.metadata(key) : unless_saved;
    if (saved == attribute.value) continue;
    const std::size_t placeholder = attribute.difference.find("{}");
    if (placeholder != std::string::npos) attribute.difference.replace(placeholder, 2, for_message(saved));
    const Message subject = attribute.is_option ? "other options: " + option(attribute.name) : Message();
    throw OptionError(file.name() + " is a checkpoint of " + subject + attribute.difference +
                      "; to start afresh, remove it or choose another path");
  }
}

}  // namespace parlearn::detail
