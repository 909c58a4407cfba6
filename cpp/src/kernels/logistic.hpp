#pragma once
// Logistic regression: its loss, that loss's Hessian, and products with X X' for sparse columns X.
#include "kernels/exponential.hpp"
#include "kernels/logistic_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

template <class Real>
void add_column_products(const RowProductTask task, const Real* values) {
  constexpr std::int64_t kVectors = kSliceOutputs / kDoubleLanes;
  for (std::int64_t col = 0; col < task.count; ++col) {
    const std::int64_t begin = task.offsets[col];
    const std::int64_t end = task.offsets[col + 1];
    Doubles weights[kVectors] = {};
    for (std::int64_t at = begin; at < end; ++at) {
      const double* from = task.in + (task.rows[at] * kSliceOutputs);
      const Doubles value = double{values[at]} - Doubles{};
      __builtin_prefetch(task.sums + (task.rows[at] * kSliceOutputs), 1);
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kVectors; ++part) {
        weights[part] = multiply_add(value, load(from + (part * kDoubleLanes)), weights[part]);
      }
    }
    for (std::int64_t at = begin; at < end; ++at) {
      double* to = task.sums + (task.rows[at] * kSliceOutputs);
      const Doubles value = double{values[at]} - Doubles{};
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kVectors; ++part) {
        store(to + (part * kDoubleLanes), multiply_add(value, weights[part], load(to + (part * kDoubleLanes))));
      }
    }
  }
}

inline void add_row_products(const RowProductTask& task) {
  task.floats != nullptr ? add_column_products(task, task.floats) : add_column_products(task, task.doubles);
}

// A row in each lane.
[[gnu::always_inline]] inline Doubles binary_log_losses(const std::int32_t* labels, const double* weights,
                                                        double* scores, double* probabilities) {
  using Labels [[gnu::aligned(4)]] = std::int32_t __attribute__((vector_size(4 * kDoubleLanes)));
  const Doubles label = __builtin_convertvector(*reinterpret_cast<const Labels*>(labels), Doubles);
  const Doubles score = load(scores);
  const Doubles odds = exp_of_negative(score < 0 ? score : -score);
  const Doubles probability = (score < 0 ? odds : 1 - Doubles{}) / (1 + odds);
  if (probabilities != nullptr) store(probabilities, probability);
  store(scores, load(weights) * (probability - label));
  return load(weights) * (log1p_of_fraction(odds) + larger((1 - (2 * label)) * score, Doubles{}));
}

inline double binary_log_loss(const LogLossRows rows) {
  Doubles total{};
  std::int64_t row = 0;
  for (; row + kDoubleLanes <= rows.count; row += kDoubleLanes) {
    total += binary_log_losses(rows.labels + row, rows.weights + row, rows.scores + row,
                               rows.probabilities != nullptr ? rows.probabilities + row : nullptr);
  }
  if (row == rows.count) return sum(total);
  std::int32_t labels[kDoubleLanes] = {};
  double weights[kDoubleLanes] = {};
  double scores[kDoubleLanes] = {};
  double probabilities[kDoubleLanes] = {};
  for (std::int64_t at = 0; at < kDoubleLanes && row + at < rows.count; ++at) {
    labels[at] = rows.labels[row + at];
    weights[at] = rows.weights[row + at];
    scores[at] = rows.scores[row + at];
  }
  total += binary_log_losses(labels, weights, scores, probabilities);
  for (std::int64_t at = 0; at < kDoubleLanes && row + at < rows.count; ++at) {
    rows.scores[row + at] = scores[at];
    if (rows.probabilities != nullptr) rows.probabilities[row + at] = probabilities[at];
  }
  return sum(total);
}

// Overwrites the scores with e^(score - the highest), and gives the loss. The highest one's 1 is kept out of the sum,
// so that a small loss keeps its digits.
inline double softmax_odds(double* scores, std::int64_t width, std::int64_t label, double& total) {
  const std::int64_t whole = width - (width % kDoubleLanes);
  Doubles tail = -__builtin_inf() - Doubles{};
  for (std::int64_t at = 0; at < kDoubleLanes; ++at) tail[at] = whole + at < width ? scores[whole + at] : tail[at];
  Doubles highs = tail;
  for (std::int64_t at = 0; at < whole; at += kDoubleLanes) highs = larger(highs, load(scores + at));
  double highest = highs[0];
  for (std::int64_t at = 1; at < kDoubleLanes; ++at) highest = larger<double>(highest, highs[at]);
  const double shortfall = highest - scores[label];
  Doubles below{};
  Doubles ties{};
  const auto odds_of = [&](Doubles score) {
    const Doubles odds = exp_of_negative(score - highest);
    below += score == highest ? Doubles{} : odds;
    ties += score == highest ? odds : Doubles{};
    return odds;
  };
  for (std::int64_t at = 0; at < whole; at += kDoubleLanes) store(scores + at, odds_of(load(scores + at)));
  if (whole < width) tail = odds_of(tail);
  for (std::int64_t at = 0; at < kDoubleLanes && whole + at < width; ++at) scores[whole + at] = tail[at];
  const double others = sum(below) + (sum(ties) - 1);
  total = 1 + others;
  return __builtin_log1p(others) + shortfall;
}

inline double log_loss(const LogLossRows& given) {
  const LogLossRows rows = given;
  if (rows.width == 1) return binary_log_loss(rows);
  double loss = 0;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    double* __restrict scores = rows.scores + (row * rows.stride);
    const double weight = rows.weights[row];
    double total = 0;
    loss += weight * softmax_odds(scores, rows.width, rows.labels[row], total);
    const double scale = 1 / total;
    const double own = scale * scores[rows.labels[row]];
    if (rows.probabilities != nullptr) {
      for (std::int64_t at = 0; at < rows.width; ++at) rows.probabilities[(row * rows.width) + at] = scale * scores[at];
    }
    for (std::int64_t at = 0; at < rows.width; ++at) scores[at] *= weight * scale;
    scores[rows.labels[row]] = weight * (own - 1);
  }
  return loss;
}

template <class Real>
void apply_softmax_hessians(const SoftmaxHessianRows<Real>& given) {
  const SoftmaxHessianRows<Real> rows = given;
  const std::int64_t whole = rows.width - (rows.width % kDoubleLanes);
  for (std::int64_t place = 0; place < rows.count; ++place) {
    const std::int64_t row = rows.rows != nullptr ? rows.rows[place] : place;
    const double* __restrict probabilities = rows.probabilities + (row * rows.width);
    Real* __restrict change = rows.changes + (place * rows.stride);
    Doubles means{};
    for (std::int64_t at = 0; at < whole; at += kDoubleLanes) {
      means = multiply_add(load(probabilities + at), load_doubles(change + at), means);
    }
    double mean = sum(means);
    for (std::int64_t at = whole; at < rows.width; ++at) mean += probabilities[at] * change[at];
    const double weight = rows.weights[row] * (rows.factors != nullptr ? rows.factors[place] : 1);
    for (std::int64_t at = 0; at < rows.width; ++at)
      change[at] = Real(weight * probabilities[at] * (change[at] - mean));
  }
}

inline constexpr LogisticKernels kLogisticKernels{add_row_products, log_loss, apply_softmax_hessians<float>,
                                                  apply_softmax_hessians<double>};

}  // namespace
}  // namespace parlearn::kernels
