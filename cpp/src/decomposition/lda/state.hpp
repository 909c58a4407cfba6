#pragma once
// What a fitted topic model holds, for its fit, its file and its binding.
#include <memory>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "parlearn/lda.hpp"
#include "support/lazy.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

class Transport;

namespace lda {

inline constexpr std::int64_t kMaxTopics = 65535;
// Within these, the sampler's and the inference's products stay in the range of a float.
inline constexpr double kLeastPrior = 1e-8;
inline constexpr double kLargestPrior = 1e4;

struct Priors {
  std::vector<double> alpha;  ///< For each topic.
  double beta = 0;
};

/// exp(E[log p(word | topic)]) = rows[word * stride + topic] * exp(log_scales[word]). A row's largest entry is 1.
struct TopicTable {
  std::int64_t stride = 0;
  Buffer<float> rows;
  std::vector<double> log_scales;
  std::vector<double> digamma_of_totals;  ///< Of the sum of each topic's components.
};

/// Throws std::invalid_argument, naming the option.
void check_options(const LatentDirichletAllocationOptions& options);

}  // namespace lda

struct LDAState {
  LatentDirichletAllocationOptions settings;
  lda::Priors priors;
  std::int64_t n_features = 0;
  Buffer<double> components;
  int n_iter = 0;
  std::int64_t n_batches = 1;
  std::vector<Progress> history;
  Lazy<lda::TopicTable> table;
  Lazy<double> topics_bound;
};

struct LDAAccess {
  static LatentDirichletAllocation publish(LDAState&& state) {
    return LatentDirichletAllocation(std::make_shared<const LDAState>(std::move(state)));
  }
  static const LDAState& state(const LatentDirichletAllocation& model) { return *model.state_; }
};

/// fit_lda for this rank's documents. A null transport stands for a single process.
LatentDirichletAllocation fit_lda_part(Transport* transport, const FeatureMatrix& part,
                                       const LatentDirichletAllocationOptions& options, const RunContext& context);

template <>
struct OptionFields<LatentDirichletAllocationOptions> {
  using Options = LatentDirichletAllocationOptions;
  static constexpr const char* kKind = "latent_dirichlet_allocation";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_components", &Options::n_components);
    visit("doc_topic_prior", &Options::doc_topic_prior);
    visit("topic_word_prior", &Options::topic_word_prior);
    visit("learn_priors", &Options::learn_priors);
    visit("max_iter", &Options::max_iter);
    visit("mean_change_tol", &Options::mean_change_tol);
    visit("max_doc_update_iter", &Options::max_doc_update_iter);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
