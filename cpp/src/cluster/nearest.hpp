#pragma once
#include <cstdint>
#include <optional>

#include "cluster/center_scan.hpp"
#include "cluster/cost_table.hpp"

namespace parlearn::detail {

/// Where answers go, by the row's place in its list. Only `labels` is needed.
struct Matches {
  std::int32_t* labels = nullptr;
  double* costs = nullptr;
  double* runners_up = nullptr;  ///< The least cost at another centre, roughly.
};

/// Finds each row's best centre from scratch, for any metric and storage.
class Nearest {
 public:
  /// `n_rows` is how many will be asked about for each set of centres. It affects only the speed.
  Nearest(const Points& points, std::int64_t n_rows, Run& run);

  /// The centres must last, unchanged, for as long as rows are asked about.
  void set(const Centers& centers);
  /// After only these centres have changed.
  void refresh(const std::vector<std::int32_t>& slots);

  /// Only for rows that do not suit the tile.
  [[nodiscard]] CostTable& table() { return *table_; }

  [[nodiscard]] std::int64_t grain() const;
  void find(const RowList& list, const Matches& matches);
  /// The same on one thread, inside a team.
  void find(const RowList& list, const Matches& matches, int thread);
  /// Of all rows, as a user sees it. `labels` may be null.
  double inertia(std::int32_t* labels);

 private:
  void find_by_scan(const RowList& list, const Matches& matches, int thread);

  const Points& points_;
  Run& run_;
  const Centers* centers_ = nullptr;
  std::optional<CenterScan> scan_;
  CenterList list_;
  std::optional<CostTable> table_;
};

double inertia_of(const Points& points, const Centers& centers, Run& run);

}  // namespace parlearn::detail
