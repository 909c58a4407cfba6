#pragma once
#include <cstdint>
#include <functional>
#include <string>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

/// Adds the users' factors to a file, or the items', under a name.
using AddFactors = std::function<void(ContainerWriter&, const std::string& name, Axis)>;

/// Collective. With `add_factors`, that stands in for the model's own factors, which a solver may still hold.
void add_factor_model(ContainerWriter& file, const FactorModel& learned, bool predicts_ratings,
                      const WriteOptions& options, const AddFactors& add_factors = {});

FactorModel read_factor_model(const ContainerReader& file, const std::string& prefix, const RecommenderState& model,
                              std::int64_t n_factors);

}  // namespace parlearn::detail
