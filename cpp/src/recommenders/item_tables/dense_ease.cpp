#include <algorithm>
#include <string>
#include <vector>

#include "core/memory.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "recommenders/item_tables/ease.hpp"
#include "recommenders/item_tables/gram.hpp"
#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {
namespace {

// (A A' + shift I)^-1
void invert_gram(const Csr& matrix, const Csr& transposed, double shift, Matrix& out, Run& run) {
  const auto gram = [&](auto lower) { lower_gram(matrix, transposed, lower, run); };
  RidgeInverse().invert({gram, gram}, shift, {out.row(0), out.rows(), out.cols(), out.stride()}, run);
}

// The dual form inverts a matrix of users by users, and not items by items.
// A sparse term costs about as much as this many of the inverse's operations, as measured with AVX-512.
bool dual_is_faster(const Csr& weights) {
  constexpr double kTermCost = 16;
  const double users = weights.rows;
  const double items = weights.cols;
  return (users * users * users) + (kTermCost * static_cast<double>(weights.size()) * (users + items)) <
         0.7 * items * items * items;
}

// By Woodbury's identity, shift P = I - X'(X X' + shift I)^-1 X. This writes -shift P, a panel of columns at a time.
// It fails if a diagonal entry has lost too many digits in the subtraction.
bool invert_dual(const Csr& by_user, const Csr& by_item, double shift, Matrix& out, Run& run) {
  constexpr std::int64_t kWidth = 64;
  constexpr float kSmallestDiagonal = 0.005F;
  const auto combine = kernels::active().dense->combine_rows;
  Matrix inverse(by_user.rows, by_user.rows);
  invert_gram(by_user, by_item, shift, inverse, run);
  run.for_ranges(by_item.rows, kWidth, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Matrix solved(by_user.rows, kWidth);
    Buffer<float> column(inverse.stride());
    for (std::int64_t item = begin; item < end; ++item) {
      const WeightedRows users = entries_of(by_item, item);
      combine({inverse.row(0), inverse.stride(), inverse.stride(), users.rows, users.weights, users.count, nullptr,
               column.data()});
      for (std::int64_t user = 0; user < by_user.rows; ++user) solved.row(user)[item - begin] = column[user];
    }
    for (std::int64_t item = 0; item < by_item.rows; ++item) {
      const WeightedRows users = entries_of(by_item, item);
      combine({solved.row(0), kWidth, padded(end - begin), users.rows, users.weights, users.count, nullptr,
               out.row(item) + begin});
    }
    for (std::int64_t item = begin; item < end; ++item) out.row(item)[item] -= 1;
  });
  for (std::int64_t item = 0; item < out.rows(); ++item) {
    if (!(-out.row(item)[item] >= kSmallestDiagonal)) return false;
  }
  return true;
}

// Turns any multiple of P into B, in place: B_ij = -P_ij / P_jj, with a zero diagonal.
void inverse_to_weights(Matrix& table, Run& run) {
  std::vector<float> scales(table.cols());
  for (std::int64_t item = 0; item < table.cols(); ++item) scales[item] = -1 / table.row(item)[item];
  run.for_ranges(table.rows(), grain_for(table.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t item = begin; item < end; ++item) {
      float* row = table.row(item);
      for (std::int64_t col = 0; col < table.cols(); ++col) row[col] *= scales[col];
      row[item] = 0;
    }
  });
}

}  // namespace

Matrix dense_ease(const Csr& weights, double regularization, Run& run) {
  const std::int64_t items = weights.cols;
  if (items == 0) return {};
  const bool dual = dual_is_faster(weights);
  const auto bytes_of = [](std::int64_t size) {
    return 4 * static_cast<double>(size) * static_cast<double>(size + 400);
  };
  require_memory(bytes_of(items) + (dual ? bytes_of(weights.rows) : 0) + (16 * static_cast<double>(weights.size())),
                 "a dense table of " + std::to_string(items) + " items");
  const Csr by_item = transpose(weights, run);
  Matrix table(items, items);
  if (!dual || !invert_dual(weights, by_item, regularization, table, run)) {
    if (dual) std::fill_n(table.row(0), items * table.stride(), 0);
    invert_gram(by_item, weights, regularization, table, run);
  }
  inverse_to_weights(table, run);
  return table;
}

}  // namespace parlearn::detail
