// `because` is found by leaving items out, as for any scorer. An unseen item's reason is the group of signals whose
// features lower its score most when they are replaced by their means over the query's top unseen items.
#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/blend/vector_math.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<Reason, 4> kRankedReasons{Reason::kTaste, Reason::kSimilar, Reason::kNext, Reason::kTrending};

// By Signal, and then for the features of the query alone.
constexpr std::array<Reason, kSignals + 1> kReasonOfSignal{
    Reason::kTaste, Reason::kSimilar,  Reason::kSimilar,  Reason::kSimilar, Reason::kNext,
    Reason::kNext,  Reason::kTrending, Reason::kTrending, Reason::kAgain,   Reason::kNone};

using FeatureRow = std::array<float, kFeatures>;

FeatureRow mean_row(MatrixView<const float> rows) {
  FeatureRow mean{};
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    add_scaled(mean.data(), 1 / static_cast<float>(rows.rows()), rows.row(row), kFeatures);
  }
  return mean;
}

Reason strongest_reason(const RankerNetwork& ranker, const float* own, const FeatureRow& means) {
  Reason strongest = Reason::kTaste;
  float lowest = std::numeric_limits<float>::infinity();
  std::vector<float> hidden;
  std::vector<float> score;
  for (const Reason reason : kRankedReasons) {
    FeatureRow row{};
    for (std::int64_t feature = 0; feature < kFeatures; ++feature) {
      row[feature] = kReasonOfSignal[signal_of_feature(feature)] == reason ? means[feature] : own[feature];
    }
    if (std::equal(row.begin(), row.end(), own)) continue;  // its signals are not in use
    ranker.score({row.data(), 1, kFeatures}, hidden, score);
    if (score[0] >= lowest) continue;
    lowest = score[0];
    strongest = reason;
  }
  return strongest;
}

}  // namespace

void BlendScorer::explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
                          Run& run) const {
  const SignalIndex& signals_index = index(model, run);  // on all threads, before the tasks that need it
  const NewItems* cold_items = new_items(model, run);
  Scorer::explain(model, request, explanations, run);
  if (!lacks_histories(model, request.queries)) {
    for_each_query(
        signals_index, batch_of(request.queries), run, [&](std::int64_t query, QuerySignals& signals, int /*thread*/) {
          const FeatureRow means = mean_row(signals.features(signals.top_unseen()));
          for (std::int64_t at = request.offsets[query]; at < request.offsets[query + 1]; ++at) {
            const float* own = signals.features({&request.items[at], 1}).row(0);
            explanations[at].reason =
                signals.is_seen(request.items[at]) ? Reason::kAgain : strongest_reason(*blend_.ranker, own, means);
          }
        });
  }
  for (std::int64_t at = 0; cold_items != nullptr && at < request.items.size(); ++at) {
    if (cold_items->place_of(request.items[at]) == kUnknown) continue;
    const bool has_features = cold_items->space.has_features(request.items[at]);
    explanations[at] =
        has_features ? Explanation{Reason::kContent, explanations[at].because} : Explanation{Reason::kNone};
  }
}

}  // namespace parlearn::detail
