#pragma once
// The recommenders on many ranks, as parlearn/mpi.hpp describes them. Each function is a whole collective call.
#include <cstdint>
#include <filesystem>
#include <optional>

#include "container/container_format.hpp"
#include "core/run.hpp"
#include "parlearn/checkpoint.hpp"
#include "parlearn/evaluate.hpp"
#include "parlearn/model_file.hpp"
#include "recommenders/factor_models/model_settings.hpp"
#include "recommenders/shards/repeats.hpp"

namespace parlearn::detail {

struct PartExtras {
  std::optional<Interactions> validation;
  std::optional<Recommender> warm_start;
  bool gather = true;
  Duplicates repeats = Duplicates::kAuto;
  CheckpointOptions checkpoint{};
};

/// Repeats are the events of all ranks, less their distinct pairs.
struct PartsFit {
  Recommender model;
  std::int64_t repeats;
  std::int64_t validation_repeats;
};

struct PartsEvaluation {
  Evaluation figures;
  std::int64_t repeats = 0;
};

PartsFit fit_parts(const Interactions& part, const ModelSettings& settings, const PartExtras& extras, Run& run);

PartsEvaluation evaluate_parts(const Recommender& model, const Interactions& part, const EvaluateOptions& options,
                               Duplicates repeats, Run& run);

/// The repeats are the test data's.
PartsEvaluation evaluate_list_parts(const Interactions& lists, const Interactions& train, const Interactions& test,
                                    const EvaluateOptions& options, Duplicates train_repeats, Duplicates test_repeats,
                                    Run& run);

/// The annotations are rank 0's.
void save_shards(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options,
                 const TextMap& annotations, Run& run);

}  // namespace parlearn::detail
