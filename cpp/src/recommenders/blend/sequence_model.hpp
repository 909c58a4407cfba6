#pragma once
// A next-item model: score(history, j) = bias_j + q . out_j, where q = sum over c of gate_c * mean_c, and mean_c is the
// exponentially weighted mean of the history's input factors under the c-th decay. It is trained with a sampled softmax
// and the log-Q correction.
#include <array>
#include <cstdint>
#include <functional>

#include "core/dense.hpp"
#include "recommenders/blend/history.hpp"

namespace parlearn::detail {

inline constexpr std::array<float, 3> kSequenceDecays{0, 0.65F, 0.95F};

struct SequenceModel {
  [[nodiscard]] bool empty() const { return gates.rows() == 0; }
  /// Writes q as a padded row.
  void encode(const History& history, float* query) const;

  Matrix inputs;
  Matrix outputs;
  Buffer<float> biases;
  Matrix gates;  ///< A row for each decay.
};

/// Both tables start as these factors, which already know which items go together.
SequenceModel initial_sequence_model(const Matrix& item_factors, const Timeline& log);

/// Makes `length` passes over the log, which need not be a whole number, at a learning rate that falls from `rate` to
/// 0. on_pass gets the mean loss. The bits do not depend on the threads.
void train_sequence_model(const Timeline& log, double length, float rate, std::uint64_t seed, SequenceModel& model,
                          Run& run, const std::function<void(double)>& on_pass);

}  // namespace parlearn::detail
