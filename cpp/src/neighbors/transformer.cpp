#include <algorithm>
#include <utility>

#include "neighbors/state.hpp"
#include "support/option_checks.hpp"

namespace parlearn {

bool detail::keeps_distances(const std::string& mode) {
  constexpr std::array<Choice<bool>, 2> kModes{{{"distance", true}, {"connectivity", false}}};
  return choose("mode", kModes, mode);
}

KNeighborsTransformer::KNeighborsTransformer(KNeighborsTransformerOptions settings, NearestNeighbors search)
    : settings_(std::move(settings)), search_(std::move(search)) {}

Neighbors KNeighborsTransformer::transform(const FeatureMatrix& queries, const RunContext& context) const {
  const bool with_distances = detail::keeps_distances(settings_.mode);
  const std::int64_t count = std::min(settings_.n_neighbors, search_.n_samples() + 1) + (with_distances ? 1 : 0);
  Neighbors links = search_.kneighbors(queries, count, context);
  if (!with_distances) std::fill(links.distances.begin(), links.distances.end(), 1);
  return links;
}

KNeighborsTransformer fit_kneighbors_transformer(const FeatureMatrix& points,
                                                 const KNeighborsTransformerOptions& options,
                                                 const RunContext& context) {
  detail::Run run(context);
  detail::OptionFields<KNeighborsTransformerOptions>::check_resolved(options);
  detail::check_points(points, options, run);
  return detail::NeighborsAccess::publish(options, std::make_shared<detail::NeighborIndex>(points, options, run));
}

}  // namespace parlearn
