#pragma once
// The library's own way in to neighbour searches: it takes a Run, and checks neither features nor counts.
#include <cstdint>
#include <memory>
#include <string>

#include "core/run.hpp"
#include "neighbors/points.hpp"
#include "parlearn/neighbors.hpp"
#include "recommend/lazy.hpp"

namespace parlearn::detail {

class Searcher;

enum class SearchMethod : std::uint8_t { kKdTree, kBrute, kProjection, kInvertedIndex };

/// Points, and an arrangement of them that is built on first use. Results do not depend on the threads.
class NeighborIndex {
 public:
  /// Copies points that check_features has passed. `options.n_neighbors` is the count to be fastest at.
  NeighborIndex(const FeatureMatrix& points, const NeighborSearchOptions& options, Run& run);
  /// Takes over stored points, with the method and the number of projected columns chosen for them before.
  NeighborIndex(StoredPoints points, SearchMethod method, std::int64_t n_directions);
  NeighborIndex(const NeighborIndex&) = delete;
  NeighborIndex& operator=(const NeighborIndex&) = delete;
  ~NeighborIndex();

  [[nodiscard]] const StoredPoints& points() const { return points_; }
  [[nodiscard]] std::int64_t rows() const { return points_.rows; }
  [[nodiscard]] std::int64_t cols() const { return points_.cols; }
  [[nodiscard]] SearchMethod method() const { return method_; }
  [[nodiscard]] std::int64_t n_directions() const { return n_directions_; }

  /// For checked queries of the same width, and 1 <= k <= rows().
  [[nodiscard]] Neighbors nearest(const FeatureMatrix& queries, std::int64_t k, Run& run) const;
  /// Each point's nearest others, for 1 <= k < rows().
  [[nodiscard]] Neighbors nearest_others(std::int64_t k, Run& run) const;

  [[nodiscard]] RadiusNeighbors within(const FeatureMatrix& queries, double radius, Run& run) const;
  [[nodiscard]] RadiusNeighbors others_within(double radius, Run& run) const;

 private:
  const Searcher& searcher(Run& run) const;

  StoredPoints points_;
  SearchMethod method_ = SearchMethod::kBrute;
  std::int64_t n_directions_ = 0;
  Lazy<std::unique_ptr<const Searcher>> searcher_;
};

}  // namespace parlearn::detail
