#pragma once
// k-means for callers inside the library, which bring their own Run.
#include <cstdint>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/kmeans.hpp"

namespace parlearn::detail {

/// Everything that a fitted k-means model is, besides its options.
struct Clustering {
  std::string metric;
  std::int64_t n_features = 0;
  std::vector<double> centers;  ///< Row-major, n_clusters x n_features.
  std::vector<std::int32_t> labels;
  double inertia = 0;
  int n_iter = 0;
  std::string solver;
  std::vector<Progress> history;

  [[nodiscard]] MatrixView<const double> center_view() const {
    return {centers.data(), static_cast<std::int64_t>(centers.size()) / n_features, n_features};
  }
};

/// As fit_kmeans, checks included. Progress goes to the run only if `reports`. Among ranks, it is collective.
Clustering cluster_rows(const FeatureMatrix& rows, const KMeansOptions& options, const ClusterExtras& extras, Run& run,
                        bool reports = false);

/// As mpi::fit_kmeans, or with no transport, fit_kmeans.
KMeans fit_kmeans_part(Transport* transport, const FeatureMatrix& part, const KMeansOptions& options,
                       const RunContext& context, const ClusterExtras& extras);

/// As CenterModel::predict, checks included.
std::vector<std::int32_t> nearest_centers(const FeatureMatrix& rows, MatrixView<const double> centers,
                                          const std::string& metric, Run& run);

}  // namespace parlearn::detail
