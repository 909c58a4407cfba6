#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// A positive definite matrix as U'U, with U upper triangular. Its bits do not depend on the threads.
class Cholesky {
 public:
  /// Factors matrix + shift I, reading the upper triangle. It gives nothing if a pivot is not above `tolerance` times
  /// its diagonal entry. Call it outside a team; it allocates a matrix of the same size.
  static std::optional<Cholesky> of(MatrixView<const double> matrix, double shift, double tolerance, Run& run);
  /// The same for a semidefinite matrix. Such a pivot is skipped: its row of U is 0, as is its unknown in a solution.
  static Cholesky of_semidefinite(MatrixView<const double> matrix, double tolerance, Run& run);

  [[nodiscard]] std::vector<std::int64_t> skipped() const;
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// U. What lies below its diagonal is 0.
  [[nodiscard]] MatrixView<const double> upper() const { return {values_.data(), size_, size_, stride_}; }

  /// Overwrites b with the solution of U'U x = b, on the calling thread.
  void solve(double* vector) const;
  /// The same for each row, in parallel.
  void solve(MatrixView<double> rows, Run& run) const;

 private:
  explicit Cholesky(std::int64_t size);
  bool factor(MatrixView<const double> matrix, double shift, double tolerance, bool skips, Run& run);
  void solve_columns(MatrixView<double> columns) const;

  std::int64_t size_;
  std::int64_t stride_;
  Buffer<double> values_;
};

}  // namespace parlearn::detail
