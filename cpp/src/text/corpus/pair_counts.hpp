#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "text/corpus/memory_plan.hpp"
#include "text/corpus/packed_rows.hpp"

namespace parlearn::detail {

/// Consecutive rows of one rank: either few enough for a short task, or a single one.
struct WordBand {
  int owner = 0;
  std::int32_t first_row = 0;
  std::int32_t n_rows = 0;
  /// Each has all the band's rows, and their counts add up.
  std::vector<PackedRows> parts;
};

/// X in fixed point, so that sums are exact in any order. It is held in bands, which are the same on all ranks.
class PairCounts {
 public:
  PairCounts(const std::vector<std::int64_t>& word_counts, int window, const MemoryPlan& plan, Spool& spool, Run& run);

  [[nodiscard]] std::int32_t n_words() const { return static_cast<std::int32_t>(band_of_.size()); }
  [[nodiscard]] int window() const { return window_; }
  /// What stands for 1.
  [[nodiscard]] std::int64_t unit() const { return unit_; }
  [[nodiscard]] std::int32_t band_of(std::int32_t word) const { return band_of_[word]; }
  /// The word's row on its own rank.
  [[nodiscard]] std::int32_t row_of(std::int32_t word) const { return word / n_ranks_; }
  [[nodiscard]] std::int32_t word_of(const WordBand& band, std::int32_t place) const {
    return ((band.first_row + place) * n_ranks_) + band.owner;
  }
  [[nodiscard]] const std::vector<WordBand>& bands() const { return bands_; }
  [[nodiscard]] const Spool& spool() const { return spool_; }

  /// Runs task(band, thread) for each band, on as many threads as the budget allows.
  void for_each_band(const std::function<void(std::int64_t, int)>& task) const;

  /// For each band, pack(band, packer, thread) ends all its rows and returns true, or does nothing.
  void add_parts(const std::function<bool(std::int64_t, RowPacker&, int)>& pack);

  /// Collective. Leaves each band with at most one part, on its owner.
  void finish();

 private:
  void merge_parts(std::size_t more_than);
  void send_to_owners();

  int window_;
  std::int64_t unit_;
  int n_ranks_;
  std::int64_t n_workers_;
  const MemoryPlan& plan_;
  Spool& spool_;
  Run& run_;
  std::vector<WordBand> bands_;
  std::vector<std::int32_t> band_of_;
};

}  // namespace parlearn::detail
