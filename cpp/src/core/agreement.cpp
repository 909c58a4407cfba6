#include "core/agreement.hpp"

#include <array>
#include <stdexcept>
#include <vector>

#include "core/feature_rows.hpp"

namespace parlearn::detail {
namespace {

struct Layout {
  std::int64_t rows;
  std::int64_t cols;
  std::size_t storage;  // the index in FeatureMatrix::View

  [[nodiscard]] std::string text() const {
    constexpr std::array kStorages{" dense float32", " dense float64", " sparse"};
    return std::to_string(cols) + kStorages[storage] + " columns";
  }
};

// Kernels tell float from double by which pointer is null, so even no rows have an address.
FeatureMatrix no_rows(const Layout& layout) {
  static constexpr float kFloat = 0;
  static constexpr double kDouble = 0;
  static constexpr std::int64_t kOffset = 0;
  if (layout.storage == 0) return MatrixView<const float>(&kFloat, 0, layout.cols);
  if (layout.storage == 1) return MatrixView<const double>(&kDouble, 0, layout.cols);
  return SparseView{0, layout.cols, {&kOffset, 1}, {}, {}};
}

}  // namespace

FeatureMatrix check_local_rows(const FeatureMatrix& part, const std::string& name, Run& run) {
  Ranks& ranks = run.ranks();
  if (ranks.is_single()) {
    check_features(part, name, run);
    return part;
  }
  if (part.rows() != 0) check_features(part, name + " on rank " + std::to_string(ranks.rank()), run);
  const std::vector<Layout> layouts = ranks.allgather(Layout{part.rows(), part.cols(), part.view().index()});
  int first = 0;
  while (first < ranks.size() && layouts[first].rows == 0) ++first;
  if (first == ranks.size()) throw std::invalid_argument(name + " has no rows on any rank");
  for (int other = first + 1; other < ranks.size(); ++other) {
    if (layouts[other].rows == 0 || layouts[other].text() == layouts[first].text()) continue;
    throw std::invalid_argument(name + " must have the same columns on every rank, but it has " +
                                layouts[first].text() + " on rank " + std::to_string(first) + " and " +
                                layouts[other].text() + " on rank " + std::to_string(other));
  }
  return part.rows() != 0 ? part : no_rows(layouts[first]);
}

}  // namespace parlearn::detail
