#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

/// The most unknowns of a matrix that is factored, so that it stays small beside the data.
std::int64_t max_factored_size(const DataMatrix& rows);

/// Solves (I + scale * sum_i c_i x_i x_i') step = descent, where the sum is over the rows at which the loss is curved.
/// It uses conjugate gradients for as long as they are cheaper than a factorisation, which no scaling can slow.
class NewtonSystem {
 public:
  NewtonSystem(const MarginProblem& problem, Run& run) : problem_(problem), run_(run) {}

  /// `curved` ascends.
  Vector solve(const std::vector<std::int32_t>& curved, double scale, const Vector& descent);
  [[nodiscard]] bool was_factored() const { return was_factored_; }

 private:
  bool iterate(const MarginProblem& part, double scale, const Vector& descent, double max_steps, Vector& step);
  void add_to_gram(const std::vector<std::int32_t>& rows, double sign);
  void update_gram(const std::vector<std::int32_t>& curved);
  Vector solve_by_columns(const std::vector<std::int32_t>& curved, double scale, Vector descent);
  Vector solve_by_rows(const MarginProblem& part, double scale, Vector descent);

  const MarginProblem& problem_;
  Run& run_;
  bool iteration_is_slow_ = false;
  bool was_factored_ = false;
  Vector gram_;  // the upper triangle of sum_i c_i x_i x_i', over gram_rows_
  std::vector<std::int32_t> gram_rows_;
  std::size_t n_removed_ = 0;  // since it was last formed afresh
};

}  // namespace parlearn::detail::svm
