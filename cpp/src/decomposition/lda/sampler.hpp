#pragma once
// F+Nomad LDA's sweeps (Yu, Hsieh, Yun, Vishwanathan and Dhillon, 2015). n_dt and n_wt are always exact, because blocks
// that run at once share no document and no word. Only the totals n_t can be stale, by less than a sweep.
#include <cstdint>
#include <mutex>
#include <vector>

#include "decomposition/lda/state.hpp"
#include "decomposition/lda/topic_grid.hpp"
#include "schedule/distributed_columns.hpp"

namespace parlearn::detail::lda {

/// All of its calls are collective. Between them every rank has all of the words' counts.
class TopicSampler {
 public:
  /// The grid's words may already have counts, and `other_totals` are those of the words that it lacks, or empty.
  TopicSampler(TopicGrid grid, double unit, std::int64_t n_words, std::vector<std::int64_t> other_totals,
               std::uint64_t seed, Run& run);

  /// Gives each occurrence a uniformly random topic. Call it once, first.
  void initialize();
  void sweep(int count, const Priors& priors);

  [[nodiscard]] const TopicGrid& grid() const { return grid_; }
  /// What a count of 1 stands for.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] std::int64_t n_words() const { return n_words_; }
  [[nodiscard]] Span<const std::int64_t> totals() const { return {totals_.data(), grid_.n_topics}; }

 private:
  // What the thread that has a band of documents works in.
  struct Workspace {
    Buffer<std::int64_t> totals;
    Buffer<std::int64_t> band_totals;
    Buffer<float> scratch;
    Buffer<std::int32_t> word_counts;
  };

  void run_passes(int count, bool initializes);
  void visit(std::int32_t row_band, std::int32_t col_band, std::int64_t pass, bool initializes);
  void read_band_totals(std::int32_t col_band, std::int64_t* to) const;
  void publish(std::int32_t col_band, const std::int64_t* band_totals);
  void publish_all();

  TopicGrid grid_;
  double unit_;
  std::int64_t n_words_;
  std::uint64_t seed_;
  Run& run_;
  DistributedColumns pages_;
  std::vector<Workspace> workspaces_;
  std::int64_t passes_ = 0;
  Buffer<float> alpha_;  // in units, as is beta_
  float beta_ = 1;
  bool is_symmetric_ = true;
  std::mutex mutex_;                     // guards the next two, under NOMAD
  std::vector<std::int64_t> published_;  // each band's totals, as last added to totals_
  std::vector<std::int64_t> totals_;
};

}  // namespace parlearn::detail::lda
