#include "decomposition/lda/likelihood.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "decomposition/lda/gamma.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail::lda {
namespace {

// Calls visit(topic, n_dt) for each count that is not 0, and end_document(its length) after each document.
template <class Visit, class End>
void for_each_document_count(const DocumentBand& band, std::int32_t n_topics, const Visit& visit,
                             const End& end_document) {
  std::vector<std::int32_t> counts(n_topics);
  for (const DocumentBand::Document& document : band.documents) {
    const std::int32_t* const state = band.state.data() + (4 * std::int64_t{document.start});
    std::int32_t length = 0;
    const auto emit = [&](std::int32_t topic, std::int32_t count) {
      if (count != 0) visit(topic, count);
      length += count;
    };
    if (document.length == 0) {
      const auto* const narrow = reinterpret_cast<const std::uint16_t*>(state);
      for (std::int32_t topic = 0; topic < n_topics; ++topic)
        emit(topic, band.is_narrow ? narrow[topic] : state[topic]);
    }
    for (std::int64_t slot = 0; slot < document.length; ++slot) counts[state[slot] & 0xFFFF] += state[slot] >> 16;
    for (std::int64_t slot = 0; slot < document.length; ++slot) {
      emit(state[slot] & 0xFFFF, std::exchange(counts[state[slot] & 0xFFFF], 0));
    }
    end_document(length);
  }
}

// G(count unit + prior) - G(prior), from a table for the small counts that most are.
class RisingFactorial {
 public:
  RisingFactorial(double prior, double unit) : prior_(prior), unit_(unit), base_(log_gamma(prior)) {
    for (std::size_t count = 0; count < table_.size(); ++count) table_[count] = compute(static_cast<double>(count));
  }
  double operator()(std::int64_t count) const {
    return count < static_cast<std::int64_t>(table_.size()) ? table_[count] : compute(static_cast<double>(count));
  }

 private:
  [[nodiscard]] double compute(double count) const { return log_gamma((count * unit_) + prior_) - base_; }

  double prior_;
  double unit_;
  double base_;
  std::array<double, 32> table_{};
};

// Histograms of counts have a bin for each count below 32, and then 16 for each power of two.
constexpr std::int64_t kBins = 16 * 28;

std::int64_t bin_of(std::int32_t count) {
  const int shift = std::max(0, 27 - __builtin_clz(static_cast<unsigned>(count)));
  return (16 * shift) + (count >> shift);
}

// The sum of digamma(count unit + prior) - digamma(prior) over a histogram.
double digamma_sum(const std::int64_t* histogram, double prior, double unit) {
  const double base = digamma(prior);
  double sum = 0;
  for (std::int64_t bin = 1; bin < kBins; ++bin) {
    if (histogram[bin] == 0) continue;
    const std::int64_t shift = std::max<std::int64_t>(0, (bin / 16) - 1);
    const double middle = static_cast<double>(((2 * (bin - (16 * shift)) + 1) << shift) - 1) / 2;
    sum += static_cast<double>(histogram[bin]) * (digamma((middle * unit) + prior) - base);
  }
  return sum;
}

}  // namespace

