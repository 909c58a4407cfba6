#include "recommenders/codecs/ranker_codec.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "container/codec.hpp"
#include "container/events_codec.hpp"
#include "container/settings_codec.hpp"
#include "recommenders/codecs/catalog_codec.hpp"
#include "recommenders/codecs/trend_codec.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"
#include "recommenders/feature_rankers/fields.hpp"
#include "recommenders/feature_rankers/state.hpp"

namespace parlearn::detail {
namespace {

template <class Options>
ContainerWriter start_training(const Options& settings, const TrainingRecord& record, const TextMap& annotations) {
  ContainerWriter file = start_file(settings, annotations);
  add_history(file, record.history);
  file.add_scalar<std::uint8_t>("converged", record.converged ? 1 : 0);
  return file;
}

template <class Options>
void read_training(const ContainerReader& file, Options& settings, TrainingRecord& record) {
  settings = read_options<Options>(file);
  record = {read_history(file), file.scalar<std::uint8_t>("converged") != 0};
}

void add_projection(ContainerWriter& file, const std::string& name, const Projection& projection, const IdMap& ids,
                    const Matrix& factors) {
  file.add_ids(name + ".ids", ids);
  file.add_matrix(name + ".factors", factors);
  file.add_buffer(name + ".projection", projection.weights);
  file.add_scalar<std::uint8_t>(name + ".by_id", projection.by_id ? 1 : 0);
}

Projection read_projection(const ContainerReader& file, const std::string& name, std::int64_t width, IdMap& ids,
                           Matrix& factors) {
  ids = file.ids(name + ".ids");
  factors = file.matrix(name + ".factors", ids.size(), width);
  check_sizes<float>(file, name + ".factors", {factors.row(0), factors.rows() * factors.stride()}, 2 * kLargestFactor);
  Projection projection{factors.cols(), file.buffer<double>(name + ".projection"),
                        file.scalar<std::uint8_t>(name + ".by_id") != 0};
  check_sizes<double>(file, name + ".projection", projection.weights);
  if (projection.weights.size() % projection.width != 0 || projection.n_features() < 1 ||
      (projection.by_id && projection.n_features() != ids.size())) {
    file.refuse(name + ".projection has the wrong shape");
  }
  return projection;
}

}  // namespace

ContainerWriter encode_ranker(const LinearRanker& model, const TextMap& annotations) {
  const LinearRankerState& state = RankerAccess::state(model);
  ContainerWriter file = start_training(state.settings, state.record, annotations);
  file.add_vector("coefficients", state.coefficients);
  return file;
}

LinearRanker decode_linear_ranker(const ContainerReader& file) {
  LinearRankerState state;
  read_training(file, state.settings, state.record);
  const Buffer<double> coefficients = file.buffer<double>("coefficients");
  if (coefficients.empty()) file.refuse("coefficients is empty");
  check_sizes<double>(file, "coefficients", coefficients);
  state.coefficients.assign(coefficients.begin(), coefficients.end());
  return RankerAccess::publish(std::move(state));
}

ContainerWriter encode_ranker(const BilinearRanker& model, const SaveOptions& options, const TextMap& annotations) {
  const BilinearForm& form = *RankerAccess::state(model).form;
  const RecommenderState& known = RecommenderAccess::state(RankerAccess::state(model).lists);
  ContainerWriter file = start_training(form.settings, form.record, annotations);
  add_projection(file, "users", form.users, known.users.ids, factors_of(known).users.factors);
  add_projection(file, "items", form.items, known.items.ids, factors_of(known).items.factors);
  if (form.ranks_unknown_last) file.add_flag("ranks_unknown_last");
  file.add_buffer("items.likes", known.items.counts);
  add_trend(file, known.trend);
  add_catalog(file, model.catalog());
  if (options.events && known.events) add_events(file, *known.events);
  return file;
}

BilinearRanker decode_bilinear_ranker(const ContainerReader& file) {
  auto form = std::make_shared<BilinearForm>();
  read_training(file, form->settings, form->record);
  form->ranks_unknown_last = file.flag("ranks_unknown_last");
  KnownRows known;
  form->users = read_projection(file, "users", kAnyExtent, known.user_ids, known.user_factors);
  form->items = read_projection(file, "items", form->users.width, known.item_ids, known.item_factors);
  known.item_likes = file.buffer<std::int32_t>("items.likes", known.item_ids.size());
  const auto [fewest, most] = std::minmax_element(known.item_likes.begin(), known.item_likes.end());
  if (*fewest < 0 || *most == 0) file.refuse("items.likes are out of range");
  known.trend = read_trend(file, known.item_ids.size());
  known.events = read_events(file, known.user_ids.size(), known.item_ids.size());
  const BilinearRanker model = RankerAccess::publish(std::move(form), std::move(known));
  return RankerAccess::with(model, read_catalog(file, RankerAccess::state(model).lists));
}

}  // namespace parlearn::detail
