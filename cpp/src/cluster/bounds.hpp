// Chooses among Hamerly's, Yinyang and Elkan's bounds, and tracks how far the centres move between assignments.
#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "cluster/center_scan.hpp"

namespace parlearn::detail {

/// Keeps dense rows' labels at their nearest centres, skipping what the triangle inequality rules out.
/// Centres may move any distance between calls, and slots may become active or spare.
class Bounds {
 public:
  Bounds(const Points& points, Run& run) : points_(points), run_(run), scan_(points, run), upper_(points.rows()) {}
  Bounds(const Bounds&) = delete;
  Bounds& operator=(const Bounds&) = delete;
  virtual ~Bounds() = default;

  [[nodiscard]] virtual const char* name() const = 0;
  /// `labels` must be as the last call left them, but for rows passed to invalidate().
  virtual void assign(const Centers& centers, std::int32_t* labels) = 0;
  /// The caller has changed this row's label.
  virtual void invalidate(std::int64_t row) = 0;

 protected:
  /// Prepares `list_`, and bounds how far each slot has moved: infinity if it has just become active, 0 if it is spare.
  /// Returns false if the rows' bounds are invalid, as on the first call.
  bool update_drifts(const Centers& centers);

  const Points& points_;
  Run& run_;
  CenterScan scan_;
  CenterList list_;
  std::vector<float> drifts_;
  std::vector<float> own_drifts_;  ///< The same, but infinite for a spare slot, whose rows must leave.
  Buffer<float> upper_;            ///< On each row's distance to its own centre.

 private:
  Centers previous_;
};

/// One lower bound for each row (Hamerly, 2010).
std::unique_ptr<Bounds> make_hamerly_bounds(const Points& points, Run& run);
/// One for each group of centres (Ding et al., 2015), or if there are groups enough, each centre (Elkan, 2003).
std::unique_ptr<Bounds> make_group_bounds(const Points& points, const Centers& centers, std::int64_t max_groups,
                                          Run& run);
/// Picks the bounds by the data's shape. For large data they take less than half as much memory as the rows.
std::unique_ptr<Bounds> make_bounds(const Points& points, const Centers& centers, Run& run);

}  // namespace parlearn::detail
