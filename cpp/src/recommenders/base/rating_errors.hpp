#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "parlearn/evaluate.hpp"
#include "recommenders/base/test_data.hpp"
#include "recommenders/base/user_means.hpp"

namespace parlearn::detail {

/// One user's errors.
struct ErrorSums {
  double squared = 0;
  double absolute = 0;
  double count = 0;
  bool is_cold = false;
};

/// Takes the model's indices.
using PredictRating = std::function<double(std::int32_t user, std::int32_t item)>;

/// For each of the test data's users.
std::vector<ErrorSums> sum_errors(const RecommenderState& model, const PredictRating& predict, const Events& events,
                                  const TestData& data, Run& run);

/// Collective.
RatingErrors mean_errors(const std::vector<ErrorSums>& users, UserGroup group, Ranks& ranks);

}  // namespace parlearn::detail
