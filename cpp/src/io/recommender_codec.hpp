#pragma once
#include "io/container_reader.hpp"
#include "io/container_writer.hpp"
#include "parlearn/model_file.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::detail {

struct ModelSide;
struct RecommenderState;

/// The writer points into the model, which must outlive it.
ContainerWriter encode_recommender(const Recommender& model, const SaveOptions& options, const TextMap& annotations);

/// Collective: the same for the ranks' shares of one fit, or for an ordinary model that all have.
ContainerWriter encode_shares(const Recommender& model, const SaveOptions& options, const TextMap& annotations,
                              Ranks& ranks);

/// Adds a side's factors to a file, under a name.
using AddFactors = std::function<void(ContainerWriter&, const std::string&, const ModelSide&)>;

/// Collective: the same for a model whose factors are still a solver's. Each rank has only its own users.
ContainerWriter encode_in_training(const RecommenderState& model, const AddFactors& add_factors, Ranks& ranks);

/// Checks everything that a model's methods rely on, so that no file can crash them.
Recommender decode_recommender(const ContainerReader& file);

}  // namespace parlearn::detail
