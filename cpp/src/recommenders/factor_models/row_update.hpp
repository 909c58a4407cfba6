#pragma once
#include <functional>
#include <memory>

#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

/// Makes a FactorScorer of the caller's kind and settings.
using WithFactors = std::function<std::shared_ptr<Scorer>(FactorModel&& learned)>;

/// partial_fit for a few events: the users concerned are folded in and new items are initialised. Known items stay
/// fixed.
RecommenderState update_rows(const Update& update, const FactorModel& earlier, const WithFactors& with_factors,
                             Run& run);

}  // namespace parlearn::detail
