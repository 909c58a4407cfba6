#pragma once
// The state of a trained LinearRanker or BilinearRanker, as its file stores it.
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/dense.hpp"
#include "events/csr.hpp"
#include "parlearn/bilinear_ranker.hpp"
#include "parlearn/linear_ranker.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/feature_rankers/penalized_fit.hpp"
#include "recommenders/feature_rankers/projection.hpp"

namespace parlearn::detail {

struct LinearRankerState {
  std::vector<double> coefficients;
  LinearRankerOptions settings;
  TrainingRecord record;
};

/// What a BilinearRanker has learned, whichever users and items it knows: score = user's factors . item's factors.
struct BilinearForm {
  Projection users;
  Projection items;
  BilinearRankerOptions settings;
  TrainingRecord record;
  bool ranks_unknown_last = true;  ///< False in a file of version 1, to whose model an unknown item is an average one.
};

/// The users and items that a BilinearRanker knows.
struct KnownRows {
  IdMap user_ids;
  IdMap item_ids;
  Matrix user_factors;
  Matrix item_factors;
  Buffer<std::int32_t> item_likes;  ///< Not all 0.
  std::optional<Csr> events;
  std::optional<Trend> trend{};
};

struct BilinearRankerState {
  BilinearRankerState(std::shared_ptr<const BilinearForm> learned, KnownRows&& known);
  BilinearRankerState(std::shared_ptr<const BilinearForm> learned, Recommender served)
      : form(std::move(learned)), lists(std::move(served)) {}

  std::shared_ptr<const BilinearForm> form;
  Recommender lists;  ///< Serves and evaluates the known rows; see as_recommender.
};

struct RankerAccess {
  static LinearRanker publish(LinearRankerState&& state) {
    return LinearRanker(std::make_shared<const LinearRankerState>(std::move(state)));
  }
  static BilinearRanker publish(std::shared_ptr<const BilinearForm> form, KnownRows&& known) {
    return BilinearRanker(std::make_shared<const BilinearRankerState>(std::move(form), std::move(known)));
  }
  /// The model, served by a copy of its lists that has another catalogue.
  static BilinearRanker with(const BilinearRanker& model, Recommender lists) {
    return BilinearRanker(std::make_shared<const BilinearRankerState>(model.state_->form, std::move(lists)));
  }
  static const LinearRankerState& state(const LinearRanker& model) { return *model.state_; }
  static const BilinearRankerState& state(const BilinearRanker& model) { return *model.state_; }
};

}  // namespace parlearn::detail
