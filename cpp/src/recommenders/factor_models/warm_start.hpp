#pragma once
#include <cstdint>
#include <functional>
#include <memory>

#include "recommenders/factor_models/factor_scorer.hpp"
#include "recommenders/factor_models/model_settings.hpp"

namespace parlearn::detail {

/// Views the users of a model that a fit starts from, or its items.
struct WarmStartSide {
  WarmStartSide(const ModelSide& rows, const FactorSide& learned)
      : ids(rows.ids), counts(rows.counts), factors(learned.factors), biases(learned.biases) {}

  const IdMap& ids;
  Span<const std::int32_t> counts;
  const Matrix& factors;
  Span<const float> biases;
};

WarmStartSide warm_start_side(const Recommender& earlier, Axis axis);

/// A model that is good only as a warm start.
Recommender as_warm_start(const ModelSide& users, const ModelSide& items, std::shared_ptr<Scorer> scorer);

/// Throws std::invalid_argument unless a fit with these settings can start from `earlier`.
void check_warm_start(const Recommender& earlier, const Interactions& data, const ModelSettings& settings);

/// Calls take(index, the earlier index), from any thread, for each of `ids` that `earlier` was trained on.
void for_shared_rows(const WarmStartSide& earlier, const IdMap& ids, Run& run,
                     const std::function<void(std::int32_t, std::int32_t)>& take);

}  // namespace parlearn::detail
