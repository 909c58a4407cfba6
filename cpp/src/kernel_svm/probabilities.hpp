#pragma once
// Probabilities from decision values.
#include <cstdint>
#include <vector>

#include "kernel_svm/trainer.hpp"

namespace parlearn::detail::kernel_svm {

/// The probability of a positive target is 1 / (1 + exp(a value + b)).
struct PlattSigmoid {
  double a = 0;
  double b = 0;
  bool converged = true;  ///< Of the folds' problems.
};

/// Fits Platt's (1999) sigmoid to the decision values of five stratified folds. `key` names the problem.
PlattSigmoid calibrate(const Trainer& trainer, const DualProblem& problem, std::uint64_t seed, std::int64_t key,
                       Run& run);

/// Writes the class probabilities that best agree with those of the pairs, by the second method of Wu, Lin and Weng
/// (2004). `exponents` has a value + b for each pair.
void couple_pairs(const double* exponents, std::int64_t n_classes, double* probabilities);

}  // namespace parlearn::detail::kernel_svm
