#pragma once
// Minimising a ranking loss plus regularization / 2 * |weights|^2, and choosing the regularization.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn::detail {

/// The loss on some data, as a function of the weights of standardised features.
struct RankingLoss {
  /// Overwrites the gradient, unless it is null.
  std::function<double(const std::vector<double>& weights, std::vector<double>* gradient)> evaluate;
  double total_weight = 0;  ///< The sum of the targets' absolute weights r; see list_loss.hpp.
};

struct Fold {
  RankingLoss training;
  RankingLoss held_out;
};

inline constexpr std::int64_t kFolds = 5;

/// How many of the kFolds folds of `count` things it takes to hold out `enough`; none if they are too few to split.
std::int64_t folds_to_use(std::int64_t count, std::int64_t enough);

struct PenalizedProblem {
  RankingLoss loss;
  std::vector<double> variances;  ///< Of the feature that each weight multiplies.
  std::optional<RankingLoss> validation;
  std::function<std::vector<Fold>()> make_folds;  ///< Called if there is a search, and no validation data.
};

struct PenaltySettings {
  std::optional<double> regularization;
  int max_iter = 0;
  double tol = 0;
};

/// Throws std::invalid_argument, naming the option.
void check_penalty_settings(const PenaltySettings& settings);

/// Throws MemoryLimitError unless there is room to fit this many weights, and `other_bytes`.
void require_memory_for_weights(double n_weights, double other_bytes, const std::string& what);

/// What every ranker keeps of its training.
struct TrainingRecord {
  std::vector<Progress> history;
  bool converged = false;
};

struct PenalizedFit {
  std::vector<double> weights;
  double regularization = 0;
  TrainingRecord record;
};

/// The final run starts from 0, so that it is the same with or without a search.
PenalizedFit fit_penalized(const PenalizedProblem& problem, const PenaltySettings& settings, Run& run);

}  // namespace parlearn::detail
