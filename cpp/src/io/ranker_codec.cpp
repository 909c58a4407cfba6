#include "io/ranker_codec.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

#include "io/events_codec.hpp"
#include "io/settings_codec.hpp"
#include "parlearn/errors.hpp"
#include "ranking/features/fields.hpp"
#include "ranking/features/state.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {
namespace {

// A finished fit leaves no setting open. Text goes into the metadata, and a number is a scalar.

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, std::uint64_t>, std::int64_t, T>;

void add_setting(ContainerWriter& file, const std::string& name, const std::string& text) {
  file.add_metadata(name, text);
}

template <class T>
void add_setting(ContainerWriter& file, const std::string& name, T number) {
  file.add_scalar(name, static_cast<Stored<T>>(number));
}

template <class T>
void add_setting(ContainerWriter& file, const std::string& name, std::optional<T> number) {
  add_setting(file, name, *number);
}

void read_setting(const ContainerReader& file, const std::string& name, std::string& text) {
  text = file.metadata(name);
}

template <class T>
void read_setting(const ContainerReader& file, const std::string& name, T& number) {
  number = static_cast<T>(file.scalar<Stored<T>>(name));
}

template <class T>
void read_setting(const ContainerReader& file, const std::string& name, std::optional<T>& number) {
  read_setting(file, name, number.emplace());
}

template <class Options>
ContainerWriter start_file(const Options& settings, const TrainingRecord& record, const TextMap& annotations) {
  ContainerWriter file(OptionFields<Options>::kKind, annotations);
  OptionFields<Options>::for_each(
      [&](const char* name, auto field) { add_setting(file, std::string("settings.") + name, settings.*field); });
  add_history(file, record.history);
  file.add_scalar<std::uint8_t>("converged", record.converged ? 1 : 0);
  return file;
}

template <class Options>
void read_training(const ContainerReader& file, Options& settings, TrainingRecord& record) {
  using Fields = OptionFields<Options>;
  if (file.kind() != Fields::kKind) {
    throw ModelFileError(file.name() + " holds a model of kind \"" + file.kind() + "\", not \"" + Fields::kKind + "\"");
  }
  if (!file.has_model()) throw ModelFileError(file.name() + " holds an estimator that was not fitted");
  Fields::for_each(
      [&](const char* name, auto field) { read_setting(file, std::string("settings.") + name, settings.*field); });
  try {
    Fields::check_settled(settings);
  } catch (const std::invalid_argument& error) {
    file.refuse(std::string("its settings are out of range: ") + error.what());
  }
  record = {read_history(file), file.scalar<std::uint8_t>("converged") != 0};
}

template <class Real>
void check_sizes(const ContainerReader& file, const std::string& name, Span<const Real> values,
                 double largest = std::numeric_limits<Real>::max()) {
  if (!std::all_of(values.begin(), values.end(), [=](Real value) { return std::abs(value) <= largest; })) {
    file.refuse(name + " holds a value that is not finite, or too large");
  }
}

void add_side(ContainerWriter& file, const std::string& name, const Projection& projection, const ModelSide& side) {
  file.add_ids(name + ".ids", side.ids);
  file.add_matrix(name + ".factors", side.factors);
  file.add_buffer(name + ".projection", projection.weights);
  file.add_scalar<std::uint8_t>(name + ".by_id", projection.by_id ? 1 : 0);
}

Projection read_side(const ContainerReader& file, const std::string& name, std::int64_t width, IdMap& ids,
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
  ContainerWriter file = start_file(state.settings, state.record, annotations);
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
  ContainerWriter file = start_file(form.settings, form.record, annotations);
  add_side(file, "users", form.users, known.users);
  add_side(file, "items", form.items, known.items);
  file.add_buffer("items.likes", known.items.counts);
  if (options.events && known.events) add_events(file, *known.events);
  return file;
}

BilinearRanker decode_bilinear_ranker(const ContainerReader& file) {
  auto form = std::make_shared<BilinearForm>();
  read_training(file, form->settings, form->record);
  Catalogue known;
  form->users = read_side(file, "users", kAnyExtent, known.user_ids, known.user_factors);
  form->items = read_side(file, "items", form->users.width, known.item_ids, known.item_factors);
  known.item_likes = file.buffer<std::int32_t>("items.likes", known.item_ids.size());
  const auto [fewest, most] = std::minmax_element(known.item_likes.begin(), known.item_likes.end());
  if (*fewest < 0 || *most == 0) file.refuse("items.likes are out of range");
  known.events = read_events(file, known.user_ids.size(), known.item_ids.size());
  return RankerAccess::publish(std::move(form), std::move(known));
}

}  // namespace parlearn::detail
