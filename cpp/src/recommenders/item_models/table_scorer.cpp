#include "recommenders/item_models/table_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "container/events_codec.hpp"
#include "container/settings_codec.hpp"
#include "core/pass_log.hpp"
#include "recommenders/base/popularity.hpp"
#include "recommenders/base/spliced_rows.hpp"
#include "recommenders/base/update.hpp"
#include "recommenders/item_models/methods.hpp"
#include "recommenders/item_models/table_scores.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {
namespace {

ItemTable with_empty_items(const ItemTable& table, std::int32_t n_items) {
  ItemTable larger;
  if (table.is_dense()) {
    require_memory(sizeof(float) * static_cast<double>(n_items) * n_items, "adding items to the table");
    larger.dense = Matrix(n_items, n_items);
    for (std::int64_t row = 0; row < table.n_items(); ++row) {
      std::copy_n(table.dense.row(row), table.n_items(), larger.dense.row(row));
    }
    return larger;
  }
  Csr& rows = larger.sparse;
  rows.rows = rows.cols = n_items;
  rows.offsets = resized(table.sparse.offsets, std::int64_t{n_items} + 1, table.sparse.size());
  rows.indices = copy_of(table.sparse.indices);
  rows.values = copy_of(table.sparse.values);
  return larger;
}

template <class Options>
class TableScorer final : public Scorer {
 public:
  TableScorer(Options options, const EventWeighting& weighting, std::shared_ptr<const ItemTable> table)
      : options_(std::move(options)), weighting_(weighting), shared_table_(std::move(table)), table_(*shared_table_) {}

  [[nodiscard]] const ScorerKind& kind() const override {
    return std::is_same_v<Options, EaseOptions> ? kEaseKind : kItemKnnKind;
  }
  [[nodiscard]] std::any settings() const override { return options_; }
  [[nodiscard]] EventUse event_use() const override { return EventUse::kRequired; }

  void select(const RecommenderState& model, const ListRequest& request, Run& run) const override {
    scores_of(model, run).select(request, run);
  }
  void score(const RecommenderState& model, const PairRequest& request, Span<double> scores, Run& run) const override {
    scores_of(model, run).score(request, scores, run);
  }
  void explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
               Run& run) const override {
    scores_of(model, run).explain(request, explanations, run);
  }

  [[nodiscard]] double lowest_score(const RecommenderState& /*model*/, Run& run) const override {
    return lowest_.get([&] {
      const std::vector<float> largest = table_.largest_entries(run);
      return -2 * std::accumulate(largest.begin(), largest.end(), 0.0);  // twice, for the rounding of a sum
    });
  }

  // An item's row of the table: the list for a history of that item alone, without the popularity term.
  void select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const override {
    if (request.axis != Axis::kItems) {
      Scorer::select_similar(model, request, run);
      return;
    }
    const auto like = static_cast<float>(model.typical_like);
    const auto query_of = [&](std::int64_t index) {
      const Span<const std::int32_t> item(&request.sources[index], 1);
      return UserQuery{kUnknown, {item, {&like, 1}}, {}, item};
    };
    const PopularityTerm& tie_breaker =
        tie_breaker_.get([&] { return PopularityTerm(table_, popular_items(model, run).shares, 0, run); });
    TableScores{table_, weighting_, tie_breaker}.select(
        {{request.sources.size(), query_of}, request.n, request.candidates, request.deliver}, run);
  }

  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const override {
    RecommenderState model = update.state(run);
    if (update.is_small()) {  // a query reads the user's history, so new events count at once
      const auto n_items = static_cast<std::int32_t>(model.items.counts.size());
      model.scorer = std::make_shared<TableScorer>(
          options_, EventWeighting(model, options_.half_life, weighting_.axis()),
          n_items == table_.n_items() ? shared_table_ : std::make_shared<ItemTable>(with_empty_items(table_, n_items)));
    } else {
      learn_table_scorer(options_, model, run);
    }
    return model;
  }

