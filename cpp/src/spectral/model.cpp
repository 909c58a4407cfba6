#include <algorithm>
#include <utility>

#include "spectral/extension.hpp"
#include "spectral/fit.hpp"
#include "spectral/labels.hpp"

namespace parlearn {

SpectralModel::SpectralModel(std::shared_ptr<const detail::SpectralState> state) : state_(std::move(state)) {}

std::int64_t SpectralModel::n_samples() const { return state_->graph.nodes(); }

std::int64_t SpectralModel::n_features() const { return state_->takes_points ? state_->points->cols() : n_samples(); }

MatrixView<const double> SpectralModel::embedding() const {
  return (state_->labels.empty() ? state_->vectors : state_->embedding).view();
}

Span<const double> SpectralModel::eigenvalues() const { return state_->eigenvalues; }

Span<const double> SpectralModel::residuals() const { return state_->residuals; }

bool SpectralModel::converged() const { return state_->converged; }

std::int64_t SpectralModel::n_iter() const { return state_->n_iter; }

SparseView SpectralModel::affinity_matrix() const { return state_->graph.view(); }

const GraphReport& SpectralModel::report() const { return state_->report; }

const std::optional<IdMap>& SpectralModel::node_ids() const { return state_->node_ids; }

SpectralEmbedding::SpectralEmbedding(std::shared_ptr<const detail::SpectralState> state,
                                     SpectralEmbeddingOptions settings)
    : SpectralModel(std::move(state)), settings_(std::move(settings)) {}

std::vector<double> SpectralEmbedding::transform(const FeatureMatrix& rows, const RunContext& context) const {
  detail::Run run(context);
  const detail::SpectralState& state = detail::SpectralAccess::state(*this);
  const std::int64_t cols = state.vectors.cols;
  const bool normalized = detail::laplacian_of(settings_).normalized;
  detail::check_new_rows(rows, state, run);
  detail::require_memory(sizeof(double) * static_cast<double>(rows.rows() * cols), "the new rows' coordinates");
  std::vector<double> coordinates(rows.rows() * cols);
  const auto place = [&](std::int64_t row, const detail::Attachment& attachment) {
    if (attachment.same_as) {
      std::copy_n(state.vectors.row(*attachment.same_as), cols, &coordinates[row * cols]);
    } else {
      detail::nystrom_extend(attachment.edges, state, normalized, &coordinates[row * cols]);
    }
  };
  detail::attach_rows(rows, state, settings_, place, run);
  return coordinates;
}

SpectralClustering::SpectralClustering(std::shared_ptr<const detail::SpectralState> state,
                                       SpectralClusteringOptions settings)
    : SpectralModel(std::move(state)), settings_(std::move(settings)) {}

Span<const std::int32_t> SpectralClustering::labels() const { return detail::SpectralAccess::state(*this).labels; }

std::int64_t SpectralClustering::suggested_n_clusters() const {
  return detail::SpectralAccess::state(*this).suggested_n_clusters;
}

double SpectralClustering::weight_scale() const { return detail::SpectralAccess::state(*this).weight_scale; }

std::vector<std::int32_t> SpectralClustering::predict(const FeatureMatrix& rows, const RunContext& context) const {
  detail::Run run(context);
  const detail::SpectralState& state = detail::SpectralAccess::state(*this);
  detail::check_new_rows(rows, state, run);
  return detail::predict_labels(rows, settings_, state, run);
}

SpectralEmbedding fit_spectral_embedding(const FeatureMatrix& input, const SpectralEmbeddingOptions& options,
                                         const RunContext& context, const std::optional<IdMap>& node_ids) {
  detail::Run run(context);
  return detail::fit_spectral({input, node_ids, std::nullopt}, options, run);
}

SpectralClustering fit_spectral_clustering(const FeatureMatrix& input, const SpectralClusteringOptions& options,
                                           const RunContext& context, const std::optional<IdMap>& node_ids) {
  detail::Run run(context);
  return detail::fit_spectral({input, node_ids, std::nullopt}, options, run);
}

}  // namespace parlearn
