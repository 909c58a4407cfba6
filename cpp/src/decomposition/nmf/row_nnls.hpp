#pragma once
#include <cstdint>
#include <vector>

#include "core/partial_sums.hpp"
#include "decomposition/nmf/factors.hpp"

namespace parlearn::detail::nmf {

/// One row's non-negative least squares: minimise w'(G + l2 I)w / 2 - (rhs - l1)'w over w >= 0, where G is the Gram
/// matrix of the fixed factor's rows at the observed entries. It owns scratch, so each task makes its own. Once the run
/// is stopping, its methods return early.
class RowNnls {
 public:
  /// `gram` is that of the whole fixed factor.
  RowNnls(const DenseMatrix<double>& gram, Penalty penalty, Run& run, int thread);

  /// From now on, G omits the fixed factor's rows at the missing entries.
  void exclude_missing(const MissingIndices& missing_indices, MatrixView<double> fixed_rows);
  /// Adds to G, after a exclude_missing that left some out.
  void add_to_gram(const DenseMatrix<double>& extra);
  /// Sets the row, which the methods below improve in place.
  void start(const double* rhs, double* row);

  /// Sweeps of exact coordinate descent, until one gains at most `enough` times what the first did.
  void descend(int max_sweeps, double enough);
  /// Sweeps that leave the `fixed` coordinates where they are.
  void descend_without(const std::vector<bool>& fixed, int sweeps);
  /// Reaches the minimum.
  void solve();

  /// The objective at the row, less the penalty.
  [[nodiscard]] double fit() const;
  [[nodiscard]] double penalty() const;
  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  double move_coordinate(std::int64_t at);
  double sweep();
  void move(std::int64_t at, double value);
  bool newton_step();
  void count(std::int64_t operations) { stopped_ = stopped_ || poll_.after(operations); }

  const DenseMatrix<double>& whole_gram_;
  Penalty penalty_;
  std::int64_t size_;
  MatrixView<double> gram_;
  DenseMatrix<double> own_gram_;
  DenseMatrix<double> gathered_;
  const double* rhs_ = nullptr;
  double* row_ = nullptr;
  std::vector<double> gradient_;  // G w - rhs
  std::vector<std::int64_t> support_;
  std::vector<double> system_;
  std::vector<double> step_;
  StopPoll poll_;
  bool stopped_ = false;
};

}  // namespace parlearn::detail::nmf
