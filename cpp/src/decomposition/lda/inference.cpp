// A document's mix of topics, and the variational bound (Blei, Ng and Jordan, 2003; Hoffman, Blei and Bach, 2010). With
// B_tw = exp(E[log p(w | t)]) and theta_t = exp(digamma(gamma_t)), each step sets
//   gamma_t = alpha_t + theta_t sum_w x_w B_tw / (theta . B_w).
// It draws nothing, so a document's result depends on no other document.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "decomposition/lda/gamma.hpp"
#include "decomposition/lda/occurrences.hpp"
#include "decomposition/lda/state.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/topics_api.hpp"

namespace parlearn {
namespace detail::lda {
namespace {

// Theta, whose largest entry is 1, is kept above this, so that no word's norm is 0.
constexpr float kLeastTheta = 1e-20F;

TopicTable build_table(const LDAState& state, Run& run) {
  constexpr std::int64_t kWordsPerTask = 64;
  const std::int64_t n_topics = state.settings.n_components;
  const std::int64_t n_words = state.n_features;
  TopicTable table;
  table.stride = (n_topics + 15) / 16 * 16;
  require_memory((4 * static_cast<double>(table.stride) + 8) * static_cast<double>(n_words), "the table of topics");
  table.rows = Buffer<float>(n_words * table.stride);
  table.log_scales.resize(n_words);
  table.digamma_of_totals.resize(n_topics);
  run.for_each(n_topics, [&](std::int64_t topic, int /*thread*/) {
    const double* const row = &state.components[topic * n_words];
    table.digamma_of_totals[topic] = digamma(std::accumulate(row, row + n_words, 0.0));
  });
  const double beta = state.priors.beta;
  const double of_beta = digamma(beta);
  run.for_ranges(n_words, kWordsPerTask, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> logs(n_topics);
    for (std::int64_t word = begin; word < end; ++word) {
      for (std::int64_t topic = 0; topic < n_topics; ++topic) {
        const double value = state.components[(topic * n_words) + word];
        logs[topic] = (value == beta ? of_beta : digamma(value)) - table.digamma_of_totals[topic];
      }
      const double largest = table.log_scales[word] = *std::max_element(logs.begin(), logs.end());
      // What is smaller than e^-80 cannot matter beside kLeastTheta.
      for (std::int64_t topic = 0; topic < n_topics; ++topic) {
        if (logs[topic] - largest < -80) continue;
        table.rows[(word * table.stride) + topic] = std::exp(static_cast<float>(logs[topic] - largest));
      }
    }
  });
  return table;
}

// One thread's inference, a document at a time.
class DocumentInference {
 public:
  DocumentInference(const LDAState& state, const TopicTable& table, const FeatureMatrix& X)
      : state_(state),
        table_(table),
        reader_(X),
        n_topics_(state.settings.n_components),
        gamma_(n_topics_),
        narrow_gamma_(table.stride, 1),
        theta_(table.stride),
        sums_(table.stride) {}

  const std::vector<double>& infer(std::int64_t row, Run& run, int thread) {
    read(row);
    const std::vector<double>& alpha = state_.priors.alpha;
    std::fill(gamma_.begin(), gamma_.end(), 1.0);
    for (int step = 0; step < state_.settings.max_doc_update_iter; ++step) {
      if (static_cast<std::int64_t>(words_.size()) * n_topics_ > (1 << 20) && run.stopping(thread)) break;
      find_responsibilities();
      double change = 0;
#pragma omp simd reduction(+ : change)
      for (std::int64_t topic = 0; topic < n_topics_; ++topic) {
        const double next = alpha[topic] + (scale_ * theta_[topic] * sums_[topic]);
        change += std::abs(next - gamma_[topic]);
        gamma_[topic] = next;
      }
      if (change < state_.settings.mean_change_tol * static_cast<double>(n_topics_)) break;
    }
    return gamma_;
  }

  /// The last document's terms of the bound, less the prior's normaliser.
  double bound() {
    find_responsibilities();
    const std::vector<double>& alpha = state_.priors.alpha;
    const double total = std::accumulate(gamma_.begin(), gamma_.end(), 0.0);
    const double of_total = digamma(total);
    double sum = -log_gamma(total);
    for (std::int64_t topic = 0; topic < n_topics_; ++topic) {
      if (gamma_[topic] == alpha[topic]) continue;
      sum += ((alpha[topic] - gamma_[topic]) * (digamma(gamma_[topic]) - of_total)) + log_gamma(gamma_[topic]) -
             log_gamma(alpha[topic]);
    }
    const double log_scale = digamma(*std::max_element(gamma_.begin(), gamma_.end())) - of_total;
    for (std::size_t at = 0; at < words_.size(); ++at) {
      const double log_norm = norms_[at] > 1e6F * kLeastTheta
                                  ? std::log(double{norms_[at]}) + table_.log_scales[words_[at]] + log_scale
                                  : exact_log_norm(words_[at]) - of_total;
      sum += scale_ * counts_[at] * log_norm;
    }
    return sum;
  }

 private:
  // Counts are scaled to at most 1, so that their ratios to the norms fit a float.
  void read(std::int64_t row) {
    words_.clear();
    values_.clear();
    scale_ = 1;
    reader_.for_each(row, [&](std::int64_t word, double value) {
      if (value == 0) return;
      words_.push_back(static_cast<std::int32_t>(word));
      values_.push_back(value);
      scale_ = std::max(scale_, value);
    });
    counts_.resize(words_.size());
    norms_.resize(words_.size());
    for (std::size_t at = 0; at < words_.size(); ++at) counts_[at] = static_cast<float>(values_[at] / scale_);
  }

