#include "recommenders/base/spliced_rows.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "events/event_checks.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/likes.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kCopyGrain = 1 << 18;

// Lays out a table, each of whose rows comes from one of two others, or is empty.
class RowCopy {
 public:
  enum Source : std::uint8_t { kFirst, kSecond, kNeither };

  RowCopy(const std::vector<Source>& sources, Span<const std::int64_t> first, Span<const std::int64_t> second)
      : offsets_(static_cast<std::int64_t>(sources.size()) + 1) {
    for (std::int64_t row = 0; row + 1 < offsets_.size(); ++row) {
      const Source source = sources[row];
      const Span<const std::int64_t> from = source == kFirst ? first : second;
      const std::int64_t size = source != kNeither && row + 1 < from.size() ? from[row + 1] - from[row] : 0;
      offsets_[row + 1] = offsets_[row] + size;
      if (size == 0) continue;
      const bool goes_on = !blocks_.empty() && blocks_.back().source == source && blocks_.back().size < kCopyGrain &&
                           blocks_.back().from + blocks_.back().size == from[row];
      if (!goes_on) blocks_.push_back({source, from[row], offsets_[row], 0});
      blocks_.back().size += size;
    }
  }

  [[nodiscard]] Csr of(const Csr& first, const Csr& second, Run& run) const {
    Csr rows;
    rows.rows = static_cast<std::int32_t>(offsets_.size() - 1);
    rows.cols = second.cols;
    rows.offsets = copy_of(offsets_);
    rows.indices = column(first.indices, second.indices, run);
    rows.values = column(first.values, second.values, run);
    return rows;
  }

  [[nodiscard]] Timeline of(const Timeline& first, const Timeline& second, Run& run) const {
    return {first.kind, copy_of(offsets_), column(first.items, second.items, run),
            column(first.times, second.times, run), column(first.values, second.values, run)};
  }

 private:
  struct Block {
    Source source;
    std::int64_t from;
    std::int64_t to;
    std::int64_t size;
  };

  // An empty column stands for ones, as a timeline's values do.
  template <class T>
  Buffer<T> column(const Buffer<T>& first, const Buffer<T>& second, Run& run) const {
    if (first.empty() && second.empty()) return {};
    Buffer<T> values(offsets_[offsets_.size() - 1]);
    run.for_each(static_cast<std::int64_t>(blocks_.size()), [&](std::int64_t index, int /*thread*/) {
      const Block& block = blocks_[index];
      const Buffer<T>& source = block.source == kFirst ? first : second;
      if (source.empty()) {
        std::fill_n(values.data() + block.to, block.size, T{1});
      } else {
        std::copy_n(source.data() + block.from, block.size, values.data() + block.to);
      }
    });
    return values;
  }

  Buffer<std::int64_t> offsets_;
  std::vector<Block> blocks_;
};

// Adds a user's events to the counts, or with a sign of -1 takes them out. Gives the sum of their values, with that
// sign.
double count_row(const Csr& events, std::int32_t user, std::int32_t sign, RecommenderState& model) {
  if (user >= events.rows) return 0;
  double sum = 0;
  for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
    model.users.counts[user] += sign;
    model.items.counts[events.indices[place]] += sign;
    sum += events.values[place];
    if (model.users.likes.empty() || events.values[place] <= 0) continue;
    model.users.likes[user] += sign;
    model.items.likes[events.indices[place]] += sign;
  }
  return sign * sum;
}

ModelSide resized_side(const ModelSide& side, const IdMap& ids, bool counts_likes) {
  ModelSide larger{ids, resized(side.counts, ids.size())};
  if (counts_likes) larger.likes = resized(side.likes.empty() ? side.counts : side.likes, ids.size());
  return larger;
}

}  // namespace

