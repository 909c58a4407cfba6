#include "recommenders/codecs/catalog_codec.hpp"

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "recommenders/base/model_catalog.hpp"

namespace parlearn::detail {
namespace {

std::string column_key(std::size_t place) { return "catalog." + std::to_string(place); }

template <class T>
std::vector<T> read_column_part(const ContainerReader& file, const std::string& name) {
  if (!file.has(name)) return {};
  const Buffer<T> values = file.buffer<T>(name);
  return {values.begin(), values.end()};
}

}  // namespace

void add_catalog(ContainerWriter& file, const Catalog* catalog) {
  if (catalog == nullptr) return;
  std::vector<std::string_view> names;
  std::vector<std::uint8_t> types;
  for (const CatalogColumn& column : catalog->columns()) {
    const std::string key = column_key(names.size());
    if (column.type == ColumnType::kText) {
      file.add_texts(key + ".texts", {column.texts.begin(), column.texts.end()});
    } else {
      file.add_vector(key + ".numbers", column.numbers);
    }
    if (!column.offsets.empty()) file.add_vector(key + ".offsets", column.offsets);
    names.emplace_back(column.name);
    types.push_back(static_cast<std::uint8_t>(column.type));
  }
  file.add_ids("catalog.ids", catalog->ids());
  file.add_texts("catalog.names", names);
  file.add_vector("catalog.types", std::move(types));
}

Recommender read_catalog(const ContainerReader& file, const Recommender& model) {
  if (!file.has("catalog.types")) return model;
  const std::vector<std::string> names = file.texts("catalog.names");
  const auto types = file.buffer<std::uint8_t>("catalog.types", static_cast<std::int64_t>(names.size()));
  std::vector<CatalogColumn> columns;
  for (const std::uint8_t type : types) {
    const std::string key = column_key(columns.size());
    CatalogColumn column{names[columns.size()], static_cast<ColumnType>(type)};
    if (column.type == ColumnType::kText) column.texts = file.texts(key + ".texts");
    column.numbers = read_column_part<double>(file, key + ".numbers");
    column.offsets = read_column_part<std::int64_t>(file, key + ".offsets");
    columns.push_back(std::move(column));
  }
  IdMap ids = file.ids("catalog.ids");
  const RunContext one_thread{1, {}, {}};
  Run run(one_thread);
  try {
    return attach_catalog(model, Catalog(std::move(ids), std::move(columns)), run);
  } catch (const std::invalid_argument& error) {
    file.refuse(error.what());
  }
}

}  // namespace parlearn::detail
