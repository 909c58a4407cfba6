#pragma once
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "neighbors/index.hpp"
#include "parlearn/neighbors.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

struct NeighborLabels {
  [[nodiscard]] std::int64_t n_outputs() const { return offsets.size() - 1; }
  [[nodiscard]] Span<const std::int64_t> classes_of(std::int64_t output) const {
    return {&classes[offsets[output]], offsets[output + 1] - offsets[output]};
  }

  Buffer<std::int64_t> classes;  ///< Each output's, ascending, one output after another.
  Buffer<std::int64_t> offsets;  ///< Where each output's begin.
  Buffer<std::int32_t> codes;    ///< Points x outputs: a label's place among its output's classes.
};

struct NeighborTargets {
  Buffer<double> values;  ///< Points x outputs.
};

struct NeighborsAccess {
  static const NeighborIndex& index(const NearestNeighbors& model) { return *model.index_; }
  static const NeighborLabels& labels(const KNeighborsClassifier& model) { return *model.labels_; }
  static const NeighborTargets& targets(const KNeighborsRegressor& model) { return *model.targets_; }

  using Index = std::shared_ptr<const NeighborIndex>;
  static NearestNeighbors publish(const NearestNeighborsOptions& settings, Index index) {
    return {settings, std::move(index)};
  }
  static KNeighborsTransformer publish(const KNeighborsTransformerOptions& settings, Index index) {
    return {settings, publish(NearestNeighborsOptions{settings}, std::move(index))};
  }
  static KNeighborsClassifier publish(const KNeighborsClassifierOptions& settings, Index index, NeighborLabels labels) {
    return {settings, publish(NearestNeighborsOptions{settings}, std::move(index)),
            std::make_shared<NeighborLabels>(std::move(labels))};
  }
  static KNeighborsRegressor publish(const KNeighborsRegressorOptions& settings, Index index, NeighborTargets targets) {
    return {settings, publish(NearestNeighborsOptions{settings}, std::move(index)),
            std::make_shared<NeighborTargets>(std::move(targets))};
  }
};

/// Each throws std::invalid_argument.
void check_radius(double radius);
void check_weights_option(const std::string& weights);
bool keeps_distances(const std::string& mode);

/// `p` and `w` are not among these: a file keeps them with its points.
template <class Options>
struct SearchFields {
  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_neighbors", static_cast<std::int64_t Options::*>(&Options::n_neighbors));
    visit("metric", static_cast<std::string Options::*>(&Options::metric));
    visit("algorithm", static_cast<std::string Options::*>(&Options::algorithm));
  }
};

template <class Options>
struct WeightedSearchFields {
  template <class Visit>
  static void for_each(const Visit& visit) {
    SearchFields<Options>::for_each(visit);
    visit("weights", &Options::weights);
  }
  static void check_resolved(const Options& options) {
    check_search_options(options);
    check_weights_option(options.weights);
  }
};

template <>
struct OptionFields<NearestNeighborsOptions> {
  static constexpr const char* kKind = "nearest_neighbors";
  template <class Visit>
  static void for_each(const Visit& visit) {
    SearchFields<NearestNeighborsOptions>::for_each(visit);
    visit("radius", &NearestNeighborsOptions::radius);
  }
  static void check_resolved(const NearestNeighborsOptions& options) {
    check_search_options(options);
    check_radius(options.radius);
  }
};

template <>
struct OptionFields<KNeighborsTransformerOptions> {
  static constexpr const char* kKind = "kneighbors_transformer";
  template <class Visit>
  static void for_each(const Visit& visit) {
    SearchFields<KNeighborsTransformerOptions>::for_each(visit);
    visit("mode", &KNeighborsTransformerOptions::mode);
  }
  static void check_resolved(const KNeighborsTransformerOptions& options) {
    check_search_options(options);
    keeps_distances(options.mode);
  }
};

template <>
struct OptionFields<KNeighborsClassifierOptions> : WeightedSearchFields<KNeighborsClassifierOptions> {
  static constexpr const char* kKind = "kneighbors_classifier";
};

template <>
struct OptionFields<KNeighborsRegressorOptions> : WeightedSearchFields<KNeighborsRegressorOptions> {
  static constexpr const char* kKind = "kneighbors_regressor";
};

}  // namespace parlearn::detail
