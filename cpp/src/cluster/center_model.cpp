#include <algorithm>
#include <stdexcept>
#include <utility>

#include "cluster/kmeans_state.hpp"
#include "cluster/nearest.hpp"
#include "core/feature_rows.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn {
namespace detail {
namespace {

Points query_points(const FeatureMatrix& rows, std::int64_t n_features, const std::string& metric, RealSpan weights,
                    Run& run) {
  check_features(rows, n_features, "X", run);
  return {rows, center_metric(metric), weights, run};
}

template <class Real>
void write_costs(const Clustering& state, const FeatureMatrix& rows, MatrixView<Real> out, const RunContext& context) {
  Run run(context);
  const Points points = query_points(rows, state.n_features, state.metric, {}, run);
  const Centers centers(state.center_view());
  if (out.rows() != points.rows() || out.cols() != centers.slots()) {
    throw std::invalid_argument("the output needs a row for each row of X, and a column for each cluster");
  }
  CostTable table(points, run);
  table.set(centers);
  const bool takes_root = points.metric() == CenterMetric::kEuclidean;
  const double unit = cost_scale(points.metric());
  run.for_ranges(points.rows(), table.grain(), [&](std::int64_t begin, std::int64_t end, int thread) {
    table.for_rows({nullptr, begin, end - begin}, thread, [&, count = out.cols()](std::int64_t at, double* costs) {
      if (takes_root) kernels::active().centers->take_roots(costs, count);
      std::transform(costs, costs + count, out.row(begin + at),
                     [=](double cost) { return static_cast<Real>(unit * cost); });
    });
  });
}

}  // namespace

std::vector<std::int32_t> nearest_centers(const FeatureMatrix& rows, MatrixView<const double> centers,
                                          const std::string& metric, Run& run) {
  const Points points = query_points(rows, centers.cols(), metric, {}, run);
  const Centers own(centers);
  std::vector<std::int32_t> labels(points.rows());
  NearestCenter nearest(points, points.rows(), run);
  nearest.set(own);
  nearest.find(points.all(), {labels.data()});
  return labels;
}

Clustering with_centers(const Clustering& state, MatrixView<const double> centers) {
  Clustering changed = state;
  changed.centers = checked_centers(centers, state.center_view().rows(), state.n_features, center_metric(state.metric),
                                    "cluster_centers_")
                        .values;
  return changed;
}

Clustering with_labels(const Clustering& state, Span<const std::int32_t> labels) {
  const std::int64_t count = state.center_view().rows();
  if (std::any_of(labels.begin(), labels.end(), [=](std::int32_t label) { return label < 0 || label >= count; })) {
    throw std::invalid_argument("labels_ must be from 0 to " + std::to_string(count - 1));
  }
  Clustering changed = state;
  changed.labels.assign(labels.begin(), labels.end());
  return changed;
}

}  // namespace detail

CenterModel::CenterModel(std::shared_ptr<const detail::Clustering> state) : state_(std::move(state)) {}

MatrixView<const double> CenterModel::cluster_centers() const { return state_->center_view(); }
std::int64_t CenterModel::n_features() const { return state_->n_features; }
Span<const std::int32_t> CenterModel::labels() const { return state_->labels; }
double CenterModel::inertia() const { return state_->inertia; }
int CenterModel::n_iter() const { return state_->n_iter; }
const std::string& CenterModel::solver() const { return state_->solver; }
const std::vector<Progress>& CenterModel::history() const { return state_->history; }

std::vector<std::int32_t> CenterModel::predict(const FeatureMatrix& points, const RunContext& context) const {
  detail::Run run(context);
  return detail::nearest_centers(points, cluster_centers(), state_->metric, run);
}

void CenterModel::transform(const FeatureMatrix& points, MatrixView<double> out, const RunContext& context) const {
  detail::write_costs(*state_, points, out, context);
}

void CenterModel::transform(const FeatureMatrix& points, MatrixView<float> out, const RunContext& context) const {
  detail::write_costs(*state_, points, out, context);
}

double CenterModel::score(const FeatureMatrix& points, RealSpan sample_weight, const RunContext& context) const {
  detail::Run run(context);
  const detail::Points rows = detail::query_points(points, n_features(), state_->metric, sample_weight, run);
  return -detail::inertia_of(rows, detail::Centers(cluster_centers()), run);
}

KMeans::KMeans(std::shared_ptr<const detail::Clustering> state, KMeansOptions settings)
    : CenterModel(std::move(state)), settings_(std::move(settings)) {}

KMeans KMeans::with_centers(MatrixView<const double> centers) const {
  using Access = detail::ClusteringAccess;
  return Access::publish(detail::with_centers(Access::state(*this), centers), settings_);
}

}  // namespace parlearn
