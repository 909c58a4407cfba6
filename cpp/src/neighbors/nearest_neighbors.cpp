#include <cmath>
#include <stdexcept>
#include <string>

#include "neighbors/state.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace {

std::int64_t checked_count(const NearestNeighbors& model, std::int64_t asked, bool of_points) {
  const std::int64_t k = asked == 0 ? model.settings().n_neighbors : asked;
  detail::check_at_least_one("n_neighbors", k);
  if (k > model.n_samples() - (of_points ? 1 : 0)) {
    throw std::invalid_argument("n_neighbors is " + std::to_string(k) +
                                ", but the model was fitted on n_samples = " + std::to_string(model.n_samples()) +
                                (of_points ? ", and a point is not its own neighbour" : ""));
  }
  return k;
}

void check_radii(Span<const double> radii, std::int64_t n_queries) {
  if (radii.size() != 1 && radii.size() != n_queries) {
    throw std::invalid_argument("radius has " + std::to_string(radii.size()) + " values, but there are " +
                                std::to_string(n_queries) + " queries; pass one for each, or one for all");
  }
  for (const double radius : radii) detail::check_radius(radius);
}

void check_measurable(const detail::NeighborIndex& index) {
  if (index.points().metric != detail::NeighborMetric::kExternal) return;
  throw std::invalid_argument("the model's metric is external, so pass the distances between its points as queries");
}

}  // namespace

void detail::check_radius(double radius) {
  if (radius != HUGE_VAL) check_nonnegative("radius", radius);
}

NearestNeighbors::NearestNeighbors(NearestNeighborsOptions settings, std::shared_ptr<const detail::NeighborIndex> index)
    : settings_(std::move(settings)), index_(std::move(index)) {}

std::int64_t NearestNeighbors::n_samples() const { return index_->rows(); }

std::int64_t NearestNeighbors::n_features() const { return index_->cols(); }

std::string NearestNeighbors::solver() const { return index_->solver(); }

FeatureMatrix NearestNeighbors::points() const { return index_->points().view(); }

Neighbors NearestNeighbors::kneighbors(const FeatureMatrix& queries, std::int64_t n_neighbors,
                                       const RunContext& context) const {
  detail::Run run(context);
  detail::check_queries(queries, index_->points(), run);
  return index_->nearest(queries, checked_count(*this, n_neighbors, false), run);
}

Neighbors NearestNeighbors::kneighbors_of_points(std::int64_t n_neighbors, const RunContext& context) const {
  detail::Run run(context);
  check_measurable(*index_);
  return index_->nearest_others(checked_count(*this, n_neighbors, true), run);
}

RadiusNeighbors NearestNeighbors::radius_neighbors(const FeatureMatrix& queries, double radius,
                                                   const RunContext& context) const {
  return radius_neighbors(queries, Span<const double>(&radius, 1), context);
}

RadiusNeighbors NearestNeighbors::radius_neighbors_of_points(double radius, const RunContext& context) const {
  return radius_neighbors_of_points(Span<const double>(&radius, 1), context);
}

RadiusNeighbors NearestNeighbors::radius_neighbors(const FeatureMatrix& queries, Span<const double> radii,
                                                   const RunContext& context) const {
  detail::Run run(context);
  check_radii(radii, queries.rows());
  detail::check_queries(queries, index_->points(), run);
  return index_->within(queries, radii, run);
}

RadiusNeighbors NearestNeighbors::radius_neighbors_of_points(Span<const double> radii,
                                                             const RunContext& context) const {
  detail::Run run(context);
  check_radii(radii, n_samples());
  check_measurable(*index_);
  return index_->others_within(radii, run);
}

NearestNeighbors fit_nearest_neighbors(const FeatureMatrix& points, const NearestNeighborsOptions& options,
                                       const RunContext& context) {
  detail::Run run(context);
  detail::OptionFields<NearestNeighborsOptions>::check_resolved(options);
  detail::check_points(points, options, run);
  return detail::NeighborsAccess::publish(options, std::make_shared<detail::NeighborIndex>(points, options, run));
}

}  // namespace parlearn
