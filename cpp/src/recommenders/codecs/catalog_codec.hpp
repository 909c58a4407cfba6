#pragma once
#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::detail {

/// Adds nothing for null.
void add_catalog(ContainerWriter& file, const Catalog* catalog);

/// The model, with the file's catalogue if that has one.
Recommender read_catalog(const ContainerReader& file, const Recommender& model);

}  // namespace parlearn::detail
