#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail::svd {

/// A = Y'Y, where Y is the data X, or on the side of the rows, X'. Its eigenvalues are X's squared singular values.
///
/// Among ranks, Y is all their rows. Rank 0 alone runs the solver and calls the methods, while the others serve it:
/// so no branch can differ between them, even if their processors round differently.
class NormalMatrix {
 public:
  NormalMatrix(DataMatrix matrix, bool of_rows, Run& run);

  /// Collective: runs `solve` on rank 0.
  void run_on_root(const std::function<void()>& solve);

  [[nodiscard]] std::int64_t size() const { return of_rows_ ? matrix_.rows() : matrix_.cols(); }

  [[nodiscard]] DenseMatrix<double> to_dense(GramPrecision precision);
  /// out = A in, for blocks with the same stride.
  void multiply(MatrixView<double> in, MatrixView<double> out, GramPrecision precision);
  /// (Y V)'(Y V). Its rounding errors scale with its own entries, where those of V'A V would scale with A's.
  [[nodiscard]] DenseMatrix<double> projected(MatrixView<double> vectors);

  /// X' vectors: the right singular vectors, times their values, from the left ones. Only for one process.
  [[nodiscard]] DenseMatrix<double> multiply_by_data_transposed(MatrixView<double> vectors);

 private:
  enum class Operation : std::uint8_t { kStop, kToDense, kMultiply, kProject };
  struct Command {
    Operation operation;
    GramPrecision precision;
    std::int64_t cols;
  };

  void broadcast_command(Command command, MatrixView<double> block);
  void serve();
  template <class Real>
  void multiply_local(MatrixView<Real> in, MatrixView<Real> out, DenseMatrix<Real>& middle);
  void allreduce(MatrixView<double> block);

  DataMatrix matrix_;
  bool of_rows_;
  Run& run_;
  DenseMatrix<double> middle_;  ///< Y in, kept from one product to the next.
  DenseMatrix<float> float_middle_;
};

}  // namespace parlearn::detail::svd
