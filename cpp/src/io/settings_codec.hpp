#pragma once
// How a model was trained: its settings and its history.
#include <vector>

#include "io/container_reader.hpp"
#include "io/container_writer.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn::detail {

void add_settings(ContainerWriter& file, const MatrixFactorizationOptions& settings);
MatrixFactorizationOptions read_settings(const ContainerReader& file);

void add_history(ContainerWriter& file, const std::vector<Progress>& history);
std::vector<Progress> read_history(const ContainerReader& file);

}  // namespace parlearn::detail
