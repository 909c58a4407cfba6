#pragma once
// What the solvers see of checkpoints. A fit is a series of runs of passes: the search's trials, then the final one.
// Which run comes next depends only on the earlier ones' tallies. So a resumed fit goes through the same code, finds
// each earlier run's passes already done, and gets its arrays back in the run that was cut short.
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
struct RunTally {
  int passes = 0;
  double score = 0;
  int best_pass = 0;
  double best_score = 0;
};

/// Numbers for each of this rank's users, or for each item.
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
  ModelSettings settings;  ///< With none open.
  RunSide users;
  RunSide items;
  StateTables tables{};   ///< The solver's own, and the other models that a search keeps.
  float factor_unit = 1;  ///< What 1 is in the caller's units.
  float bias_unit = 1;
};

/// What a fit begins with.
struct FitStart {
  ModelSettings settings;
  bool is_settled = false;  ///< The search is over, and `settings` are its result.
  std::optional<Recommender> warm_start{};
  bool is_warm = false;  ///< The final run has, or had, a warm start.
  int search_version = kSearchVersion;
};

/// This class keeps nothing, for a fit without checkpoints. Every function is collective.
class Checkpoints {
 public:
  explicit Checkpoints(FitStart start) : start_(std::move(start)) {}
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;
  virtual ~Checkpoints() = default;

  [[nodiscard]] const FitStart& start() const { return start_; }

  /// Returns the run's tally, for the caller to keep up until the next run. It may have passes already.
  virtual RunTally& begin_run(const RunState& /*state*/) { return tally_ = {}; }
  /// The most passes to run before the next offer.
  [[nodiscard]] virtual int stretch() const { return std::numeric_limits<int>::max(); }
  /// Call once passes are tallied and logged. If a checkpoint is due, `share` first makes the state current.
  virtual void offer(const std::function<void()>& /*share*/) {}
  virtual void end_search() {}
  /// For the model in a checkpoint: its FactorModel::time_axis.
  void keep_time_axis(const TimeAxis& axis) { time_axis_ = axis; }
  /// Call after the final run, whose tables may be gone, with the model's FactorModel::item_prior.
  virtual void finish(Span<const float> /*item_prior*/) {}

 protected:
  FitStart start_;
  TimeAxis time_axis_;

 private:
  RunTally tally_;
};

/// Collective; defined in io/. `history` is the fit's, and gets the passes of a resumed one.
std::unique_ptr<Checkpoints> open_checkpoints(const TrainingData& data, double global_bias,
                                              const ModelSettings& settings, const FitExtras& extras,
                                              std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
