#include "recommenders/item_models/methods.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "recommenders/base/likes.hpp"
#include "recommenders/item_tables/ease.hpp"
#include "recommenders/item_tables/item_neighbors.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

enum class EaseSolver : std::uint8_t { kAuto, kDense, kSparse };
constexpr std::array<Choice<EaseSolver>, 3> kEaseSolvers{
    {{"auto", EaseSolver::kAuto}, {"dense", EaseSolver::kDense}, {"sparse", EaseSolver::kSparse}}};

void check_popularity_weight(std::optional<double> weight) {
  constexpr double kMax = 1e6;
  check_nonnegative("popularity_weight", weight);
  if (weight > kMax) throw OptionError(option("popularity_weight") + " must be at most 1e6");
}

void require_resolved(bool is_resolved) {
  if (!is_resolved) throw std::invalid_argument("a setting that the fit chooses is unset");
}

double likes_per_item(const RecommenderState& model) {
  double likes = 0;
  double items = 0;
  for (const std::int32_t count : popularities(model.items)) {
    likes += count;
    items += count > 0 ? 1 : 0;
  }
  return likes / items;
}

}  // namespace

void OptionFields<ItemKnnOptions>::check(const Options& options) {
  check_at_least_one("n_neighbors", static_cast<double>(options.n_neighbors));
  check_fraction("source_exponent", options.source_exponent);
  check_fraction("user_exponent", options.user_exponent);
  check_fraction("target_exponent", options.target_exponent);
  check_popularity_weight(options.popularity_weight);
}

void OptionFields<ItemKnnOptions>::check_resolved(const Options& options) {
  check(options);
  require_resolved(options.source_exponent && options.user_exponent && options.target_exponent &&
                   options.popularity_weight && !options.half_life.is_auto());
}

void OptionFields<EaseOptions>::check(const Options& options) {
  constexpr double kMax = 1e12;
  check_positive("regularization", options.regularization);
  if (options.regularization > kMax) throw OptionError(option("regularization") + " must be at most 1e12");
  choose("solver", kEaseSolvers, options.solver);
  check_popularity_weight(options.popularity_weight);
}

void OptionFields<EaseOptions>::check_resolved(const Options& options) {
  check(options);
  require_resolved(options.regularization && options.popularity_weight && options.solver != "auto" &&
                   !options.half_life.is_auto());
}

std::vector<SearchRange<ItemKnnOptions>> search_ranges(const ItemKnnOptions& /*options*/,
                                                       const RecommenderState& /*model*/) {
  return {{&ItemKnnOptions::target_exponent, 0.4, 0.2, 0, 1, false},
          {&ItemKnnOptions::source_exponent, 0.6, 0.2, 0, 1, false},
          {&ItemKnnOptions::user_exponent, 0.5, 0.5, 0, 1, false}};
}

// The best penalty was about 4 times the likes of a mean item on MovieLens, Online Retail, Gowalla and Amazon Beauty.
std::vector<SearchRange<EaseOptions>> search_ranges(const EaseOptions& /*options*/, const RecommenderState& model) {
  const double first = 4 * likes_per_item(model);
  return {{&EaseOptions::regularization, first, 2.5, first / 50, first * 300, true}};
}

// Where items have few events, as on Amazon Beauty, the sparse table is as accurate. On MovieLens it loses 3 to 6%. So
// beyond kAlwaysDense items, the dense solver is used only if its n^3 operations are few for the number of events.
void choose_solver(EaseOptions& options, const RecommenderState& model) {
  constexpr double kAlwaysDense = 4096;
  constexpr double kMaxDenseItems = 23170;  // 2 GiB
  constexpr double kOperationsPerEvent = 1e6;
  if (options.solver != "auto") return;
  const auto items = static_cast<double>(model.items.counts.size());
  const bool is_affordable = items * items * items <= kOperationsPerEvent * static_cast<double>(model.n_events);
  options.solver = items <= kAlwaysDense || (items <= kMaxDenseItems && is_affordable) ? "dense" : "sparse";
}

ItemTable learn_table(const Csr& weights, const ItemKnnOptions& options, Run& run) {
  const NeighborSettings settings{options.n_neighbors, options.source_exponent.value_or(0),
                                  options.user_exponent.value_or(0), options.target_exponent.value_or(0)};
  return {{}, item_neighbors(CappedHistories(weights, run), settings, run)};
}

ItemTable learn_table(const Csr& weights, const EaseOptions& options, Run& run) {
  const double regularization = options.regularization.value_or(0);
  if (options.solver == "dense") return {dense_ease(weights, regularization, run), {}};
  // Larger blocks gained 3% on MovieLens 1M, with 250 likes an item, and nothing on sets with 20.
  constexpr std::int64_t kManyLikes = 100;
  SparseEaseSettings settings;
  if (weights.size() >= kManyLikes * weights.cols) settings.block_size = 768;
  return {{}, sparse_ease(weights, regularization, settings, run)};
}

}  // namespace parlearn::detail
