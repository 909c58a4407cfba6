#pragma once
// Solves dual problems on a fit's rows, in the precision that each needs. Large problems start with the kernel in
// float. They continue in double if their coefficients grow so large that its errors could near the tolerance, or if
// those of the finished model, measured against double on a sample, do.
#include <functional>
#include <optional>

#include "kernel_svm/solver.hpp"
#include "parlearn/kernel_svm.hpp"

namespace parlearn::detail::kernel_svm {

struct TrainedProblem : DualSolution {
  bool converged = true;
  bool float_suffices = false;
};

/// Takes the violation before each round.
using OnRound = std::function<void(double)>;

/// A query may have this many times the largest squared norm of the support vectors, and still be scored in float.
inline constexpr double kFloatNormMargin = 8;

/// Can float hold this kernel, for rows up to this squared norm, and does it keep the differences between them?
bool suits_float(const KernelFunction& function, double largest_norm);

/// Throws std::invalid_argument if the kernel could overflow double.
void check_kernel_range(const KernelFunction& function, double largest_norm);

class Trainer {
 public:
  /// The features and options must outlive it.
  Trainer(const FeatureMatrix& features, const KernelSVMOptions& options, const KernelFunction& function, Run& run);

  [[nodiscard]] const RowLayout& layout() const { return layout_; }

  /// Safe to call from many threads at once.
  [[nodiscard]] TrainedProblem train(const DualProblem& problem, const OnRound& on_round, Run& run) const;

  /// Frees the working copy of the rows, after which it cannot train.
  void release_rows() {
    floats_.reset();
    doubles_.reset();
  }

 private:
  [[nodiscard]] SolverSettings settings() const;
  [[nodiscard]] double cache_bytes() const { return options_.cache_size * (1 << 20); }
  bool train_in_float(const DualProblem& problem, const OnRound& on_round, TrainedProblem& trained, Run& run) const;
  void train_in_double(const DualProblem& problem, KernelMatrix& kernel, const OnRound& on_round,
                       TrainedProblem& trained, Run& run) const;
  [[nodiscard]] double float_error(const DualProblem& problem, const std::vector<double>& coef, Run& run) const;

  const FeatureMatrix& features_;
  const KernelSVMOptions& options_;
  KernelFunction function_;
  RowLayout layout_;
  std::optional<WorkingRows<float>> floats_;  // at most one of the two
  std::optional<WorkingRows<double>> doubles_;
};

}  // namespace parlearn::detail::kernel_svm
