#include "io/least_squares_codec.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr const char* kTargetAlphas = "settings.target_alphas";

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

ContainerWriter Codec<Ridge>::encode(const Ridge& model, const TextMap& annotations) {
  ContainerWriter file = LinearCodec<Ridge>::encode(model, annotations);
  if (!model.settings().target_alphas.empty()) file.add_vector(kTargetAlphas, model.settings().target_alphas);
  return file;
}

Ridge Codec<Ridge>::decode(const ContainerReader& file) {
  auto settings = read_options<RidgeOptions>(file);
  LinearState state = read_linear_state(file, false);
  if (file.has(kTargetAlphas)) {
    const Buffer<double> alphas = file.buffer<double>(kTargetAlphas, state.n_outputs());
    check_sizes<double>(file, kTargetAlphas, alphas);
    settings.target_alphas.assign(alphas.begin(), alphas.end());
  }
  return LinearAccess::publish<Ridge>(std::move(state), std::move(settings));
}

}  // namespace detail

void save(const LinearRegression& model, const std::filesystem::path& path) { detail::save_linear(model, path); }
void save(const Ridge& model, const std::filesystem::path& path) { detail::save_linear(model, path); }

template <>
LinearRegression load<LinearRegression>(const std::filesystem::path& path) {
  return detail::load_linear<LinearRegression>(path);
}

template <>
Ridge load<Ridge>(const std::filesystem::path& path) {
  return detail::load_linear<Ridge>(path);
}

}  // namespace parlearn
