#pragma once
#include <functional>
#include <optional>
#include <string>

namespace parlearn {

/// One finished pass over the training data.
struct Progress {
  /// "search" while settings or the number of passes are chosen on validation data, then "fit".
  std::string stage;
  int iteration = 0;                 ///< From 1, within the stage.
  int max_iterations = 0;            ///< The stage runs at most this many passes.
  double seconds = 0;                ///< Since the call began, set-up included.
  double loss = 0;                   ///< For rating models, the training RMSE.
  std::optional<double> validation;  ///< For rating models, the validation RMSE, if there is validation data.
};

/// How a call runs. The callbacks are called on the calling thread, and what they throw reaches the caller.
struct RunContext {
  /// The most threads to use; never more than the cores. 0 or -1: every usable core; -2: all but one, and so on.
  int n_jobs = 0;
  /// Polled about every 100 ms. Returning true makes the call throw Interrupted.
  std::function<bool()> should_stop;
  /// Called after each training pass.
  std::function<void(const Progress&)> on_progress;
};

/// Lets a forked child train after its parent has. Call it once before the first fork; later calls do nothing.
void enable_fork_safety();

}  // namespace parlearn
