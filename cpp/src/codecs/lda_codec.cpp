#include "codecs/lda_codec.hpp"

#include <algorithm>
#include <utility>

#include "container/settings_codec.hpp"

namespace parlearn::detail {

ContainerWriter Codec<LatentDirichletAllocation>::encode(const LatentDirichletAllocation& model,
                                                         const TextMap& annotations) {
  const LDAState& state = LDAAccess::state(model);
  ContainerWriter file = start_file(state.settings, annotations);
  file.add_vector("components", std::vector<double>(state.components.begin(), state.components.end()));
  file.add_vector("doc_topic_prior", std::vector(state.priors.alpha));
  file.add_scalar("topic_word_prior", state.priors.beta);
  file.add_scalar("n_features", state.n_features);
  file.add_scalar("n_iter", state.n_iter);
  file.add_scalar("n_batches", state.n_batches);
  add_history(file, state.history);
  return file;
}

LatentDirichletAllocation Codec<LatentDirichletAllocation>::decode(const ContainerReader& file) {
  LDAState state;
  state.settings = read_options<LatentDirichletAllocationOptions>(file);
  const std::int64_t n_topics = state.settings.n_components;
  state.n_features = file.scalar<std::int64_t>("n_features");
  state.components = file.buffer<double>("components");
  if (state.n_features < 1 || state.components.size() % n_topics != 0 ||
      state.components.size() / n_topics != state.n_features) {
    file.refuse("components has the wrong size");
  }
  const Buffer<double> alpha = file.buffer<double>("doc_topic_prior");
  const double beta = file.scalar<double>("topic_word_prior");
  const auto is_prior = [](double value) { return value >= lda::kLeastPrior && value <= lda::kLargestPrior; };
  if (alpha.size() != n_topics || !std::all_of(alpha.begin(), alpha.end(), is_prior) || !is_prior(beta)) {
    file.refuse("its priors have the wrong size, or are out of range");
  }
  state.priors = {{alpha.begin(), alpha.end()}, beta};
  const auto is_count = [&](double value) { return value >= beta && value <= 1e60; };
  if (!std::all_of(state.components.begin(), state.components.end(), is_count)) {
    file.refuse("components has a value that is below the prior, or too large");
  }
  state.n_iter = file.scalar<std::int32_t>("n_iter");
  state.n_batches = file.scalar<std::int64_t>("n_batches");
  if (state.n_iter < 0 || state.n_batches < 1 || state.n_batches > std::int64_t{1} << 62U) {
    file.refuse("n_iter or n_batches is out of range");
  }
  state.history = read_history(file);
  return LDAAccess::publish(std::move(state));
}

}  // namespace parlearn::detail
