#pragma once
#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "parlearn/model_file.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::detail {

struct RecommenderState;

/// The writer points into the model, which must outlive it.
ContainerWriter encode_recommender(const Recommender& model, const SaveOptions& options, const TextMap& annotations);

/// Collective: the same for the ranks' shares of one fit, or for an ordinary model that all have.
ContainerWriter encode_shards(const Recommender& model, const SaveOptions& options, const TextMap& annotations,
                              Ranks& ranks);

/// Collective: all but the scorer, which is of this kind, for a model in training. Each rank has only its own users.
ContainerWriter encode_in_training(const RecommenderState& model, const char* kind, Ranks& ranks);

/// Checks everything that a model's methods rely on, so that no file can crash them.
Recommender decode_recommender(const ContainerReader& file);

}  // namespace parlearn::detail
