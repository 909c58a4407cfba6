#include "recommenders/shards/user_rows.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/base/trend.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/latent_factor_scorer.hpp"
#include "recommenders/factor_models/warm_start.hpp"
#include "recommenders/factorization/fit.hpp"
#include "recommenders/implicit_als/fit.hpp"
#include "recommenders/robirank/fit.hpp"
#include "recommenders/shards/numbering.hpp"

namespace parlearn::detail {
namespace {

void copy_rows(const Matrix& from, Matrix& to, std::int64_t first, Run& run) {
  run.for_ranges(from.rows(), rows_per_task(from.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::copy(from.row(begin), from.row(end), to.row(first + begin));
  });
}

template <class T>
void gather_values(Buffer<T>& values, const RankRanges& owners, Ranks& ranks) {
  Buffer<T> all(owners.total());
  std::copy(values.begin(), values.end(), all.begin() + owners.begin(ranks.rank()));
  ranks.allgatherv_in_place(all.data(), owners);
  values = std::move(all);
}

void gather_users(RecommenderState& model, Csr& events, const RankRanges& owners, Run& run) {
  Ranks& ranks = run.ranks();
  FactorSide& users = as_factors(*model.scorer).mutable_learned().users;
  const std::int64_t first = owners.begin(ranks.rank());
  require_memory(static_cast<double>(owners.total()) * static_cast<double>((4 * users.factors.stride()) + 48),
                 "gathering " + std::to_string(owners.total()) + " users on every rank, unless gather is turned off,");
  Matrix factors(owners.total(), users.factors.cols());
  copy_rows(users.factors, factors, first, run);
  users.factors = std::move(factors);
  ranks.allgatherv_in_place(users.factors.row(0), owners, users.factors.stride());
  model.users.ids = gather_ids(model.users.ids, ranks);
  gather_values(users.biases, owners, ranks);
  gather_values(model.users.counts, owners, ranks);
  if (model.predicts_ratings) gather_values(users.baseline_biases, owners, ranks);
  if (!model.items.likes.empty()) gather_values(model.users.likes, owners, ranks);

  // Events are not gathered: the offsets are extended so that other ranks' users have empty rows.
  const auto pad = [&](Buffer<std::int64_t>& own) {
    Buffer<std::int64_t> offsets(owners.total() + 1);
    std::fill(std::copy(own.begin(), own.end(), offsets.begin() + first), offsets.end(), own[own.size() - 1]);
    own = std::move(offsets);
  };
  pad(events.offsets);
  if (model.timeline) pad(model.timeline->offsets);
  events.rows = model.users.ids.size();
}

// The ranks' timings differ, so all take rank 0's.
void broadcast_times(std::vector<Progress>& history, Ranks& ranks) {
  std::vector<double> seconds(history.size());
  std::transform(history.begin(), history.end(), seconds.begin(), [](const Progress& pass) { return pass.seconds; });
  ranks.broadcast(seconds.data(), static_cast<std::int64_t>(seconds.size()));
  for (std::size_t pass = 0; pass < history.size(); ++pass) history[pass].seconds = seconds[pass];
}

}  // namespace

Recommender finish_sharded_fit(RecommenderState&& model, const RankRanges& owners, bool gather, double seconds_idle,
                               Run& run) {
  Ranks& ranks = run.ranks();
  if (ranks.is_single()) return finish_fit(std::move(model), run);
  // The last field is a random id of this fit, drawn by rank 0, which require_same_model compares.
  UserShard shard{ranks.rank(), owners, model.users.ids, gather, ranks.allgather(std::random_device()())[0]};
  model.trend = choose_trend(model, run);
  broadcast_times(model.history, ranks);
  if (gather && model.events) gather_users(model, *model.events, owners, run);
  shard.seconds_waiting = ranks.costs().seconds_waiting;
  shard.bytes_sent = ranks.costs().bytes_sent;
  shard.seconds_idle = seconds_idle;
  model.shard = std::move(shard);
  return RecommenderAccess::publish(std::move(model));
}

Recommender redistribute_warm_start(const Recommender& earlier, const IdMap& own_ids, Run& run) {
  const RecommenderState& before = RecommenderAccess::state(earlier);
  if (!before.shard || before.shard->gathered) return earlier;
  Ranks& ranks = run.ranks();
  const WarmStartSide users = warm_start_side(earlier, Axis::kUsers);
  if (users.ids.is_text() != own_ids.is_text()) {
    throw std::invalid_argument("warm_start needs user ids of the earlier model's type, text or integers");
  }
  // Both numberings follow the ids, so each new owner gets consecutive rows, and gets them in order.
  const Numbering numbering = number_ids(users.ids, users.counts, "user", &own_ids, run);
  std::vector<std::int64_t> sizes(ranks.size());
  for (const IdLocation location : numbering.locations) ++sizes[location.rank];
  const RankRanges outgoing(sizes);
  const RankRanges incoming = ranks.receive_ranges(outgoing);
  const std::int64_t rows = incoming.total();

  ModelSide own{numbering.own, Buffer<std::int32_t>(rows)};
  const FactorSide& items = factors_of(before).items;
  FactorModel start{{Matrix(rows, users.factors.cols()), Buffer<float>(rows)},
                    {Matrix(items.factors.rows(), items.factors.cols()), copy_of(items.biases)}};
  ranks.alltoallv(users.factors.row(0), outgoing, start.users.factors.row(0), incoming, users.factors.stride());
  ranks.alltoallv(users.biases.data(), outgoing, start.users.biases.data(), incoming);
  ranks.alltoallv(users.counts.data(), outgoing, own.counts.data(), incoming);
  copy_rows(items.factors, start.items.factors, 0, run);
  const auto scorer = [&](const auto& settings) { return make_scorer(settings, std::move(start)); };
  return as_warm_start(own, before.items,
                       std::visit(scorer, dynamic_cast<const LatentFactorScorer&>(*before.scorer).model_settings()));
}

}  // namespace parlearn::detail