double log_likelihood(const TopicSampler& sampler, const Priors& priors, Run& run) {
  const TopicGrid& grid = sampler.grid();
  const double unit = sampler.unit();
  std::vector<RisingFactorial> of_topic;
  of_topic.reserve(priors.alpha.size());
  for (const double alpha : priors.alpha) of_topic.emplace_back(alpha, unit);
  const RisingFactorial of_document(std::accumulate(priors.alpha.begin(), priors.alpha.end(), 0.0), unit);
  double own = run.sum(static_cast<std::int64_t>(grid.documents.size()), [&](std::int64_t band, int /*thread*/) {
    double sum = 0;
    for_each_document_count(
        grid.documents[band], grid.n_topics,
        [&](std::int32_t topic, std::int32_t count) { sum += of_topic[topic](count); },
        [&](std::int32_t length) { sum -= of_document(length); });
    return sum;
  });
  const RisingFactorial of_word(priors.beta, unit);
  Ranks& ranks = run.ranks();
  own += run.sum(grid.words.size(), [&](std::int64_t band, int /*thread*/) {
    double sum = 0;
    if (band % ranks.size() != ranks.rank()) return sum;
    for (std::int64_t place = grid.words.cuts[band]; place < grid.words.cuts[band + 1]; ++place) {
      grid.words.for_each_count(place, grid.n_topics,
                                [&](auto /*topic*/, std::int32_t count) { sum += of_word(count); });
    }
    return sum;
  });
  double all = ranks.sum(own);
  const RisingFactorial of_total(priors.beta * static_cast<double>(sampler.n_words()), unit);
  for (const std::int64_t total : sampler.totals()) all -= of_total(total);
  return all;
}

void learn_priors(const TopicSampler& sampler, Priors& priors, Run& run) {
  constexpr int kSteps = 5;
  constexpr double kLeastLearned = 1e-5;  // a topic that has emptied can still come back
  const TopicGrid& grid = sampler.grid();
  const std::int64_t n_topics = grid.n_topics;
  const double unit = sampler.unit();
  Ranks& ranks = run.ranks();

  // A histogram of n_dt for each topic, then one of the documents' lengths, then one of n_wt.
  const std::int64_t size = (n_topics + 2) * kBins;
  require_memory(8 * static_cast<double>(size) * (run.threads() + 1), "learning the priors");
  std::vector<std::vector<std::int64_t>> by_thread(run.threads());
  const auto row_bands = static_cast<std::int64_t>(grid.documents.size());
  run.for_each(row_bands + grid.words.size(), [&](std::int64_t task, int thread) {
    std::vector<std::int64_t>& bins = by_thread[thread];
    bins.resize(size);
    const auto add = [&](std::int64_t histogram, std::int32_t count) { ++bins[(histogram * kBins) + bin_of(count)]; };
    if (task < row_bands) {
      for_each_document_count(grid.documents[task], grid.n_topics, add, [&](auto length) { add(n_topics, length); });
    } else if (const std::int64_t band = task - row_bands; band % ranks.size() == ranks.rank()) {
      for (std::int64_t place = grid.words.cuts[band]; place < grid.words.cuts[band + 1]; ++place) {
        grid.words.for_each_count(place, grid.n_topics, [&](auto /*topic*/, auto count) { add(n_topics + 1, count); });
      }
    }
  });
  std::vector<std::int64_t> bins(size);
  for (const std::vector<std::int64_t>& part : by_thread) {
    for (std::size_t bin = 0; bin < part.size(); ++bin) bins[bin] += part[bin];
  }
  ranks.sum(bins.data(), size);

  const auto n_words = static_cast<double>(sampler.n_words());
  const auto rescale = [&](double& prior, std::int64_t histogram, double denominator) {
    if (!(denominator > 0)) return;
    prior = std::clamp(prior * digamma_sum(&bins[histogram * kBins], prior, unit) / denominator, kLeastLearned,
                       kLargestPrior);
  };
  for (int step = 0; step < kSteps; ++step) {
    const double alpha_sum = std::accumulate(priors.alpha.begin(), priors.alpha.end(), 0.0);
    const double of_lengths = digamma_sum(&bins[n_topics * kBins], alpha_sum, unit);
    for (std::int64_t topic = 0; topic < n_topics; ++topic) rescale(priors.alpha[topic], topic, of_lengths);
    double of_totals = 0;
    for (const std::int64_t total : sampler.totals()) {
      of_totals +=
          digamma((static_cast<double>(total) * unit) + (n_words * priors.beta)) - digamma(n_words * priors.beta);
    }
    rescale(priors.beta, n_topics + 1, n_words * of_totals);
  }
}

}  // namespace parlearn::detail::lda
