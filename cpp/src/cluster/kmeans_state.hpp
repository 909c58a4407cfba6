#pragma once
// What the k-means models' files and bindings need to know of them.
#include <memory>
#include <utility>

#include "cluster/kmeans_fit.hpp"
#include "parlearn/mini_batch_kmeans.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

/// What a MiniBatchKMeans needs in order to go on learning.
struct StreamState {
  std::vector<double> counts;  ///< The weight that each centre is the mean of; for cosine, the length of its sum.
  std::int64_t n_steps = 0;
  std::int64_t n_placed = 0;        ///< Centres initialized so far; the rest copy the first.
  std::int64_t since_reassign = 0;  ///< Rows seen since centres were last checked for reassignment.
};

struct ClusteringAccess {
  static KMeans publish(Clustering&& state, const KMeansOptions& settings) {
    return {std::make_shared<const Clustering>(std::move(state)), settings};
  }
  static MiniBatchKMeans publish(Clustering&& state, const MiniBatchKMeansOptions& settings, StreamState stream) {
    return {std::make_shared<const Clustering>(std::move(state)), settings,
            std::make_shared<const StreamState>(std::move(stream))};
  }
  template <class Model>
  static Model with_state(Model model, Clustering&& state) {
    model.state_ = std::make_shared<const Clustering>(std::move(state));
    return model;
  }
  /// A model that goes on learning with these options. Its clusters, its metric and its seed cannot change.
  static MiniBatchKMeans with_settings(MiniBatchKMeans model, const MiniBatchKMeansOptions& options);
  static const Clustering& state(const CenterModel& model) { return *model.state_; }
  static const StreamState& stream(const MiniBatchKMeans& model) { return *model.stream_; }
};

/// A copy with other centres or labels, which are checked.
Clustering with_centers(const Clustering& state, MatrixView<const double> centers);
Clustering with_labels(const Clustering& state, Span<const std::int32_t> labels);

/// The options that both models have.
template <class Options, class Visit>
void for_shared_kmeans_fields(const Visit& visit) {
  visit("n_clusters", &Options::n_clusters);
  visit("metric", &Options::metric);
  visit("init", &Options::init);
  visit("n_init", &Options::n_init);
  visit("max_iter", &Options::max_iter);
  visit("tol", &Options::tol);
  visit("refine", &Options::refine);
  visit("random_state", &Options::random_state);
}

template <>
struct OptionFields<KMeansOptions> {
  static constexpr const char* kKind = "kmeans";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_shared_kmeans_fields<KMeansOptions>(visit);
  }

  static void check_resolved(const KMeansOptions& options);
};

template <>
struct OptionFields<MiniBatchKMeansOptions> {
  using Options = MiniBatchKMeansOptions;
  static constexpr const char* kKind = "mini_batch_kmeans";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_shared_kmeans_fields<Options>(visit);
    visit("batch_size", &Options::batch_size);
    visit("compute_labels", &Options::compute_labels);
    visit("max_no_improvement", &Options::max_no_improvement);
    visit("init_size", &Options::init_size);
    visit("reassignment_ratio", &Options::reassignment_ratio);
  }

  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
