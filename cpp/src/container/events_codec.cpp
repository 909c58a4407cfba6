#include "container/events_codec.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace parlearn::detail {
namespace {

void add_csr_rows(ContainerWriter& file, const std::string& name, const Csr& matrix, std::int32_t first,
                  std::int32_t end) {
  file.add_offsets(name + ".offsets", {matrix.offsets.data() + first, std::int64_t{end} - first + 1});
  file.add_buffer(name + ".items", matrix.indices);
  file.add_buffer(name + ".values", matrix.values);
}

}  // namespace

void add_csr(ContainerWriter& file, const std::string& name, const Csr& matrix) {
  add_csr_rows(file, name, matrix, 0, matrix.rows);
}

Csr read_csr(const ContainerReader& file, const std::string& name, std::int32_t rows, std::int32_t cols) {
  Csr matrix;
  matrix.rows = rows;
  matrix.cols = cols;
  matrix.indices = file.buffer<std::int32_t>(name + ".items");
  matrix.values = file.buffer<float>(name + ".values", matrix.size());
  if (!std::all_of(matrix.values.begin(), matrix.values.end(), [](float value) { return std::isfinite(value); })) {
    file.refuse(name + ".values holds a value that is not finite");
  }
  matrix.offsets = file.offsets(name + ".offsets", matrix.size());
  if (matrix.offsets.size() - 1 != rows) file.refuse(name + ".offsets has the wrong shape");
  for (std::int32_t row = 0; row < rows; ++row) {
    const std::int32_t* first = matrix.indices.data() + matrix.offsets[row];
    const std::int32_t* end = first + matrix.row_size(row);
    if (first != end &&
        (*first < 0 || *(end - 1) >= cols || std::adjacent_find(first, end, std::greater_equal<>()) != end)) {
      file.refuse(name + ".items are out of range or out of order");
    }
  }
  return matrix;
}

void add_events(ContainerWriter& file, const Csr& events) { add_csr(file, "events", events); }

void add_events(ContainerWriter& file, const Csr& events, std::int32_t first, std::int32_t end) {
  add_csr_rows(file, "events", events, first, end);
}

std::optional<Csr> read_events(const ContainerReader& file, std::int32_t n_users, std::int32_t n_items) {
  if (!file.has("events.offsets") && !file.has("events.items")) return std::nullopt;
  return read_csr(file, "events", n_users, n_items);
}

}  // namespace parlearn::detail
