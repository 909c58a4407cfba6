#pragma once
// The recommenders on many ranks, as parlearn/mpi.hpp describes them. A "part" is the events that the caller passes on
// one rank, of any users. A "shard" is what a rank holds once events are partitioned by user: a range of the users, and
// all the items. A "repeat" is a further event of the same user-item pair. Each function opens its own collective
// scope, so every rank must call it.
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

/// The optional arguments of fit_parts. `gather` gives every rank all the users' factors at the end.
struct PartExtras {
  std::optional<Interactions> validation;
  std::optional<Recommender> warm_start;
  bool gather = true;
  Duplicates repeats = Duplicates::kAuto;
  CheckpointOptions checkpoint{};
};

/// The counts of repeats are totals over all ranks: the number of events minus the number of distinct pairs.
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

/// Evaluates given recommendation lists. The result counts the repeats in `test` only.
PartsEvaluation evaluate_list_parts(const Interactions& lists, const Interactions& train, const Interactions& test,
                                    const EvaluateOptions& options, Duplicates train_repeats, Duplicates test_repeats,
                                    Run& run);

/// Saves all ranks' shards as one model file. Only rank 0's `annotations` are written.
void save_shards(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options,
                 const TextMap& annotations, Run& run);

}  // namespace parlearn::detail
