#pragma once
// What a checkpoint has beside its model. docs/checkpoints.md is the specification.
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

enum class CheckpointStage : std::uint8_t { kSearch, kFit, kFinished };

/// "search", "fit" or "finished"; nothing for a file that is no checkpoint.
std::optional<std::string> checkpoint_stage_name(const ContainerReader& file);
/// Throws std::invalid_argument if the file is no checkpoint.
CheckpointStage read_stage(const ContainerReader& file);
/// Whether this release can restore the solver's state in the file.
bool is_resumable_version(const ContainerReader& file);

/// Throws unless a fit that does not resume may write checkpoints to `path`: there is nothing, or a finished one.
void check_fresh_checkpoint(const std::filesystem::path& path);

/// How far the fit had come: its stage, and the progress of each run in that stage.
struct Journal {
  CheckpointStage stage = CheckpointStage::kSearch;
  bool is_warm = false;
  std::vector<RunProgress> runs;  ///< The saved solver state belongs to the last.
  int search_version = kSearchVersion;
};

void add_journal(ContainerWriter& file, const Journal& journal);
Journal read_journal(const ContainerReader& file, std::int64_t n_passes);

/// Collective: a model file of the run's factors, and its state. `model` has all but the scorer, and `biases` gets the
/// run's. The writer points into all three.
ContainerWriter encode_run(const RecommenderState& model, const RunState& state, FactorModel& biases, Ranks& ranks);
/// Collective: each rank reads its own users' rows, and the items'.
void restore_run(const ContainerReader& file, const RunState& state, Run& run);

}  // namespace parlearn::detail
