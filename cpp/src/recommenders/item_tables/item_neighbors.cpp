#include "recommenders/item_tables/item_neighbors.hpp"

#include <vector>

#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {

CappedHistories::CappedHistories(const Csr& weights, Run& run, std::int64_t longest)
    : by_user(cap_rows(weights, longest, run)), by_item(transpose(by_user, run)) {}

Csr item_neighbors(const CappedHistories& histories, const NeighborSettings& settings, Run& run) {
  const std::vector<float> sources = inverse_row_sums(histories.by_item, settings.source_exponent, run);
  const std::vector<float> users = inverse_row_sums(histories.by_user, settings.user_exponent, run);
  const std::vector<float> targets = inverse_row_sums(histories.by_item, settings.target_exponent, run);
  return pruned_product(histories.by_item, histories.by_user, {sources, users, targets}, settings.n_neighbors, run);
}

}  // namespace parlearn::detail
