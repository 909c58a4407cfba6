#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "check.hpp"
#include "parlearn/id_map.hpp"

namespace parlearn {
namespace {

using Integers = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

TEST(id_map_keeps_integers_exactly) {
  Integers ids{0, 1, -5, std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  for (std::int64_t high = 1; high < 5000; ++high) ids.push_back(high << 40U);
  const IdMap map(ids);
  CHECK(!map.is_text() && map.size() == static_cast<std::int32_t>(ids.size()));
  for (std::int32_t index = 0; index < map.size(); ++index) {
    CHECK(map.find(ids[index]) == index && map.integer(index) == ids[index]);
  }
  CHECK(map.find(2) == kUnknown && map.find(-1) == kUnknown);
}

TEST(id_map_keeps_text_exactly) {
  const Texts ids{"7", "007", "", "NA", "Zoë, \"Z\"", std::string("a\0b", 3), "a"};
  const IdMap map(ids);
  CHECK(map.is_text() && map.size() == 7);
  for (std::int32_t index = 0; index < map.size(); ++index) {
    CHECK(map.find(ids[index]) == index && map.text(index) == ids[index]);
  }
  CHECK(map.find("07") == kUnknown);
}

TEST(id_map_range_does_not_wrap_round) {
  for (const IdMap& map : {IdMap::range(3), IdMap(Integers{0, 1, 2})}) {
    CHECK(map.size() == 3 && map.find(2) == 2 && map.integer(1) == 1);
    CHECK(map.find(3) == kUnknown && map.find(-2) == kUnknown && map.find(std::int64_t{1} << 32U) == kUnknown);
  }
}

TEST(id_map_may_be_empty) {
  CHECK(IdMap().size() == 0 && IdMap().find(0) == kUnknown);
  CHECK(IdMap(Texts{}).find("a") == kUnknown);
}

TEST(id_map_refuses_misuse) {
  CHECK_THROWS(std::invalid_argument, "id 4 is repeated", IdMap(Integers{4, 5, 4}));
  CHECK_THROWS(std::invalid_argument, "id \"a\" is repeated", IdMap(Texts{"a", "b", "a"}));
  CHECK_THROWS(std::invalid_argument, "are integers", IdMap::range(2).find("1"));
  CHECK_THROWS(std::invalid_argument, "are integers", IdMap::range(2).text(1));
  CHECK_THROWS(std::invalid_argument, "are text", IdMap(Texts{"1"}).find(1));
  CHECK_THROWS(std::invalid_argument, "are text", IdMap(Texts{"1"}).integer(0));
  CHECK_THROWS(std::invalid_argument, "out of range", IdMap::range(2).integer(2));
  CHECK_THROWS(std::invalid_argument, "out of range", IdMap(Texts{"1"}).text(kUnknown));
  CHECK_THROWS(std::invalid_argument, "at least 0", IdMap::range(-1));
}

}  // namespace
}  // namespace parlearn
