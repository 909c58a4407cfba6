#pragma once
// The interface through which solvers write and resume checkpoints. A fit is a sequence of runs: the search's trials,
// then the final run. Which run comes next depends only on the RunProgress of the earlier ones. So a resumed fit
// replays the same code, skips the runs that are complete, and has its arrays restored in the run that was interrupted.
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/dense.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/factor_models/model_settings.hpp"

namespace parlearn::detail {

/// Raise it with any change to the solvers' tables.
inline constexpr int kCheckpointVersion = 1;
/// Raise it with any change to a search's hold-out or the order of its runs. A resumed search keeps its own.
inline constexpr int kSearchVersion = 2;

/// How far a run has come. Scores are on validation data.
struct RunProgress {
  int passes = 0;
  double score = 0;
  int best_pass = 0;
  double best_score = 0;
};

/// A named matrix of solver state, with a row for each of this rank's users, or for each item.
struct StateTable {
  std::string name;
  bool of_users;
  MatrixView<float> rows;
};
using StateTables = std::vector<StateTable>;

inline MatrixView<float> as_column(Span<float> values) { return {values.data(), values.size(), 1}; }

/// One side of the model that a run trains. Only a model of ratings has biases.
struct RunSide {
  MatrixView<float> factors;
  Span<float> biases{};
  Span<const float> baseline_biases{};  ///< In the caller's units.
};

/// Views of all that the rest of the fit needs, valid throughout a run.
struct RunState {
  ModelSettings settings;  ///< With none unset.
  RunSide users;
  RunSide items;
  StateTables tables{};   ///< The solver's own, and the other models that a search keeps.
  float factor_unit = 1;  ///< Converts the solver's factors to the caller's units; likewise bias_unit.
  float bias_unit = 1;
};

/// What a fit begins with.
struct FitStart {
  ModelSettings settings;
  bool search_is_done = false;  ///< The search is over, and `settings` are its result.
  std::optional<Recommender> warm_start{};
  bool is_warm = false;  ///< The final run has, or had, a warm start.
  int search_version = kSearchVersion;
};

/// The base class saves nothing, and serves a fit without checkpoints. Every function is collective.
class Checkpoints {
 public:
  explicit Checkpoints(FitStart start) : start_(std::move(start)) {}
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;
  virtual ~Checkpoints() = default;

  [[nodiscard]] const FitStart& start() const { return start_; }

  /// Returns the run's progress, which the caller updates until the next run. On resuming, it already counts passes.
  virtual RunProgress& begin_run(const RunState& /*state*/) { return progress_ = {}; }
  /// The most passes to run before the next call of save_if_due.
  [[nodiscard]] virtual int passes_until_check() const { return std::numeric_limits<int>::max(); }
  /// Call once passes are counted and logged. Before a write, `synchronize` makes the state current on all ranks.
  virtual void save_if_due(const std::function<void()>& /*synchronize*/) {}
  virtual void end_search() {}
  /// For the model in a checkpoint: its FactorModel::time_axis.
  void keep_time_axis(const TimeAxis& axis) { time_axis_ = axis; }
  /// Call after the final run, whose tables may be gone, with the model's FactorModel::item_prior.
  virtual void finish(Span<const float> /*item_prior*/) {}

 protected:
  FitStart start_;
  TimeAxis time_axis_;

 private:
  RunProgress progress_;
};

inline FitStart fresh_start(const ModelSettings& settings, const FitExtras& extras) {
  return {settings, false, extras.warm_start, extras.warm_start.has_value()};
}

/// Gives a fit its checkpoints. The caller supplies it, since checkpoint files are a layer above the solvers.
/// Collective. `history` is the fit's, and receives the earlier passes of a resumed fit.
using OpenCheckpoints = std::unique_ptr<Checkpoints> (*)(const TrainingData& data, double global_bias,
                                                         const ModelSettings& settings, const FitExtras& extras,
                                                         std::vector<Progress>& history, Run& run);

/// The OpenCheckpoints of a fit that writes no file.
inline std::unique_ptr<Checkpoints> no_checkpoints(const TrainingData& /*data*/, double /*global_bias*/,
                                                   const ModelSettings& settings, const FitExtras& extras,
                                                   std::vector<Progress>& /*history*/, Run& /*run*/) {
  return std::make_unique<Checkpoints>(fresh_start(settings, extras));
}

}  // namespace parlearn::detail
