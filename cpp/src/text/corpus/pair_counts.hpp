#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "text/corpus/memory_plan.hpp"
#include "text/corpus/packed_rows.hpp"

namespace parlearn::detail {

/// Consecutive rows of the co-occurrence matrix that one rank owns, and the unit of parallel work. A frequent word's
/// row is a band by itself.
struct RowBand {
  int owner = 0;
  std::int32_t first_row = 0;
  std::int32_t n_rows = 0;
  /// Partial counts, from different segments of the corpus or different ranks. Each covers all the band's rows, and the
  /// band is their sum.
  std::vector<PackedRows> parts;
};

/// The co-occurrence matrix X: X[w, c] sums 1 / distance over the occurrences of c within the window of w. It is in
/// fixed point, so that sums are exact in any order. All ranks divide it into the same bands.
class PairCounts {
 public:
  PairCounts(const std::vector<std::int64_t>& word_counts, int window, const MemoryPlan& plan, Spool& spool, Run& run);

  [[nodiscard]] std::int32_t n_words() const { return static_cast<std::int32_t>(band_of_.size()); }
  [[nodiscard]] int window() const { return window_; }
  /// The fixed-point scale: the integer that represents a count of 1.
  [[nodiscard]] std::int64_t unit() const { return unit_; }
  [[nodiscard]] std::int32_t band_of(std::int32_t word) const { return band_of_[word]; }
  /// The word's row on its own rank.
  [[nodiscard]] std::int32_t row_of(std::int32_t word) const { return word / n_ranks_; }
  [[nodiscard]] std::int32_t word_of(const RowBand& band, std::int32_t row_in_band) const {
    return ((band.first_row + row_in_band) * n_ranks_) + band.owner;
  }
  [[nodiscard]] const std::vector<RowBand>& bands() const { return bands_; }
  [[nodiscard]] const Spool& spool() const { return spool_; }

  /// Runs task(band, thread) for each band, on as many threads as the budget allows.
  void for_each_band(const std::function<void(std::int64_t, int)>& task) const;

  /// Adds a part to each band for which pack(band, packer, thread) returns true. It must then have called end_row()
  /// once for each row of the band.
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
  std::vector<RowBand> bands_;
  std::vector<std::int32_t> band_of_;
};

}  // namespace parlearn::detail
