#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/implicit_als.hpp"
#include "parlearn/partial_fit.hpp"
#include "parlearn/robirank.hpp"

namespace parlearn::test {
namespace {

using Texts = std::vector<std::string>;
using RatingValues = std::vector<float>;

// Users "ann" and "bob"; the items' ids are their indices.
std::vector<Recommender> one_of_each_kind() {
  const Indices users{0, 0, 1};
  const Indices items{0, 1, 0};
  const RatingValues values{5, 3, 4};
  const Interactions data{{users, items, values}, IdMap(Texts{"ann", "bob"}), {}};
  return {fit_matrix_factorization(data), fit_implicit_als(data), fit_robirank(data)};
}

RatingValues stored_values(const Recommender& model) {
  RatingValues values;
  for (const float value : detail::RecommenderAccess::state(model).events->values) {
    values.push_back(static_cast<float>(value + model.global_bias()));
  }
  return values;
}

TEST(partial_fit_appends_new_ids_and_leaves_the_earlier_model_alone) {
  const Indices users{0, 1};
  const Indices items{3, 1};
  std::vector<RecommenderKind> kinds;
  for (const Recommender& model : one_of_each_kind()) {
    const std::vector<double> before = model.predict(Indices{0, 1}, Indices{1, 1});
    const Recommender updated = partial_fit(model, {{users, items, {}}, IdMap(Texts{"al", "bob", "idle"}), {}});
    CHECK(updated.user_ids().size() == 4 && updated.user_ids().find("bob") == 1 && updated.user_ids().find("al") == 2);
    CHECK(updated.item_ids().size() == 4 && updated.item_ids().find(3) == 3 && updated.n_events() == 5);
    CHECK(updated.recommend(Indices{2, 3}).cold == std::vector<std::uint8_t>{0, 1});
    CHECK(model.n_events() == 3 && model.predict(Indices{0, 1}, Indices{1, 1}) == before);
    kinds.push_back(updated.kind());
  }
  CHECK(kinds ==
        std::vector{RecommenderKind::kMatrixFactorization, RecommenderKind::kImplicitAls, RecommenderKind::kRoBiRank});
}

TEST(partial_fit_sums_only_clicks_unless_told) {
  const Indices first{0};
  const RatingValues one{1};
  const Interactions click{{first, first, {}}, IdMap(Texts{"bob"}), {}};
  const Interactions valued{{first, first, one}, IdMap(Texts{"bob"}), {}};
  for (const Recommender& model : one_of_each_kind()) {
    const bool predicts_ratings = model.kind() == RecommenderKind::kMatrixFactorization;
    CHECK(stored_values(partial_fit(model, click)) == RatingValues{5, 3, predicts_ratings ? 1.0F : 5.0F});
    CHECK(stored_values(partial_fit(model, valued)) == RatingValues{5, 3, 1});
    CHECK(stored_values(partial_fit(model, click, {Duplicates::kLast})) == RatingValues{5, 3, 1});
    CHECK(stored_values(partial_fit(model, valued, {Duplicates::kSum})) == RatingValues{5, 3, 5});
    CHECK_THROWS(std::invalid_argument, "user \"bob\" and item 0", partial_fit(model, click, {Duplicates::kError}));
  }
}

TEST(partial_fit_refuses_bad_events_and_passes_on_its_callbacks) {
  const Indices first{0};
  const Indices twice{0, 0};
  const Indices unknown{kUnknown};
  const IdMap bob(Texts{"bob"});
  for (const Recommender& model : one_of_each_kind()) {
    CHECK_THROWS(std::invalid_argument, "user ids are integers", partial_fit(model, {{first, first, {}}, {}, {}}));
    CHECK_THROWS(std::invalid_argument, "twice", partial_fit(model, {{twice, twice, {}}, bob, {}}));
    CHECK_THROWS(std::invalid_argument, "-1", partial_fit(model, {{first, unknown, {}}, bob, {}}));
    RunContext context;
    context.on_progress = [](const Progress& pass) { throw std::runtime_error(pass.stage); };
    CHECK_THROWS(std::runtime_error, "update", partial_fit(model, {{first, first, {}}, bob, {}}, {}, context));
  }
}

}  // namespace
}  // namespace parlearn::test
