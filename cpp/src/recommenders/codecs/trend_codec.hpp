#pragma once
#include <cstdint>
#include <optional>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

void add_trend(ContainerWriter& file, const std::optional<Trend>& trend);

/// Shares from 0 to 1. Empty if the file has no trend.
std::optional<Trend> read_trend(const ContainerReader& file, std::int32_t n_items);

}  // namespace parlearn::detail
