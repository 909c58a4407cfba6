#include "recommenders/shards/shards.hpp"

#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include "core/agreement.hpp"
#include "events/csr.hpp"
#include "events/merged_pairs.hpp"
#include "recommenders/base/evaluate_shard.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/checkpoints/factor_fits.hpp"
#include "recommenders/checkpoints/model_settings_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "recommenders/shards/same_model.hpp"
#include "recommenders/shards/user_rows.hpp"

namespace parlearn::detail {
namespace {

void require_same_arguments(const ModelSettings& settings, const PartExtras& extras, Ranks& ranks) {
  ranks.require_same("the kind of model", kind_of(settings));
  std::visit([&](const auto& options) { require_same_fields(options, ranks); }, settings);
  ranks.require_same("gather", option_text(extras.gather));
  ranks.require_same("duplicates", name_of(extras.repeats));
  ranks.require_same("warm_start", extras.warm_start ? "given" : "left out");
  const CheckpointOptions& checkpoint = extras.checkpoint;
  ranks.require_same("checkpoint", checkpoint.path.empty() ? "left out" : checkpoint.path.native());
  ranks.require_same("checkpoint_interval", option_text(checkpoint.interval));
  ranks.require_same("resume", option_text(checkpoint.resume));
  if (checkpoint.resume) ranks.require_same("random_state", checkpoint.adopt_seed ? "the checkpoint's" : "given");
}

void require_same_evaluation(const EvaluateOptions& options, Duplicates repeats, Ranks& ranks) {
  ranks.require_same("k", option_text(options.k));
  ranks.require_same("min_value", option_text(options.min_value));
  ranks.require_same("exclude_seen", option_text(options.exclude_seen));
  ranks.require_same("baselines", option_text(options.baselines));
  ranks.require_same("duplicates", name_of(repeats));
}

void translate(Span<std::int32_t> indices, const IdMap& ids, const IdMap& model_ids, const char* whose, Run& run) {
  const Buffer<std::int32_t> translated = model_indices(ids, ids.size(), model_ids, whose, run);
  run.for_ranges(indices.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) indices[event] = translated[indices[event]];
  });
}

bool is_invalid_argument(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::invalid_argument&) {
    return true;
  } catch (...) {
    return false;
  }
}

// What a rank's solver is given.
struct FitInputs {
  void prepare(const Interactions& part, const ModelSettings& settings, const PartExtras& given, Run& run) {
    require_same_arguments(settings, given, run.ranks());
    extras.checkpoint = given.checkpoint;
    training = distribute_events(part, nullptr, run);
    if (run.ranks().any(given.validation.has_value())) {
      try {
        distribute_validation(given.validation.value_or(Interactions{}), given.repeats, run);
      } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(std::string("in the validation data, ") + error.what());
      }
    }
    if (given.warm_start) {
      require_same_model(RecommenderAccess::state(*given.warm_start), "warm_start", true, run.ranks());
      extras.warm_start = redistribute_warm_start(*given.warm_start, training.user_ids, run);
    }
  }

  void distribute_validation(const Interactions& part, Duplicates policy, Run& run) {
    validation = distribute_events(part, &training.user_ids, run);
    validation_repeats = merge_repeats(validation, policy, run);
    translate({validation.users.data(), validation.size}, validation.user_ids, training.user_ids, "the user", run);
    translate({validation.items.data(), validation.size}, validation.item_ids, training.item_ids, "the item", run);
    extras.validation = validation.view().events;
  }

  LocalEvents training;
  LocalEvents validation;
  FitExtras extras;
  std::int64_t validation_repeats = 0;
};

}  // namespace

PartsFit fit_parts(const Interactions& part, const ModelSettings& settings, const PartExtras& extras, Run& run) {
  Ranks& ranks = run.ranks();
  FitInputs inputs;
  ranks.collective_scope("a recommender's fit", [&] { inputs.prepare(part, settings, extras, run); });

  RecommenderState fitted;
  bool found_repeat = false;
  double seconds_idle = 0;
  const auto train = [&] {
    const double waited = ranks.costs().seconds_waiting;
    const auto fit = [&](const auto& options) {
      return fit_recommender(inputs.training.view(), options, inputs.extras, run);
    };
    try {
      fitted = std::visit(fit, settings);
      seconds_idle = ranks.costs().seconds_waiting - waited;
    } catch (const RepeatedPair&) {
      found_repeat = true;
      throw;
    }
  };
  // A fit finds any repeated pair as it sorts, before its first pass. Looking beforehand would sort everything twice.
  std::int64_t repeats = 0;
  try {
    ranks.collective_scope("training", train);
  } catch (...) {
    const bool is_about_input = is_invalid_argument(std::current_exception());
    bool should_retry = false;
    ranks.collective_scope("merging repeats", [&] {
      should_retry = ranks.any(found_repeat) && !ranks.any(!is_about_input);
      if (!should_retry) return;
      repeats = merge_repeats(inputs.training, extras.repeats, run);
      train();
    });
    if (!should_retry) throw;
  }
  const RankRanges owners = inputs.training.owners;
  const std::int64_t validation_repeats = inputs.validation_repeats;
  inputs = {};
  std::optional<Recommender> model;
  ranks.collective_scope(
      "gathering", [&] { model = finish_sharded_fit(std::move(fitted), owners, extras.gather, seconds_idle, run); });
  return {*model, repeats, validation_repeats};
}

PartsEvaluation evaluate_parts(const Recommender& model, const Interactions& part, const EvaluateOptions& options,
                               Duplicates repeats, Run& run) {
  const RecommenderState& state = RecommenderAccess::state(model);
  PartsEvaluation result;
  run.ranks().collective_scope("evaluate", [&] {
    require_same_evaluation(options, repeats, run.ranks());
    require_same_model(state, "the model", false, run.ranks());
    LocalEvents test = distribute_events(part, state.shard ? &state.shard->own_ids : nullptr, run);
    result.repeats = merge_repeats(test, repeats, run);
    result.figures = evaluate_shard(state, test.view(), options, run);
  });
  return result;
}

PartsEvaluation evaluate_list_parts(const Interactions& lists, const Interactions& train, const Interactions& test,
                                    const EvaluateOptions& options, Duplicates train_repeats, Duplicates test_repeats,
                                    Run& run) {
  PartsEvaluation result;
  run.ranks().collective_scope("evaluate_lists", [&] {
    require_same_evaluation(options, test_repeats, run.ranks());
    LocalEvents own_train = distribute_events(train, nullptr, run);
    merge_repeats(own_train, train_repeats, run);
    // Test events and lists go to the ranks that own their users' training events.
    LocalEvents own_test = distribute_events(test, &own_train.user_ids, run);
    const LocalEvents own_lists = distribute_events(lists, &own_train.user_ids, run);
    result.repeats = merge_repeats(own_test, test_repeats, run);
    result.figures = evaluate_lists_shard(own_lists.view(), own_train.view(), own_test.view(), options, run);
  });
  return result;
}

void save_shards(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options,
                 const TextMap& annotations, Run& run) {
  Ranks& ranks = run.ranks();
  ranks.collective_scope("save", [&] {
    ranks.require_same("the path", path.native());
    ranks.require_same("events", option_text(options.events));
    require_same_model(RecommenderAccess::state(model), "the model", false, ranks);
    encode_shards(model, options, annotations, ranks).save(path, run);
  });
}

}  // namespace parlearn::detail
