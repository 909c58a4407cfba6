#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "parlearn/id_map.hpp"

namespace parlearn {

/// A flag is 0 or 1, an integer is within +-2^53, and a date is seconds since 1970.
enum class ColumnType : std::uint8_t { kText, kNumber, kInteger, kFlag, kDate };

/// One fact about every item. Text goes in `texts` and any other type in `numbers`. "" and NaN are missing.
/// A text such as "Action|Comedy" holds each of its parts as a value.
struct CatalogColumn {
  std::string name;
  ColumnType type = ColumnType::kText;
  std::vector<std::string> texts{};
  std::vector<double> numbers{};
  /// Empty for one value a row. Otherwise row r holds the values from offsets[r] up to offsets[r + 1].
  std::vector<std::int64_t> offsets{};
};

/// A table with a row for each item id. Immutable and cheap to copy.
class Catalog {
 public:
  /// Throws std::invalid_argument on no id, a repeated name, or a column that does not suit its type or the ids.
  Catalog(IdMap ids, std::vector<CatalogColumn> columns);

  [[nodiscard]] const IdMap& ids() const { return ids_; }
  [[nodiscard]] const std::vector<CatalogColumn>& columns() const { return *columns_; }
  /// Throws std::invalid_argument, listing the columns, if none has this name.
  [[nodiscard]] const CatalogColumn& column(std::string_view name) const;

 private:
  IdMap ids_;
  std::shared_ptr<const std::vector<CatalogColumn>> columns_;
};

/// An item passes if its cell holds one of the texts or numbers, or a number in the range.
struct Condition {
  std::string column;
  std::vector<std::string> texts{};
  std::vector<double> numbers{};
  std::optional<std::pair<double, double>> range{};  ///< Both ends count.
  bool missing = false;                              ///< Items with no value pass too, as do those with no row.
};

/// At most `most` items of a list share a value of the column. An item counts for each value that it holds.
struct MaxPer {
  std::string column;
  std::int64_t most = 1;
};

}  // namespace parlearn
