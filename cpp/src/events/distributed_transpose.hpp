#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "ranks/rank_ranges.hpp"

namespace parlearn::detail {

/// The transpose of a matrix whose users are spread over the ranks. A rank gets a range of the items with all their
/// entries, and so can solve their rows whole. With one process, it is the plain transpose.
/// The constructor, and the functions that take a Run, are collective.
class DistributedTranspose {
 public:
  /// The ranges are balanced by entries, an item that has any counting as `row_cost` more.
  DistributedTranspose(const Csr& by_user, std::int64_t row_cost, Run& run);

  /// Rows are this rank's items. Columns are its partners (the halo, or ghost rows, of a distributed sparse product):
  /// the users of any rank that have one of these items, in order.
  [[nodiscard]] const Csr& entries() const { return entries_; }
  /// The item of row 0.
  [[nodiscard]] std::int64_t first() const { return first_; }
  /// This rank's rows of a matrix of all the items.
  [[nodiscard]] MatrixView<float> own_rows(Matrix& items) const {
    return {items.row(first_), entries_.rows, items.cols(), items.stride()};
  }

  /// The partners' rows, from each rank's rows of its own users. They last until the next call. One process gets
  /// `users` itself.
  const Matrix& partner_rows(const Matrix& users, Run& run);
  const Buffer<float>& partner_values(const Buffer<float>& users, Run& run);
  void partner_rows(Matrix&&, Run&) = delete;
  void partner_values(Buffer<float>&&, Run&) = delete;

  /// Each rank has changed its own items, and gets the others'.
  void gather(Matrix& items, Run& run) const;
  void gather(Buffer<float>& items, Run& run) const;

 private:
  void send_slab(const Csr& by_user, std::int32_t begin, std::int32_t end, Buffer<std::int64_t>& cursors, Run& run);
  void halo_exchange(const float* users, std::int64_t width, float* partners, Run& run);

  RankRanges items_;
  std::int64_t first_ = 0;
  Csr entries_;
  Csr send_lists_;       ///< For each rank, the users of this one that are its partners.
  RankRanges partners_;  ///< By the rank that has them.
  Matrix partner_rows_;
  Buffer<float> partner_values_;
  Buffer<float> send_buffer_;
};

}  // namespace parlearn::detail
