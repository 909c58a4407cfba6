#include "distributed/mpi_transport.hpp"
#include "parlearn/mpi.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/shards/shards.hpp"

namespace parlearn::mpi {
namespace {

template <class Work>
auto on_ranks(MPI_Comm comm, const RunContext& context, const Work& work) {
  const std::unique_ptr<detail::Transport> transport = detail::make_mpi_transport(comm);
  detail::Run run(context, transport.get());
  return work(run);
}

Recommender fit(MPI_Comm comm, const Interactions& part, const detail::ModelSettings& settings,
                const RunContext& context, const FitExtras& extras) {
  return on_ranks(comm, context, [&](detail::Run& run) {
    detail::PartExtras given{extras.validation, extras.warm_start, extras.gather};
    given.checkpoint = extras.checkpoint;
    return detail::fit_parts(part, settings, given, run).model;
  });
}

}  // namespace

Recommender fit_matrix_factorization(MPI_Comm comm, const Interactions& part, const MatrixFactorizationOptions& options,
                                     const RunContext& context, const FitExtras& extras) {
  return fit(comm, part, options, context, extras);
}

Recommender fit_implicit_als(MPI_Comm comm, const Interactions& part, const ImplicitAlsOptions& options,
                             const RunContext& context, const FitExtras& extras) {
  return fit(comm, part, options, context, extras);
}

Recommender fit_robirank(MPI_Comm comm, const Interactions& part, const RoBiRankOptions& options,
                         const RunContext& context, const FitExtras& extras) {
  return fit(comm, part, options, context, extras);
}

Share share_of(const Recommender& model) {
  const std::optional<detail::UserShard>& share = detail::RecommenderAccess::state(model).shard;
  if (!share) return {0, model.user_ids().size(), model.user_ids().size()};
  return {share->first(),         share->end(),      static_cast<std::int32_t>(share->owners.total()),
          share->seconds_waiting, share->bytes_sent, share->seconds_idle};
}

void save(MPI_Comm comm, const Recommender& model, const std::filesystem::path& path, const SaveOptions& options,
          const RunContext& context) {
  on_ranks(comm, context, [&](detail::Run& run) { detail::save_shards(model, path, options, {}, run); });
}

Evaluation evaluate(MPI_Comm comm, const Recommender& model, const Interactions& part, const EvaluateOptions& options,
                    const RunContext& context) {
  return on_ranks(comm, context, [&](detail::Run& run) {
    return detail::evaluate_parts(model, part, options, Duplicates::kAuto, run).figures;
  });
}

Evaluation evaluate_lists(MPI_Comm comm, const Interactions& lists, const Interactions& train, const Interactions& test,
                          const EvaluateOptions& options, const RunContext& context) {
  return on_ranks(comm, context, [&](detail::Run& run) {
    return detail::evaluate_list_parts(lists, train, test, options, Duplicates::kAuto, Duplicates::kAuto, run).figures;
  });
}

}  // namespace parlearn::mpi
