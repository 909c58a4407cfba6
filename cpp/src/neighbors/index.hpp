#pragma once
// Neighbour search for callers inside the library. It takes a Run, and does not validate features or counts.
#include <cstdint>
#include <memory>
#include <string>

#include "core/run.hpp"
#include "neighbors/points.hpp"
#include "parlearn/neighbors.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

class Searcher;
struct Request;

/// Throws std::invalid_argument, naming the option.
void check_search_options(const NeighborSearchOptions& options);

/// Points, and a search structure over them that is built on first use. Results do not depend on the threads.
class NeighborIndex {
 public:
  /// Copies points that check_points has passed. It does not read `n_neighbors`.
  NeighborIndex(const FeatureMatrix& points, const NeighborSearchOptions& options, Run& run);
  NeighborIndex(StoredPoints points, const std::string& algorithm);
  NeighborIndex(const NeighborIndex&) = delete;
  NeighborIndex& operator=(const NeighborIndex&) = delete;
  ~NeighborIndex();

  [[nodiscard]] const StoredPoints& points() const { return points_; }
  [[nodiscard]] std::int64_t rows() const { return points_.rows; }
  [[nodiscard]] std::int64_t cols() const { return points_.cols; }
  [[nodiscard]] bool uses_tree() const { return uses_tree_; }
  [[nodiscard]] const char* solver() const;

  /// For checked queries of the same width, and 1 <= k <= rows().
  [[nodiscard]] Neighbors nearest(const FeatureMatrix& queries, std::int64_t k, Run& run) const;
  /// Each point's nearest others, for 1 <= k < rows().
  [[nodiscard]] Neighbors nearest_others(std::int64_t k, Run& run) const;

  /// With one radius, or one for each query.
  [[nodiscard]] RadiusNeighbors within(const FeatureMatrix& queries, Span<const double> radii, Run& run) const;
  [[nodiscard]] RadiusNeighbors others_within(Span<const double> radii, Run& run) const;

 private:
  const Searcher& searcher(Run& run) const;
  Neighbors find_nearest(Request request, Run& run) const;
  RadiusNeighbors find_within(Request request, Span<const double> radii, Run& run) const;

  StoredPoints points_;
  bool uses_tree_;
  Lazy<std::unique_ptr<const Searcher>> searcher_;
};

}  // namespace parlearn::detail
