#pragma once
#include "container/container_reader.hpp"
#include "recommenders/base/scorer.hpp"

namespace parlearn::detail {

/// Throws ModelFileError unless the file holds a fitted recommender.
const ScorerKind& scorer_kind_of(const ContainerReader& file);

}  // namespace parlearn::detail
