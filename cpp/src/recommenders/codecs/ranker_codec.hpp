#pragma once
#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "parlearn/model_file.hpp"

namespace parlearn::detail {

/// The writer points into the model, which must outlive it.
ContainerWriter encode_ranker(const LinearRanker& model, const TextMap& annotations);
ContainerWriter encode_ranker(const BilinearRanker& model, const SaveOptions& options, const TextMap& annotations);

/// These check everything that a model's methods rely on, so that no file can crash them.
LinearRanker decode_linear_ranker(const ContainerReader& file);
BilinearRanker decode_bilinear_ranker(const ContainerReader& file);

}  // namespace parlearn::detail
