#include "parlearn/catalog.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

namespace parlearn {
namespace {

bool suits_type(double number, ColumnType type) {
  constexpr double kLargestInteger = 0x1p53;
  constexpr double kLatestDate = 9e12;  // whose microseconds fit an int64
  if (std::isnan(number)) return true;
  if (type == ColumnType::kFlag) return number == 0 || number == 1;
  if (type == ColumnType::kDate) return std::abs(number) <= kLatestDate;
  return type == ColumnType::kNumber || (std::abs(number) <= kLargestInteger && number == std::floor(number));
}

void check_catalog_column(const CatalogColumn& column, std::int64_t rows) {
  const auto refuse = [&](const std::string& fault) {
    throw std::invalid_argument("the catalogue's column '" + column.name + "' " + fault);
  };
  const bool is_text = column.type == ColumnType::kText;
  if (column.type > ColumnType::kDate || !(is_text ? column.numbers.empty() : column.texts.empty()) ||
      !std::all_of(column.numbers.begin(), column.numbers.end(),
                   [&](double number) { return suits_type(number, column.type); })) {
    refuse("holds a value that is not of its type");
  }
  const auto size = static_cast<std::int64_t>(column.texts.size() + column.numbers.size());
  const std::vector<std::int64_t>& offsets = column.offsets;
  if (offsets.empty()) {
    if (size != rows) refuse("has " + std::to_string(size) + " values for " + std::to_string(rows) + " ids");
  } else if (static_cast<std::int64_t>(offsets.size()) != rows + 1 || offsets.front() != 0 || offsets.back() != size ||
             !std::is_sorted(offsets.begin(), offsets.end())) {
    refuse("needs one more offset than there are ids, rising from 0 to its number of values");
  }
}

}  // namespace

Catalog::Catalog(IdMap ids, std::vector<CatalogColumn> columns)
    : ids_(std::move(ids)), columns_(std::make_shared<const std::vector<CatalogColumn>>(std::move(columns))) {
  if (ids_.size() == 0) throw std::invalid_argument("the catalogue has no items");
  std::set<std::string_view> names;
  for (const CatalogColumn& each : *columns_) {
    if (!names.insert(each.name).second) {
      throw std::invalid_argument("the catalogue has two columns named '" + each.name + "'");
    }
    check_catalog_column(each, ids_.size());
  }
}

const CatalogColumn& Catalog::column(std::string_view name) const {
  for (const CatalogColumn& each : *columns_) {
    if (each.name == name) return each;
  }
  std::string names;
  for (const CatalogColumn& each : *columns_) names += (names.empty() ? "'" : ", '") + each.name + "'";
  throw std::invalid_argument("the catalogue has no column '" + std::string(name) + "'; it has " +
                              (names.empty() ? "only ids" : names));
}

}  // namespace parlearn
