#include "recommenders/base/catalog_cells.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace parlearn::detail {
namespace {

// Calls visit(value) for what the cell holds in `values`, which are the column's texts or its numbers.
template <class Value, class Visit>
void for_each_stored(const CatalogColumn& column, const std::vector<Value>& values, std::int32_t row,
                     const Visit& visit) {
  if (row == kUnknown || values.empty()) return;
  const bool is_list = !column.offsets.empty();
  const std::int64_t end = is_list ? column.offsets[row + 1] : row + 1;
  for (std::int64_t place = is_list ? column.offsets[row] : row; place < end; ++place) visit(values[place]);
}

// Visits each value of a cell such as "Action|Comedy", without the spaces around it.
template <class Visit>
void for_each_part(std::string_view text, const Visit& visit) {
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t end = std::min(text.find('|', first), text.size());
    const std::string_view part = text.substr(first, end - first);
    const std::size_t start = part.find_first_not_of(' ');
    if (start != std::string_view::npos) visit(part.substr(start, part.find_last_not_of(' ') + 1 - start));
    first = end + 1;
  }
}

}  // namespace

void apply_condition(const Catalog& catalog, const Condition& condition, Span<const std::int32_t> rows,
                     std::vector<std::uint8_t>& passes, Run& run) {
  const CatalogColumn& column = catalog.column(condition.column);
  const bool is_text = column.type == ColumnType::kText;
  if (is_text ? !condition.numbers.empty() || condition.range : !condition.texts.empty()) {
    throw std::invalid_argument("the catalogue's column '" + column.name + "' holds " +
                                (is_text ? "text, but the condition has numbers" : "no text, but the condition does"));
  }
  const std::unordered_set<std::string_view> texts(condition.texts.begin(), condition.texts.end());
  const std::unordered_set<double> numbers(condition.numbers.begin(), condition.numbers.end());
  const auto meets = [&](std::int32_t row) {
    bool has_value = false;
    bool matches = false;
    for_each_stored(column, column.texts, row, [&](std::string_view text) {
      for_each_part(text, [&](std::string_view part) {
        has_value = true;
        matches = matches || texts.count(part) > 0 || (part.size() < text.size() && texts.count(text) > 0);
      });
    });
    for_each_stored(column, column.numbers, row, [&](double number) {
      has_value = has_value || !std::isnan(number);
      matches = matches || numbers.count(number) > 0 ||
                (condition.range && condition.range->first <= number && number <= condition.range->second);
    });
    return has_value ? matches : condition.missing;
  };
  run.for_ranges(rows.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t place = begin; place < end; ++place) {
      if (passes[place] != 0 && !meets(rows[place])) passes[place] = 0;
    }
  });
}

ValueGroups::ValueGroups(const CatalogColumn& column, Span<const std::int32_t> rows) {
  std::unordered_map<std::string_view, std::int32_t> texts;
  std::unordered_map<double, std::int32_t> numbers;
  const auto add = [&](auto& known, auto value) {
    const auto [entry, is_new] = known.try_emplace(value, size_);
    if (is_new) ++size_;
    groups_.push_back(entry->second);
  };
  for (const std::int32_t row : rows) {
    for_each_stored(column, column.texts, row, [&](std::string_view text) {
      for_each_part(text, [&](std::string_view part) { add(texts, part); });
    });
    for_each_stored(column, column.numbers, row, [&](double number) {
      if (!std::isnan(number)) add(numbers, number);
    });
    const auto first = groups_.begin() + offsets_.back();
    std::sort(first, groups_.end());
    groups_.erase(std::unique(first, groups_.end()), groups_.end());
    offsets_.push_back(static_cast<std::int64_t>(groups_.size()));
  }
}

}  // namespace parlearn::detail
