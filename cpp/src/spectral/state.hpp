#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "neighbors/index.hpp"
#include "parlearn/spectral.hpp"
#include "spectral/weights.hpp"

namespace parlearn::detail {

/// A row-major matrix of doubles.
struct Coordinates {
  Coordinates() = default;
  Coordinates(std::int64_t n_rows, std::int64_t n_cols) : rows(n_rows), cols(n_cols), values(n_rows * n_cols) {}

  [[nodiscard]] double* row(std::int64_t index) { return values.data() + (index * cols); }
  [[nodiscard]] const double* row(std::int64_t index) const { return values.data() + (index * cols); }
  [[nodiscard]] MatrixView<const double> view() const { return {values.data(), rows, cols}; }
  /// How many rows make a task, at `cost` operations for each value.
  [[nodiscard]] std::int64_t grain(std::int64_t cost = 1) const { return 1 + ((std::int64_t{1} << 17) / cols / cost); }

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Buffer<double> values;
};

/// Everything that a fitted spectral model is, besides its options.
struct SpectralState {
  Weights graph;
  bool takes_points = false;  ///< Else new rows have a column for each node.
  /// The points. Beside a precomputed matrix, they are only kept for a caller that computes its own kernel.
  std::shared_ptr<const NeighborIndex> points;
  Buffer<double> widths;         ///< Of each point's Gaussian, where they adapt.
  bool is_thin = false;          ///< Neighbours lie along lines, or are near-duplicates. Only a fit needs it.
  std::vector<double> spacings;  ///< Each point's mean distance to its neighbours, if listed. Only a fit needs them.
  std::optional<IdMap> node_ids;
  GraphReport report;

  Coordinates vectors;          ///< A column for each eigenvector, divided by sqrt(degree + tau) if normalized.
  Buffer<std::uint8_t> placed;  ///< 0 for a node that was set aside, and has zeros for a row.
  double tau = 0;
  double weight_scale = 0;  ///< For compress_weight(). `graph` holds the weights as they were given.
  std::vector<double> eigenvalues;
  std::vector<double> residuals;
  bool converged = true;
  std::int64_t n_iter = 1;

  // The rest is a clustering's.
  Coordinates embedding;  ///< The rows of `vectors` as they are clustered.
  Buffer<std::int32_t> labels;
  bool by_shares = false;  ///< Labels come from relabel_by_dual_basis(), not from the nearest mean.
  Coordinates
      centers;  ///< Each cluster's mean in the embedding, or with by_shares, the dual basis of those in `vectors`.
  std::int64_t suggested_n_clusters = 0;
};

struct SpectralAccess {
  static const SpectralState& state(const SpectralModel& model) { return *model.state_; }
  static SpectralEmbedding publish(SpectralState state, SpectralEmbeddingOptions settings) {
    return {std::make_shared<const SpectralState>(std::move(state)), std::move(settings)};
  }
  static SpectralClustering publish(SpectralState state, SpectralClusteringOptions settings) {
    return {std::make_shared<const SpectralState>(std::move(state)), std::move(settings)};
  }
};

}  // namespace parlearn::detail
