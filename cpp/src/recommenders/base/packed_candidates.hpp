#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/select_api.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Rows of a matrix, quantised into the select kernel's panels. Rows that are likely to score high come first, so that
/// thresholds rise early and later panels are skipped. The order changes the time taken, never the result.
class PackedCandidates {
 public:
  /// Packs the distinct rows `ids` of a finite matrix, which must outlive this. `offsets` has one entry for every row,
  /// or is empty for zeros. Rows are ordered by offset + typical_query_norm * norm.
  PackedCandidates(MatrixView<const float> rows, Span<const float> offsets, Span<const std::int32_t> ids,
                   double typical_query_norm, Run& run);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t rank() const { return rows_.cols(); }
  [[nodiscard]] std::int64_t n_panels() const { return headers_.size(); }
  [[nodiscard]] kernels::Panels panels() const;

  /// At least the length of a vector of rank() floats, with room for the rounding of its scores.
  [[nodiscard]] float norm_bound(const float* vector) const;

  /// Sets the bits of these rows in `masks`, which has a word for each panel. Rows not packed are passed over.
  void mask(Span<const std::int32_t> ids, std::uint64_t* masks) const;

 private:
  void pack(std::int64_t place, std::int32_t id, float offset);

  MatrixView<const float> rows_;
  std::int64_t size_;
  double rounding_;
  Buffer<kernels::PanelHeader> headers_;
  Buffer<std::uint16_t> sketches_;
  Buffer<std::int32_t> places_plus_one_;  ///< For each row of the matrix; 0 if it is not packed.
};

}  // namespace parlearn::detail
