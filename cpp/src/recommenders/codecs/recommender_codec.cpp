#include "recommenders/codecs/recommender_codec.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "container/events_codec.hpp"
#include "container/settings_codec.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/codecs/catalog_codec.hpp"
#include "recommenders/codecs/scorer_kinds.hpp"
#include "recommenders/codecs/timeline_codec.hpp"
#include "recommenders/codecs/trend_codec.hpp"

namespace parlearn::detail {
namespace {

void add_side(ContainerWriter& file, const std::string& name, const ModelSide& side, const RecommenderState& model) {
  file.add_ids(name + ".ids", side.ids);
  file.add_buffer(name + ".counts", side.counts);
  if (!model.items.likes.empty()) file.add_buffer(name + ".likes", side.likes);
}

// Each of `ranks` has its own users.
ContainerWriter encode_without_events(const RecommenderState& state, const char* kind, const TextMap& annotations,
                                      Ranks& ranks) {
  ContainerWriter file(kind, annotations);
  add_history(file, state.history);
  if (state.predicts_ratings) {
    file.add_scalar("global_bias", state.global_bias);
  } else {
    file.add_scalar("typical_like", state.typical_like);
    if (state.ranks_unknown_last) file.add_flag("ranks_unknown_last");
  }
  file.add_scalar("mean", state.mean);
  file.add_scalar("lowest", state.lowest);
  file.add_scalar("highest", state.highest);
  file.add_scalar("n_events", state.n_events);
  if (state.are_counts) file.add_flag("are_counts");
  file.add_shares(ranks, [&](ContainerWriter& own) { add_side(own, "users", state.users, state); });
  add_side(file, "items", state.items, state);
  add_trend(file, state.trend);
  return file;
}

// Each of `ranks` has the events of its own users, who are the rows from `first` up to `end`.
void add_training_data(ContainerWriter& file, const RecommenderState& state, std::int32_t first, std::int32_t end,
                       Ranks& ranks) {
  if (!state.events) return;
  const Csr& events = *state.events;
  file.add_shares(ranks, [&](ContainerWriter& own) { add_events(own, events, first, end); });
  if (state.timeline) add_timeline(file, *state.timeline, first, end, ranks);
}

// Scoring narrows these to float.
double read_rating(const ContainerReader& file, const std::string& name) {
  const auto value = file.scalar<double>(name);
  if (std::isnan(value) || std::abs(value) > std::numeric_limits<float>::max()) file.refuse(name + " is out of range");
  return value;
}

Buffer<std::int32_t> read_likes(const ContainerReader& file, const std::string& name,
                                const Buffer<std::int32_t>& counts) {
  Buffer<std::int32_t> likes = file.buffer<std::int32_t>(name, counts.size());
  const auto is_within = [](std::int32_t liked, std::int32_t count) { return liked >= 0 && liked <= count; };
  if (!std::equal(likes.begin(), likes.end(), counts.begin(), is_within))
    file.refuse(name + " do not match the counts");
  if (std::all_of(likes.begin(), likes.end(), [](std::int32_t liked) { return liked == 0; })) {
    file.refuse(name + " are all 0");
  }
  return likes;
}

ModelSide read_side(const ContainerReader& file, const std::string& name, const RecommenderState& model) {
  ModelSide side;
  side.ids = file.ids(name + ".ids");
  const std::int64_t rows = side.ids.size();
  side.counts = file.buffer<std::int32_t>(name + ".counts", rows);
  std::int64_t total = 0;
  for (const std::int32_t count : side.counts) {
    if (count < 0) file.refuse(name + ".counts holds a negative count");
    total += count;
  }
  if (total != model.n_events) file.refuse(name + ".counts do not add up to n_events");
  if (!model.predicts_ratings && !are_all_likes(model)) side.likes = read_likes(file, name + ".likes", side.counts);
  return side;
}

void check_agreement(const ContainerReader& file, const Csr& events, const RecommenderState& model) {
  for (std::int32_t user = 0; user < events.rows; ++user) {
    if (events.row_size(user) != model.users.counts[user]) file.refuse("users.counts do not match the events");
  }
  Buffer<std::int32_t> item_counts(events.cols);
  for (const std::int32_t item : events.indices) ++item_counts[item];
  if (!std::equal(item_counts.begin(), item_counts.end(), model.items.counts.begin())) {
    file.refuse("items.counts do not match the events");
  }
  const auto is_like = [](float value) { return value > 0; };
  if (!model.predicts_ratings && std::none_of(events.values.begin(), events.values.end(), is_like)) {
    file.refuse("events.values holds no like");
  }
}

}  // namespace

ContainerWriter encode_recommender(const Recommender& model, const SaveOptions& options, const TextMap& annotations) {
  const std::optional<UserShard>& shard = RecommenderAccess::state(model).shard;
  if (shard && (options.events || !shard->gathered)) {
    shard->refuse("saving or pickling", "save on all ranks together, with the communicator");
  }
  Ranks alone(nullptr);
  return encode_shards(model, options, annotations, alone);
}

ContainerWriter encode_shards(const Recommender& model, const SaveOptions& options, const TextMap& annotations,
                              Ranks& ranks) {
  const RecommenderState& state = RecommenderAccess::state(model);
  Ranks alone(nullptr);
  Ranks& user_ranks = state.shard && !state.shard->gathered ? ranks : alone;
  ContainerWriter file = encode_without_events(state, state.scorer->kind().name, annotations, user_ranks);
  state.scorer->write(state, file, {"", options.events && state.events.has_value(), user_ranks});
  // As in the files of version 1, so that saving one again moves no byte.
  file.arrange({"users.factors", "users.biases", "users.counts", "users.baseline_biases", "users.likes",
                "items.factors", "items.biases", "items.counts", "items.baseline_biases", "items.likes"});
  add_catalog(file, model.catalog());
  if (!options.events) return file;
  if (state.shard) {
    add_training_data(file, state, state.shard->first(), state.shard->end(), ranks);
  } else {
    add_training_data(file, state, 0, state.users.ids.size(), alone);
  }
  return file;
}

ContainerWriter encode_in_training(const RecommenderState& model, const char* kind, Ranks& ranks) {
  ContainerWriter file = encode_without_events(model, kind, {}, ranks);
  add_training_data(file, model, 0, model.users.ids.size(), ranks);
  return file;
}

Recommender decode_recommender(const ContainerReader& file) {
  RecommenderState state;
  const ScorerKind& kind = scorer_kind_of(file);
  state.predicts_ratings = kind.predicts_ratings;
  state.history = read_history(file);
  if (state.predicts_ratings) {
    state.global_bias = read_rating(file, "global_bias");
  } else {
    state.typical_like = read_rating(file, "typical_like");
    if (state.typical_like <= 0) file.refuse("typical_like is not above 0");
    state.ranks_unknown_last = file.flag("ranks_unknown_last");
  }
  state.mean = read_rating(file, "mean");
  state.lowest = read_rating(file, "lowest");
  state.highest = read_rating(file, "highest");
  if (state.lowest > state.highest) file.refuse("its lowest rating is above its highest");
  state.n_events = file.scalar<std::int64_t>("n_events");
  if (state.n_events < 1) file.refuse("n_events is below 1");
  state.users = read_side(file, "users", state);
  state.items = read_side(file, "items", state);
  state.events = read_events(file, state.users.ids.size(), state.items.ids.size());
  if (state.events) {
    check_agreement(file, *state.events, state);
    state.timeline = read_timeline(file, state.users.ids.size(), state.items.ids.size());
  }
  state.trend = read_trend(file, state.items.ids.size());
  state.are_counts = file.flag("are_counts");
  Ranks alone(nullptr);
  set_like_statistics(state, alone);
  state.scorer = kind.read(file, "", state);
  return read_catalog(file, RecommenderAccess::publish(std::move(state)));
}

}  // namespace parlearn::detail
