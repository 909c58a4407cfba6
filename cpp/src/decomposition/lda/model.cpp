#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "decomposition/lda/state.hpp"

namespace parlearn {

LatentDirichletAllocation::LatentDirichletAllocation(std::shared_ptr<const detail::LDAState> state)
    : state_(std::move(state)) {}

const LatentDirichletAllocationOptions& LatentDirichletAllocation::settings() const { return state_->settings; }
MatrixView<const double> LatentDirichletAllocation::components() const {
  return {state_->components.data(), n_components(), n_features()};
}
std::int64_t LatentDirichletAllocation::n_components() const { return state_->settings.n_components; }
std::int64_t LatentDirichletAllocation::n_features() const { return state_->n_features; }
Span<const double> LatentDirichletAllocation::doc_topic_prior() const { return state_->priors.alpha; }
double LatentDirichletAllocation::topic_word_prior() const { return state_->priors.beta; }
int LatentDirichletAllocation::n_iter() const { return state_->n_iter; }
std::int64_t LatentDirichletAllocation::n_batches() const { return state_->n_batches; }
const std::vector<Progress>& LatentDirichletAllocation::history() const { return state_->history; }

std::vector<std::int32_t> LatentDirichletAllocation::top_words(std::int64_t topic, std::int64_t n) const {
  if (topic < 0 || topic >= n_components()) throw std::invalid_argument("topic must be from 0 to n_components - 1");
  if (n < 1) throw std::invalid_argument("n must be at least 1");
  const double* const row = &state_->components[topic * n_features()];
  std::vector<std::int32_t> words(n_features());
  std::iota(words.begin(), words.end(), 0);
  const auto last = words.begin() + std::min(n, n_features());
  std::partial_sort(words.begin(), last, words.end(), [&](std::int32_t left, std::int32_t right) {
    return row[left] != row[right] ? row[left] > row[right] : left < right;
  });
  return {words.begin(), last};
}

}  // namespace parlearn
