// BilinearRanker's methods. Most delegate to a Recommender that holds the projected factors.
#include "parlearn/bilinear_ranker.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/feature_rows.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/model_catalog.hpp"
#include "recommenders/base/pair_scores.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/warm_start.hpp"
#include "recommenders/feature_rankers/bilinear_scorer.hpp"
#include "recommenders/feature_rankers/side_table.hpp"
#include "recommenders/feature_rankers/state.hpp"

namespace parlearn {
namespace detail {
namespace {

void check_rows(Span<const std::int32_t> indices, const ModelSide& side, const Projection& projection,
                const std::string& name) {
  check_indices(indices, side.ids, name);
  const auto* unknown = std::find(indices.begin(), indices.end(), kUnknown);
  if (projection.by_id || unknown == indices.end()) return;
  throw std::invalid_argument(name + "[" + std::to_string(unknown - indices.begin()) +
                              "] is unknown; give its features to with_features first");
}

void copy_rows(const Matrix& from, const Buffer<std::int32_t>* places, Matrix& to, Run& run) {
  run.for_ranges(from.rows(), rows_per_task(from.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy_n(from.row(row), from.cols(), to.row(places != nullptr ? (*places)[row] : row));
    }
  });
}

std::pair<IdMap, Matrix> extend(const WarmStartSide& side, const Projection& projection,
                                const std::optional<FeatureTable>& table, const std::string& name, Run& run) {
  IdMap ids = side.ids;
  Matrix added;
  Buffer<std::int32_t> places;
  if (table) {
    if (projection.by_id) throw std::invalid_argument("the model was trained without " + name);
    check_features(table->features, projection.n_features(), name, run);
    check_row_ids(*table, name);
    added = project(projection, table->features, name, run);
    places = model_indices(table->ids, static_cast<std::int32_t>(added.rows()), side.ids, "the " + name + "'", run);
    const std::int64_t n_known = places.size() - std::count(places.begin(), places.end(), kUnknown);
    if (table->ids.size() == 0 && n_known < side.ids.size()) {
      throw std::invalid_argument(name + " has no ids, so it needs a row for every known id; give new rows their ids");
    }
    ids = append_unknown(table->ids, side.ids, places);
  }
  require_memory(static_cast<double>(side.factors.stride()) * ids.size() * sizeof(float), "a copy of the factors");
  Matrix factors(ids.size(), projection.width);
  copy_rows(side.factors, nullptr, factors, run);
  copy_rows(added, &places, factors, run);
  return {ids, std::move(factors)};
}

Csr enlarge(const Csr& events, std::int32_t rows, std::int32_t cols) {
  require_memory(8 * static_cast<double>(events.size()), "a copy of the events");
  Csr larger(rows, cols, events.size());
  std::fill(std::copy(events.offsets.begin(), events.offsets.end(), larger.offsets.begin()), larger.offsets.end(),
            events.size());
  std::copy(events.indices.begin(), events.indices.end(), larger.indices.begin());
  std::copy(events.values.begin(), events.values.end(), larger.values.begin());
  return larger;
}

std::int64_t n_features(const Projection& projection) { return projection.by_id ? 0 : projection.n_features(); }

}  // namespace

BilinearRankerState::BilinearRankerState(std::shared_ptr<const BilinearForm> learned, KnownRows&& known)
    : form(std::move(learned)), lists(as_recommender(form, std::move(known))) {}

}  // namespace detail

BilinearRanker::BilinearRanker(std::shared_ptr<const detail::BilinearRankerState> state) : state_(std::move(state)) {}

const IdMap& BilinearRanker::user_ids() const { return state_->lists.user_ids(); }
const IdMap& BilinearRanker::item_ids() const { return state_->lists.item_ids(); }
std::int64_t BilinearRanker::n_user_features() const { return detail::n_features(state_->form->users); }
std::int64_t BilinearRanker::n_item_features() const { return detail::n_features(state_->form->items); }
const BilinearRankerOptions& BilinearRanker::settings() const { return state_->form->settings; }
bool BilinearRanker::converged() const { return state_->form->record.converged; }
const std::vector<Progress>& BilinearRanker::history() const { return state_->form->record.history; }

std::vector<double> BilinearRanker::coefficients(const RunContext& context) const {
  detail::Run run(context);
  const detail::Projection& users = state_->form->users;
  const detail::Projection& items = state_->form->items;
  const std::int64_t rows = 1 + users.n_features();
  const std::int64_t cols = items.n_features();
  detail::require_memory(static_cast<double>(rows) * static_cast<double>(cols) * sizeof(double), "the coefficients");
  std::vector<double> matrix(rows * cols);
  const std::int64_t grain = detail::rows_per_task(users.width);
  run.for_ranges(rows * cols, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      const double* user = users.row(at / cols);
      matrix[at] = std::inner_product(user, user + users.width, items.row(1 + (at % cols)), 0.0);
    }
  });
  return matrix;
}