  void write(const RecommenderState& /*model*/, ContainerWriter& file, const WriteOptions& options) const override {
    const std::string& prefix = options.prefix;
    add_options(file, prefix, options_);
    const TimeAxis& axis = weighting_.axis();
    file.add_scalar(prefix + "time_axis.kind", static_cast<std::int32_t>(axis.kind));
    file.add_scalar(prefix + "time_axis.now", axis.now);
    file.add_scalar(prefix + "time_axis.ticks_per_second", axis.ticks_per_second);
    if (table_.is_dense()) {
      file.add_matrix(prefix + "table", table_.dense);
    } else {
      add_csr(file, prefix + "table", table_.sparse);
    }
  }

 private:
  [[nodiscard]] TableScores scores_of(const RecommenderState& model, Run& run) const {
    return {table_, weighting_, popularity_.get([&] {
              return PopularityTerm(table_, popular_items(model, run).shares, options_.popularity_weight.value_or(0),
                                    run);
            })};
  }

  Options options_;
  EventWeighting weighting_;
  std::shared_ptr<const ItemTable> shared_table_;
  const ItemTable& table_;
  Lazy<PopularityTerm> popularity_;
  Lazy<PopularityTerm> tie_breaker_;
  Lazy<double> lowest_;
};

ItemTable read_item_table(const ContainerReader& file, const std::string& name, std::int32_t n_items) {
  constexpr float kLargestEntry = 1e20F;  // so that no sum overflows
  ItemTable table;
  if (file.has(name)) {
    table.dense = file.matrix(name, n_items, n_items);
  } else {
    table.sparse = read_csr(file, name, n_items, n_items);
  }
  const Span<const float> values = table.is_dense()
                                       ? Span<const float>(table.dense.row(0), n_items * table.dense.stride())
                                       : Span<const float>(table.sparse.values);
  if (!std::all_of(values.begin(), values.end(), [](float value) { return std::abs(value) <= kLargestEntry; })) {
    file.refuse(name + " holds a value that is too large, or not a number");
  }
  return table;
}

template <class Options>
std::shared_ptr<Scorer> read_table_scorer(const ContainerReader& file, const std::string& prefix,
                                          const RecommenderState& model) {
  const auto options = read_settled<Options>(file, prefix);
  const auto kind = file.scalar<std::int32_t>(prefix + "time_axis.kind");
  const TimeAxis axis{static_cast<TimeKind>(kind), file.scalar<double>(prefix + "time_axis.now"), 0,
                      file.scalar<double>(prefix + "time_axis.ticks_per_second")};
  const bool is_duration = options.half_life.kind() == HalfLife::Kind::kDuration;
  if (kind < 0 || kind > static_cast<std::int32_t>(TimeKind::kDates) || !std::isfinite(axis.now) ||
      !std::isfinite(axis.ticks_per_second) || (is_duration && axis.ticks_per_second < 1) ||
      (axis.kind == TimeKind::kNone && !options.half_life.is_none())) {
    file.refuse("time_axis does not suit the half-life");
  }
  const auto n_items = static_cast<std::int32_t>(model.items.counts.size());
  return std::make_shared<TableScorer<Options>>(
      options, EventWeighting(model, options.half_life, axis),
      std::make_shared<ItemTable>(read_item_table(file, prefix + "table", n_items)));
}

}  // namespace

const ScorerKind kItemKnnKind{RecommenderKind::kItemKnn, OptionFields<ItemKnnOptions>::kKind,
                              &read_table_scorer<ItemKnnOptions>};
const ScorerKind kEaseKind{RecommenderKind::kEase, OptionFields<EaseOptions>::kKind, &read_table_scorer<EaseOptions>};

template <class Options>
void learn_table_scorer(const Options& options, RecommenderState& model, Run& run) {
  const EventWeighting weighting(model, options.half_life, time_axis_of(model.timeline, run));
  ItemTable table = learn_table(weighting.training_matrix(*model.events, model.timeline, run), options, run);
  model.scorer =
      std::make_shared<TableScorer<Options>>(options, weighting, std::make_shared<ItemTable>(std::move(table)));
  log_pass({"fit", 1, 1, 0, 0, std::nullopt}, model.history, run);
}

template void learn_table_scorer(const ItemKnnOptions&, RecommenderState&, Run&);
template void learn_table_scorer(const EaseOptions&, RecommenderState&, Run&);

}  // namespace parlearn::detail
