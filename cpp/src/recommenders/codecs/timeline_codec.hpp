#pragma once
// The occurrences of a model file, which it need not have.
#include <cstdint>
#include <optional>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/timeline.hpp"

namespace parlearn::detail {

/// Collective: each of `ranks` adds its rows from `first` up to `end`. Its other rows must be empty.
void add_timeline(ContainerWriter& file, const Timeline& timeline, std::int32_t first, std::int32_t end, Ranks& ranks);

/// Items in range, finite values, and each row's times finite and in order. Empty if the file has no timeline.
std::optional<Timeline> read_timeline(const ContainerReader& file, std::int32_t n_users, std::int32_t n_items);

}  // namespace parlearn::detail
