#pragma once
#include <memory>
#include <string>

#include "container/codec.hpp"
#include "neighbors/index.hpp"
#include "parlearn/neighbors.hpp"

namespace parlearn::detail {

/// Stores an index, metric included, under names that begin with `name` and a dot. It must outlive the writer.
void add_neighbor_index(ContainerWriter& file, const std::string& name, const NeighborIndex& index);
/// Checks everything that a search relies on, and throws ModelFileError.
std::shared_ptr<const NeighborIndex> read_neighbor_index(const ContainerReader& file, const std::string& name);

template <>
struct Codec<NearestNeighbors> {
  static ContainerWriter encode(const NearestNeighbors& model, const TextMap& annotations);
  static NearestNeighbors decode(const ContainerReader& file);
};

template <>
struct Codec<KNeighborsTransformer> {
  static ContainerWriter encode(const KNeighborsTransformer& model, const TextMap& annotations);
  static KNeighborsTransformer decode(const ContainerReader& file);
};

template <>
struct Codec<KNeighborsClassifier> {
  static ContainerWriter encode(const KNeighborsClassifier& model, const TextMap& annotations);
  static KNeighborsClassifier decode(const ContainerReader& file);
};

template <>
struct Codec<KNeighborsRegressor> {
  static ContainerWriter encode(const KNeighborsRegressor& model, const TextMap& annotations);
  static KNeighborsRegressor decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
