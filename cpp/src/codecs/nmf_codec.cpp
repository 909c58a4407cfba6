#include "codecs/nmf_codec.hpp"

#include <utility>

#include "container/settings_codec.hpp"

namespace parlearn::detail {

ContainerWriter Codec<NMF>::encode(const NMF& model, const TextMap& annotations) {
  ContainerWriter file = start_file(model.settings(), annotations);
  std::vector<double> components(model.n_components() * model.n_features());
  copy_matrix(model.components(), MatrixView(components.data(), model.n_components(), model.n_features()));
  file.add_vector("components", std::move(components));
  if (model.has_prior()) file.add_vector("moments", std::vector(NMFAccess::state(model).moments));
  file.add_scalar("n_features", model.n_features());
  file.add_scalar("reconstruction_err", model.reconstruction_err());
  file.add_scalar("n_iter", model.n_iter());
  add_value(file, "converged", model.converged());
  file.add_metadata("solver", model.solver());
  add_history(file, model.history());
  return file;
}

NMF Codec<NMF>::decode(const ContainerReader& file) {
  const auto settings = read_options<NMFOptions>(file, {{"beta_loss", 2.0}});  // version 1 has only the squared error
  const std::int64_t size = *settings.n_components;
  const auto n_features = file.scalar<std::int64_t>("n_features");
  const Buffer<double> components = file.buffer<double>("components");
  if (components.size() % size != 0 || components.size() / size != n_features) {
    file.refuse("components has the wrong size");
  }
  NMFRecord record{file.scalar<double>("reconstruction_err"), file.scalar<std::int32_t>("n_iter"), true,
                   file.metadata("solver"), read_history(file)};
  read_value(file, "converged", record.converged);
  std::vector<double> moments;
  if (file.has("moments")) {
    const Buffer<double> saved = file.buffer<double>("moments");
    moments.assign(saved.begin(), saved.end());
  }
  try {
    return nmf::assemble({components.data(), size, n_features}, n_features, settings, std::move(record),
                         std::move(moments));
  } catch (const std::invalid_argument& error) {
    file.refuse(error.what());
  }
}

}  // namespace parlearn::detail
