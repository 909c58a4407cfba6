#include "codecs/least_squares_codec.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kTargetAlphas = "settings.target_alphas";

void check_search(const ContainerReader& file, const LinearState& state, const RidgeCVOptions& settings) {
  const auto size = [&](const char* name) { return state.finding(name).size(); };
  const std::int64_t n_choices = settings.alpha_per_target ? state.n_outputs() : 1;
  const std::int64_t n_alphas = size(least_squares::kAlphas);
  if (size(least_squares::kAlpha) != n_choices || size(least_squares::kBestScore) != n_choices || n_alphas == 0 ||
      size(least_squares::kCvResults) % (n_alphas * state.n_outputs()) != 0) {
    file.refuse("its record of cross-validation has the wrong size");
  }
}

}  // namespace

LinearRegression Codec<LinearRegression>::decode(const ContainerReader& file) {
  LinearRegression model = LinearCodec::decode(file);
  const Span<const double> values = model.singular_values();
  const Span<const double> rank = LinearAccess::state(model).finding(least_squares::kRank);
  if (rank.size() != (values.empty() ? 0 : 1)) file.refuse("findings.rank has the wrong size");
  check_sizes(file, "findings.singular_values", values);
  check_sizes(file, "findings.rank", rank, static_cast<double>(values.size()));
  return model;
}

template <class Model>
ContainerWriter RidgeCodec<Model>::encode(const Model& model, const TextMap& annotations) {
  ContainerWriter file = LinearCodec<Model>::encode(model, annotations);
  if constexpr (std::is_base_of_v<RidgeOptions, typename LinearCodec<Model>::Options>) {
    if (!model.settings().target_alphas.empty()) file.add_vector(kTargetAlphas, model.settings().target_alphas);
  }
  return file;
}

// A classifier that was fitted to several columns of labels has no classes.
template <class Model>
Model RidgeCodec<Model>::decode(const ContainerReader& file) {
  using Options = typename LinearCodec<Model>::Options;
  auto settings = read_options<Options>(file);
  constexpr bool kClassifies = std::is_base_of_v<LinearClassifier<Options>, Model>;
  LinearState state = read_linear_state(file, kClassifies && file.has("classes"));
  if constexpr (std::is_base_of_v<RidgeCVOptions, Options>) {
    check_search(file, state, settings);
  } else if (file.has(kTargetAlphas)) {
    const Buffer<double> alphas = file.buffer<double>(kTargetAlphas, state.n_outputs());
    check_sizes<double>(file, kTargetAlphas, alphas);
    settings.target_alphas.assign(alphas.begin(), alphas.end());
  }
  return LinearAccess::publish<Model>(std::move(state), std::move(settings));
}

template struct RidgeCodec<Ridge>;
template struct RidgeCodec<RidgeClassifier>;
template struct RidgeCodec<RidgeCV>;
template struct RidgeCodec<RidgeClassifierCV>;

}  // namespace parlearn::detail
