#pragma once
// How a model was trained: its settings and its history.
#include <vector>

#include "io/container_reader.hpp"
#include "io/container_writer.hpp"
#include "parlearn/run_context.hpp"
#include "recommend/model_settings.hpp"

namespace parlearn::detail {

/// The model's name in a file.
const char* kind_of(const ModelSettings& settings);

void add_settings(ContainerWriter& file, const ModelSettings& settings);
/// Throws ModelFileError unless the file holds a fitted recommender.
ModelSettings read_settings(const ContainerReader& file);

void add_history(ContainerWriter& file, const std::vector<Progress>& history);
std::vector<Progress> read_history(const ContainerReader& file);

}  // namespace parlearn::detail