  void find_responsibilities() {
    const kernels::TopicKernels& kernel = *kernels::active().topics;
    for (std::int64_t topic = 0; topic < n_topics_; ++topic) {
      narrow_gamma_[topic] = static_cast<float>(std::min(gamma_[topic], 1e30));
    }
    kernel.topic_weights(narrow_gamma_.data(), theta_.data(), n_topics_, kLeastTheta);
    kernel.responsibilities({table_.rows.data(), table_.stride, words_.data(), counts_.data(),
                             static_cast<std::int64_t>(words_.size()), theta_.data(), norms_.data(), sums_.data()});
  }

  // log(theta . B_w), where its terms are too small for floats.
  [[nodiscard]] double exact_log_norm(std::int64_t word) const {
    std::vector<double> logs(n_topics_);
    for (std::int64_t topic = 0; topic < n_topics_; ++topic) {
      logs[topic] = digamma(gamma_[topic]) + digamma(state_.components[(topic * state_.n_features) + word]) -
                    table_.digamma_of_totals[topic];
    }
    const double largest = *std::max_element(logs.begin(), logs.end());
    double sum = 0;
    for (const double value : logs) sum += std::exp(value - largest);
    return largest + std::log(sum);
  }

  const LDAState& state_;
  const TopicTable& table_;
  RowReader reader_;
  std::int64_t n_topics_;
  std::vector<std::int32_t> words_;
  std::vector<double> values_;
  double scale_ = 1;
  std::vector<float> counts_;
  std::vector<float> norms_;
  std::vector<double> gamma_;
  std::vector<float> narrow_gamma_;
  std::vector<float> theta_;
  std::vector<float> sums_;
};

const TopicTable& table_of(const LDAState& state, Run& run) {
  return state.table.get([&] { return build_table(state, run); });
}

std::int64_t documents_per_task(const LDAState& state, const FeatureMatrix& X) {
  return feature_grain(X, 4 * state.settings.n_components);
}

template <class Real>
void transform(const LDAState& state, const FeatureMatrix& X, MatrixView<Real> out, bool normalize,
               const RunContext& context) {
  Run run(context);
  check_features(X, state.n_features, "X", run);
  static_cast<void>(summarize_counts(X, run));
  if (out.rows() != X.rows() || out.cols() != state.settings.n_components) {
    throw std::invalid_argument("the result must have a row for each row of X, and a column for each topic");
  }
  const TopicTable& table = table_of(state, run);
  run.for_ranges(X.rows(), documents_per_task(state, X), [&](std::int64_t begin, std::int64_t end, int thread) {
    DocumentInference inference(state, table, X);
    for (std::int64_t row = begin; row < end && !run.stopping(thread); ++row) {
      const std::vector<double>& gamma = inference.infer(row, run, thread);
      const double divisor = normalize ? std::accumulate(gamma.begin(), gamma.end(), 0.0) : 1;
      for (std::int64_t topic = 0; topic < out.cols(); ++topic)
        out(row, topic) = static_cast<Real>(gamma[topic] / divisor);
    }
  });
}

double bound_of_topics(const LDAState& state, const TopicTable& table, Run& run) {
  const double beta = state.priors.beta;
  const double of_beta = log_gamma(beta);
  return run.sum(state.settings.n_components, [&](std::int64_t topic, int /*thread*/) {
    const Span<const double> row(&state.components[topic * state.n_features], state.n_features);
    double sum =
        log_gamma(beta * static_cast<double>(row.size())) - log_gamma(std::accumulate(row.begin(), row.end(), 0.0));
    for (const double value : row) {
      if (value == beta) continue;
      sum += ((beta - value) * (digamma(value) - table.digamma_of_totals[topic])) + log_gamma(value) - of_beta;
    }
    return sum;
  });
}

}  // namespace
}  // namespace detail::lda

void LatentDirichletAllocation::transform(const FeatureMatrix& X, MatrixView<double> out, const RunContext& context,
                                          bool normalize) const {
  detail::lda::transform(*state_, X, out, normalize, context);
}

void LatentDirichletAllocation::transform(const FeatureMatrix& X, MatrixView<float> out, const RunContext& context,
                                          bool normalize) const {
  detail::lda::transform(*state_, X, out, normalize, context);
}

TopicBound LatentDirichletAllocation::bound(const FeatureMatrix& X, const RunContext& context) const {
  using namespace detail::lda;
  const detail::LDAState& state = *state_;
  detail::Run run(context);
  detail::check_features(X, state.n_features, "X", run);
  TopicBound found;
  found.words = summarize_counts(X, run).sum;
  const TopicTable& table = table_of(state, run);
  found.topics = state.topics_bound.get([&] { return bound_of_topics(state, table, run); });
  const double normalizer = log_gamma(std::accumulate(state.priors.alpha.begin(), state.priors.alpha.end(), 0.0));
  const std::int64_t grain = documents_per_task(state, X);
  found.documents = run.sum((X.rows() + grain - 1) / grain, [&](std::int64_t task, int thread) {
    DocumentInference inference(state, table, X);
    double sum = 0;
    for (std::int64_t row = task * grain; row < std::min(X.rows(), (task + 1) * grain) && !run.stopping(thread);
         ++row) {
      inference.infer(row, run, thread);
      sum += inference.bound() + normalizer;
    }
    return sum;
  });
  return found;
}

double LatentDirichletAllocation::score(const FeatureMatrix& X, const RunContext& context) const {
  const TopicBound found = bound(X, context);
  return found.documents + found.topics;
}

double LatentDirichletAllocation::perplexity(const FeatureMatrix& X, const RunContext& context) const {
  const TopicBound found = bound(X, context);
  if (found.words == 0) throw std::invalid_argument("X has no words, so it has no perplexity");
  return std::exp(-(found.documents + found.topics) / found.words);
}

}  // namespace parlearn