std::vector<double> BilinearRanker::predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                            const RunContext& context) const {
  detail::Run run(context);
  const detail::BilinearForm& form = *state_->form;
  const detail::RecommenderState& known = detail::RecommenderAccess::state(state_->lists);
  detail::check_same_length(users.size(), items.size(), "users and items");
  detail::check_rows(users, known.users, form.users, "users");
  const std::vector<std::int32_t> scored = detail::scored_items(state_->lists, items, "items");
  items = scored;
  detail::check_rows(items, known.items, form.items, "items");
  const std::int64_t width = form.users.width;
  const std::vector<float> no_user(form.users.row(0), form.users.row(1));
  const std::vector<float> no_item(form.items.row(0), form.items.row(1));
  const detail::FactorModel& learned = detail::factors_of(known);
  std::optional<double> unknown_score;
  if (form.ranks_unknown_last && std::find(items.begin(), items.end(), kUnknown) != items.end()) {
    double lowest = known.scorer->lowest_score(known, run);
    for (std::int64_t item = 0; item < learned.items.factors.rows(); ++item) {
      lowest = std::min(lowest, detail::wide_dot(no_user.data(), learned.items.factors.row(item), width));
    }
    unknown_score = detail::score_below(lowest);
  }
  detail::require_memory(static_cast<double>(users.size()) * sizeof(double), "the scores");
  std::vector<double> scores(users.size());
  run.for_ranges(users.size(), detail::rows_per_task(width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t pair = begin; pair < end; ++pair) {
      const float* user = users[pair] == kUnknown ? no_user.data() : learned.users.factors.row(users[pair]);
      const float* item = items[pair] == kUnknown ? no_item.data() : learned.items.factors.row(items[pair]);
      scores[pair] = items[pair] == kUnknown && unknown_score ? *unknown_score : detail::wide_dot(user, item, width);
    }
  });
  return scores;
}

Recommendations BilinearRanker::recommend(Span<const std::int32_t> users, const RecommendOptions& options,
                                          const RunContext& context) const {
  detail::check_rows(users, detail::RecommenderAccess::state(state_->lists).users, state_->form->users, "users");
  return state_->lists.recommend(users, options, context);
}

Recommendations BilinearRanker::recommend_for(Span<const std::int32_t> items, RealSpan values,
                                              const RecommendOptions& options, const RunContext& context) const {
  return state_->lists.recommend_for(items, values, options, context);
}

Recommendations BilinearRanker::recommend_for_each(const Histories& histories, const RecommendOptions& options,
                                                   const RunContext& context) const {
  return state_->lists.recommend_for_each(histories, options, context);
}

Recommendations BilinearRanker::recommend_for_each(const Interactions& histories, const RecommendOptions& options,
                                                   const RunContext& context) const {
  return state_->lists.recommend_for_each(histories, options, context);
}

Recommendations BilinearRanker::similar_items(std::int32_t item, std::int64_t n, const RunContext& context) const {
  return state_->lists.similar_items(item, n, context);
}

Recommendations BilinearRanker::similar_items(Span<const std::int32_t> items, const RecommendOptions& options,
                                              const RunContext& context) const {
  return state_->lists.similar_items(items, options, context);
}

Recommendations BilinearRanker::similar_users(Span<const std::int32_t> users, std::int64_t n,
                                              const RunContext& context) const {
  return state_->lists.similar_users(users, n, context);
}

Recommendations BilinearRanker::rerank(Span<const std::int32_t> users, Span<const std::int64_t> offsets,
                                       Span<const std::int32_t> items, std::optional<std::int64_t> n,
                                       const RunContext& context) const {
  detail::check_rows(users, detail::RecommenderAccess::state(state_->lists).users, state_->form->users, "users");
  return state_->lists.rerank(users, offsets, items, n, context);
}

const Catalog* BilinearRanker::catalog() const { return state_->lists.catalog(); }

BilinearRanker BilinearRanker::with_catalog(const Catalog& catalog, const RunContext& context) const {
  return detail::RankerAccess::with(*this, state_->lists.with_catalog(catalog, std::nullopt, context));
}

PreparedFilter BilinearRanker::item_filter(const FilterOptions& options, const RunContext& context) const {
  return state_->lists.item_filter(options, context);
}

BilinearRanker BilinearRanker::with_features(const SideFeatures& features, const RunContext& context) const {
  detail::Run run(context);
  const detail::BilinearForm& form = *state_->form;
  const detail::RecommenderState& known = detail::RecommenderAccess::state(state_->lists);
  detail::KnownRows all;
  std::tie(all.user_ids, all.user_factors) =
      detail::extend({known.users, detail::factors_of(known).users}, form.users, features.users, "user_features", run);
  std::tie(all.item_ids, all.item_factors) =
      detail::extend({known.items, detail::factors_of(known).items}, form.items, features.items, "item_features", run);
  all.item_likes = detail::Buffer<std::int32_t>(all.item_ids.size());
  std::copy(known.items.counts.begin(), known.items.counts.end(), all.item_likes.begin());
  if (known.trend && !known.trend->shares.empty()) {
    all.trend = {known.trend->half_life, detail::Buffer<float>(all.item_ids.size())};
    std::copy(known.trend->shares.begin(), known.trend->shares.end(), all.trend->shares.begin());
  }
  if (known.events) all.events = detail::enlarge(*known.events, all.user_ids.size(), all.item_ids.size());
  const BilinearRanker extended = detail::RankerAccess::publish(state_->form, std::move(all));
  return detail::RankerAccess::with(extended, detail::keep_catalog(extended.state_->lists, state_->lists, run));
}

Evaluation evaluate(const BilinearRanker& model, const Interactions& test, const EvaluateOptions& options,
                    const RunContext& context) {
  return evaluate(detail::RankerAccess::state(model).lists, test, options, context);
}

}  // namespace parlearn
