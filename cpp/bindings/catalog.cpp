#include "parlearn/catalog.hpp"

#include <optional>
#include <string>
#include <tuple>

#include "bindings.hpp"

namespace parlearn::bindings {
namespace {

// The name, the type's number, the texts' bytes, where each text starts and ends, the numbers and the offsets.
using ColumnArrays =
    std::tuple<std::string, int, Array<std::uint8_t>, Array<std::int64_t>, Array<double>, Array<std::int64_t>>;

Catalog make_catalog(const IdMap& ids, const std::vector<ColumnArrays>& given) {
  std::vector<CatalogColumn> columns;
  for (const auto& [name, type, bytes, starts, numbers, offsets] : given) {
    CatalogColumn& column = columns.emplace_back(CatalogColumn{name, static_cast<ColumnType>(type)});
    const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const Span<const std::int64_t> bounds = span_of(starts);
    for (std::int64_t at = 0; at + 1 < bounds.size(); ++at) {
      column.texts.emplace_back(all.substr(bounds[at], bounds[at + 1] - bounds[at]));
    }
    column.numbers.assign(numbers.data(), numbers.data() + numbers.size());
    column.offsets.assign(offsets.data(), offsets.data() + offsets.size());
  }
  return {ids, std::move(columns)};
}

ColumnArrays column_arrays(const Catalog& catalog, const std::string& name) {
  const CatalogColumn& column = catalog.column(name);
  std::vector<std::uint8_t> bytes;
  std::vector<std::int64_t> starts{0};
  for (const std::string& text : column.texts) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    starts.push_back(static_cast<std::int64_t>(bytes.size()));
  }
  return {name,
          static_cast<int>(column.type),
          to_array(std::move(bytes)),
          to_array(std::move(starts)),
          to_array(column.numbers),
          to_array(column.offsets)};
}

py::dict column_types(const Catalog& catalog) {
  py::dict types;
  for (const CatalogColumn& column : catalog.columns()) types[py::str(column.name)] = static_cast<int>(column.type);
  return types;
}

}  // namespace

void bind_catalog(py::module_& module) {
  py::class_<Catalog>(module, "Catalog")
      .def(py::init(&make_catalog))
      .def_property_readonly("ids", &Catalog::ids)
      .def_property_readonly("types", &column_types)
      .def("column", &column_arrays);
  py::class_<Condition>(module, "Condition")
      .def(py::init<std::string, std::vector<std::string>, std::vector<double>,
                    std::optional<std::pair<double, double>>, bool>());
  py::class_<MaxPer>(module, "MaxPer").def(py::init<std::string, std::int64_t>());
}

}  // namespace parlearn::bindings
