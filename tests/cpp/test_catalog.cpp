#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/catalog.hpp"

namespace parlearn::test {
namespace {

constexpr std::int32_t kShopItems = 157;

Recommender plain_shop() {
  return detail::RecommenderAccess::publish(random_state(random_histories(40, kShopItems, 1), kShopItems, 9));
}

// Item i costs i, and one in 50 is of a rare brand. The last two items are new.
Catalog shop_catalog() {
  CatalogColumn brand{"brand"};
  CatalogColumn price{"price", ColumnType::kNumber};
  for (std::int32_t item = 0; item < kShopItems + 2; ++item) {
    brand.texts.push_back(item % 50 == 0 ? "rare" + std::to_string(item) : "acme");
    price.numbers.push_back(item);
  }
  return {IdMap::range(kShopItems + 2), {brand, price}};
}

TEST(catalog_filters_and_limits_match_a_walk_down_the_whole_list) {
  const Recommender model = plain_shop().with_catalog(shop_catalog());
  const Condition dear{"price", {}, {}, {{20, 1000}}};
  for (std::int32_t user = 0; user < 40; ++user) {
    RecommendOptions options;
    options.n = 999;
    Indices expected;
    int n_common = 0;
    for (const std::int32_t item : model.recommend(Indices{user}, options).items) {
      if (item >= 20 && (item % 50 == 0 || n_common++ < 2)) expected.push_back(item);
    }
    options.n = 5;
    options.max_per = {{"brand", 2}};
    options.where = {dear};
    CHECK(model.recommend(Indices{user}, options).items == expected);
    options.filter = model.item_filter({std::nullopt, {}, options.where});
    options.where.clear();
    CHECK(model.recommend(Indices{user}, options).items == expected);
  }
}

TEST(catalog_items_that_are_new_join_the_model_and_come_last) {
  const Recommender plain = plain_shop();
  const Recommender model = plain.with_catalog(shop_catalog());
  CHECK(plain.catalog() == nullptr);
  CHECK(model.item_ids().size() == kShopItems + 2);
  CHECK(model.item_factors().rows() == kShopItems + 2);
  CHECK(model.user_factors().data() == plain.user_factors().data());
  CHECK(model.predict(Indices{0}, Indices{kShopItems}) == plain.predict(Indices{0}, Indices{kUnknown}));
  CHECK(model.similar_items(kShopItems).items.empty());
  const std::vector<std::int64_t> offsets{0, 3};
  const Recommendations order = model.rerank(Indices{0}, offsets, Indices{kUnknown, kShopItems, 4});
  CHECK(order.items == Indices{4, kUnknown, kShopItems});
  CHECK(order.places == std::vector<std::int64_t>{2, 0, 1});
}

TEST(catalog_arguments_are_checked) {
  const Recommender plain = plain_shop();
  const Recommender model = plain.with_catalog(shop_catalog());
  const auto filter = [](const Recommender& of, const Condition& condition) {
    return of.item_filter({std::nullopt, {}, {condition}});
  };
  CHECK_THROWS(std::invalid_argument, "needs a catalogue", filter(plain, {"brand", {"acme"}}));
  CHECK_THROWS(std::invalid_argument, "it has 'brand', 'price'", filter(model, {"colour", {"red"}}));
  CHECK_THROWS(std::invalid_argument, "holds text", filter(model, {"brand", {}, {1}}));
  CHECK_THROWS(std::invalid_argument, "holds no text", filter(model, {"price", {"1"}}));
  RecommendOptions options;
  options.filter = plain.item_filter({});
  CHECK_THROWS(std::invalid_argument, "another model", model.recommend(Indices{0}, options));
  CHECK_THROWS(std::invalid_argument, "0 values for 2 ids", Catalog(IdMap::range(2), {{"brand"}}));
  CHECK_THROWS(std::invalid_argument, "not of its type", Catalog(IdMap::range(1), {{"a", ColumnType::kFlag, {}, {2}}}));
  const Catalog by_text(IdMap(std::vector<std::string>{"mug"}), {});
  CHECK_THROWS(std::invalid_argument, "ids are text", plain.with_catalog(by_text));
  const std::vector<std::int64_t> offsets{0, 2};
  CHECK_THROWS(std::invalid_argument, "offsets", model.rerank(Indices{0}, offsets, Indices{1}));
}

}  // namespace
}  // namespace parlearn::test
