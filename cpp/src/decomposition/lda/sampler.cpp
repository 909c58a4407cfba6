#include "decomposition/lda/sampler.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/dispatch.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/nomad.hpp"
#include "support/message.hpp"

namespace parlearn::detail::lda {

TopicSampler::TopicSampler(TopicGrid grid, double unit, std::int64_t n_words, std::vector<std::int64_t> other_totals,
                           std::uint64_t seed, Run& run)
    : grid_(std::move(grid)),
      unit_(unit),
      n_words_(n_words),
      seed_(seed),
      run_(run),
      pages_(run),
      alpha_(grid_.stride),
      totals_(std::move(other_totals)) {
  const std::int64_t stride = grid_.stride;
  WordBands& words = grid_.words;
  require_memory(
      static_cast<double>(stride) * ((28 * static_cast<double>(grid_.documents.size())) + (8.0 * words.size())),
      "the totals for this " + option("n_components"));
  totals_.resize(stride);
  published_.resize(words.size() * stride);
  for (std::size_t band = 0; band < grid_.documents.size(); ++band) {
    workspaces_.push_back({Buffer<std::int64_t>(stride), Buffer<std::int64_t>(stride), Buffer<float>(2 * stride),
                           Buffer<std::int32_t>(stride)});
  }
  std::vector<std::int32_t> band_of_page;
  for (std::int32_t band = 0; band < words.size(); ++band) {
    band_of_page.resize(words.starts[band + 1] / kPageSize, band);
    std::vector<std::int64_t> sums(stride);
    for (std::int64_t place = words.cuts[band]; place < words.cuts[band + 1]; ++place) {
      words.for_each_count(place, grid_.n_topics,
                           [&](std::int32_t topic, std::int32_t count) { sums[topic] += count; });
    }
    std::memcpy(words.state.data() + words.starts[band], sums.data(), stride * sizeof(std::int64_t));
  }
  constexpr std::int64_t kPageBytes = kPageSize * sizeof(std::int32_t);
  pages_.assign_bands(band_of_page, words.size());
  pages_.start({{words.state.data(), kPageBytes, kPageBytes}});
  publish_all();
}

void TopicSampler::initialize() { run_passes(1, true); }

void TopicSampler::sweep(int count, const Priors& priors) {
  const auto in_units = [&](double prior) { return static_cast<float>(std::max(prior / unit_, kLeastPrior)); };
  std::transform(priors.alpha.begin(), priors.alpha.end(), alpha_.begin(), in_units);
  beta_ = in_units(priors.beta);
  is_symmetric_ = std::count(alpha_.begin(), alpha_.end(), alpha_[0]) == grid_.n_topics;
  run_passes(count, false);
}

void TopicSampler::run_passes(int count, bool initializes) {
  const GridShape shape{static_cast<std::int32_t>(grid_.documents.size()), grid_.words.size()};
  if (run_.ranks().is_single()) {
    for (int pass = 0; pass < count; ++pass, ++passes_) {
      for (Workspace& own : workspaces_) std::copy(totals_.begin(), totals_.end(), own.totals.begin());
      visit_pipelined(shape, Random(seed_, Stream::kBlockOrder, passes_), run_,
                      [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/) {
                        visit(row_band, col_band, passes_, initializes);
                      });
      run_.check_interrupt();
      publish_all();
    }
    return;
  }
  // A token may visit a rank twice in one epoch, so each visit to a band of documents has a stream of its own.
  std::vector<std::int64_t> visits(shape.row_bands);
  const auto visit_token = [&](const TokenVisit& token) {
    const std::int64_t stream =
        (((passes_ << 24U) + visits[token.row_band]++) * run_.ranks().size()) + run_.ranks().rank();
    visit(token.row_band, token.col_band, stream, initializes);
    return EpochTotals{};
  };
  visit_distributed_nomad(pages_, shape.row_bands, Random(seed_, Stream::kBlockOrder, passes_), run_,
                          {count, visit_token, [](const EpochTotals& /*totals*/) {}});
  passes_ += count;
  pages_.allgather();
  publish_all();
}

// In one process, a block's totals are those at the start of the sweep, plus what has changed in each band of words
// that its documents have reached. The schedule fixes those changes, so the bits do not depend on the threads. Under
// NOMAD they are the latest that the rank has seen of each band.
void TopicSampler::visit(std::int32_t row_band, std::int32_t col_band, std::int64_t pass, bool initializes) {
  const std::int64_t stride = grid_.stride;
  DocumentBand& band = grid_.documents[row_band];
  Workspace& own = workspaces_[row_band];
  read_band_totals(col_band, own.band_totals.data());
  if (run_.ranks().is_single()) {
    const std::int64_t* const at_start = &published_[col_band * stride];
    for (std::int64_t topic = 0; topic < stride; ++topic) own.totals[topic] += own.band_totals[topic] - at_start[topic];
  } else {
    const std::scoped_lock lock(mutex_);
    publish(col_band, own.band_totals.data());
    std::copy(totals_.begin(), totals_.end(), own.totals.begin());
  }
  for (std::int64_t topic = 0; topic < stride; ++topic) own.band_totals[topic] -= own.totals[topic];

  const std::uint64_t stream = Random(seed_, Stream::kSeeding, pass).next();
  kernels::active().topics->sample(
      {band.runs.data() + band.first_run[col_band], band.first_run[col_band + 1] - band.first_run[col_band],
       band.occurrences.data() + band.first_occurrence[col_band], grid_.words.state.data(), band.state.data(),
       own.totals.data(), alpha_.data(), beta_, beta_ * static_cast<float>(n_words_), grid_.n_topics, grid_.stride,
       band.has_lists, band.is_narrow, is_symmetric_, initializes,
       Random(stream, Stream::kSeeding, (std::int64_t{row_band} * grid_.words.size()) + col_band).next(),
       own.scratch.data(), own.word_counts.data()});

  for (std::int64_t topic = 0; topic < stride; ++topic) own.band_totals[topic] += own.totals[topic];
  std::memcpy(grid_.words.state.data() + grid_.words.starts[col_band], own.band_totals.data(),
              stride * sizeof(std::int64_t));
  if (!run_.ranks().is_single()) {
    const std::scoped_lock lock(mutex_);
    publish(col_band, own.band_totals.data());
  }
}

void TopicSampler::read_band_totals(std::int32_t col_band, std::int64_t* to) const {
  std::memcpy(to, grid_.words.state.data() + grid_.words.starts[col_band], grid_.stride * sizeof(std::int64_t));
}

void TopicSampler::publish(std::int32_t col_band, const std::int64_t* band_totals) {
  std::int64_t* const published = &published_[std::int64_t{col_band} * grid_.stride];
  for (std::int64_t topic = 0; topic < grid_.stride; ++topic) {
    totals_[topic] += band_totals[topic] - std::exchange(published[topic], band_totals[topic]);
  }
}

void TopicSampler::publish_all() {
  std::vector<std::int64_t> band_totals(grid_.stride);
  for (std::int32_t band = 0; band < grid_.words.size(); ++band) {
    read_band_totals(band, band_totals.data());
    publish(band, band_totals.data());
  }
}

}  // namespace parlearn::detail::lda
