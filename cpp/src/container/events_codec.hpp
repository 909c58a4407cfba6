#pragma once
// Sparse rows in a model file, such as the training events, which it need not have.
#include <cstdint>
#include <optional>
#include <string>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

void add_csr(ContainerWriter& file, const std::string& name, const Csr& matrix);
/// Finite values, and each row's items in range and in order.
Csr read_csr(const ContainerReader& file, const std::string& name, std::int32_t rows, std::int32_t cols);

void add_events(ContainerWriter& file, const Csr& events);
/// Only the rows from `first` up to `end`. The others must be empty.
void add_events(ContainerWriter& file, const Csr& events, std::int32_t first, std::int32_t end);

/// Empty if the file has no events.
std::optional<Csr> read_events(const ContainerReader& file, std::int32_t n_users, std::int32_t n_items);

}  // namespace parlearn::detail
