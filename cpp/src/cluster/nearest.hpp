#pragma once
#include <cstdint>
#include <optional>

#include "cluster/center_scan.hpp"
#include "cluster/cost_table.hpp"

namespace parlearn::detail {

/// Output arrays, indexed by the row's position in its list. Only `labels` is required.
struct Assignments {
  std::int32_t* labels = nullptr;
  double* costs = nullptr;
  double* second_costs = nullptr;  ///< The least cost at another centre, roughly.
};

/// Finds each row's best centre from scratch, for any metric and storage.
class NearestCenter {
 public:
  /// `n_rows` is how many will be asked about for each set of centres. It affects only the speed.
  NearestCenter(const Points& points, std::int64_t n_rows, Run& run);

  /// The centres must last, unchanged, for as long as rows are asked about.
  void set(const Centers& centers);
  /// After only these centres have changed.
  void refresh(const std::vector<std::int32_t>& slots);

  /// Only for rows that do not suit the tile.
  [[nodiscard]] CostTable& table() { return *table_; }

  [[nodiscard]] std::int64_t grain() const;
  void find(const RowList& list, const Assignments& assignments);
  /// The same on one thread, inside a team.
  void find(const RowList& list, const Assignments& assignments, int thread);
  /// The inertia of all rows, in the units reported to users. `labels` may be null.
  double inertia(std::int32_t* labels);

 private:
  void find_by_scan(const RowList& list, const Assignments& assignments, int thread);

  const Points& points_;
  Run& run_;
  std::int64_t n_rows_;
  const Centers* centers_ = nullptr;
  std::optional<CenterScan> scan_;
  CenterList list_;
  std::optional<CostTable> table_;
};

double inertia_of(const Points& points, const Centers& centers, Run& run);

}  // namespace parlearn::detail