RecommenderState affected_rows(const RecommenderState& model, const Interactions& data, Run& run) {
  const EventSummary summary =
      check_events(data.events, data.user_ids.size(), data.item_ids.size(), Unknowns::kRefused, run);
  const Buffer<std::int32_t> user_at = model_indices(data.user_ids, std::max(summary.n_users, data.user_ids.size()),
                                                     model.users.ids, "the new events' user", run);
  std::vector<RowCopy::Source> sources(model.users.ids.size(), RowCopy::kNeither);
  for (const Span<const std::int32_t> users : {data.events.users, data.occurrences.events.users}) {
    for (const std::int32_t user : users) {
      // MergedEvents checks the occurrences.
      if (user >= 0 && user < user_at.size() && user_at[user] != kUnknown) sources[user_at[user]] = RowCopy::kFirst;
    }
  }
  RecommenderState part;
  part.users.ids = model.users.ids;
  part.items.ids = model.items.ids;
  part.predicts_ratings = model.predicts_ratings;
  part.are_counts = model.are_counts;
  part.global_bias = model.global_bias;
  part.lowest = model.lowest;
  part.highest = model.highest;
  part.events = RowCopy(sources, model.events->offsets, {}).of(*model.events, *model.events, run);
  part.n_events = part.events->size();
  if (model.timeline) {
    part.timeline = RowCopy(sources, model.timeline->offsets, {}).of(*model.timeline, *model.timeline, run);
  }
  return part;
}

RecommenderState splice_rows(const RecommenderState& model, const Interactions& rows, Run& run) {
  const TrainingData checked(rows, run);
  if (!model.predicts_ratings && checked.summary.highest > 0) checked.check_likes();
  const Csr& earlier = *model.events;
  const Csr events = sort_into_rows(rows.events, checked.n_users, checked.n_items, model.global_bias, run);
  const std::int64_t n_occurrences = model.timeline ? model.timeline->size() : 0;
  require_memory((8 * static_cast<double>(earlier.size())) + (16 * static_cast<double>(n_occurrences)),
                 "adding the new events to the model's");

  RecommenderState updated;
  updated.predicts_ratings = model.predicts_ratings;
  updated.are_counts = model.are_counts;
  updated.global_bias = model.global_bias;
  updated.lowest = std::min(model.lowest, checked.summary.lowest);
  updated.highest = std::max(model.highest, checked.summary.highest);
  const bool counts_likes = !updated.predicts_ratings && !are_all_likes(updated);
  updated.users = resized_side(model.users, rows.user_ids, counts_likes);
  updated.items = resized_side(model.items, rows.item_ids, counts_likes);

  std::vector<RowCopy::Source> sources(checked.n_users, RowCopy::kFirst);
  double sum = model.mean * static_cast<double>(model.n_events);
  for (std::int32_t user = 0; user < checked.n_users; ++user) {
    if (events.row_size(user) == 0) continue;
    sources[user] = RowCopy::kSecond;
    sum += count_row(earlier, user, -1, updated);
    sum += count_row(events, user, 1, updated);
  }
  updated.events = RowCopy(sources, earlier.offsets, events.offsets).of(earlier, events, run);
  if (const std::optional<Timeline> timeline = checked.timeline(run)) {
    updated.timeline = RowCopy(sources, model.timeline->offsets, timeline->offsets).of(*model.timeline, *timeline, run);
  }
  updated.n_events = updated.events->size();
  updated.mean = model.mean;  // which a model of ratings has fitted its biases to
  if (!updated.predicts_ratings) {
    updated.mean = std::clamp(sum / static_cast<double>(updated.n_events), updated.lowest, updated.highest);
    const Span<const std::int32_t> likes = popularities(updated.items);
    const std::int64_t n_likes = std::accumulate(likes.begin(), likes.end(), std::int64_t{0});
    updated.typical_like = median_like(*updated.events, n_likes, updated.highest, run.ranks());
  }
  if (model.trend) {
    const Buffer<float>& shares = model.trend->shares;
    updated.trend = Trend{model.trend->half_life, resized(shares, shares.empty() ? 0 : checked.n_items)};
  }
  return updated;
}

}  // namespace parlearn::detail
