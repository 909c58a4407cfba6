#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/component_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

struct PCAOptions {
  /// At most one of these three says how many components to keep. With none, it is min(rows, columns).
  std::optional<std::int64_t> n_components;
  std::optional<double> variance_share;  ///< The fewest that explain more than this, which is between 0 and 1.
  bool mle = false;                      ///< Minka's (2000) estimate. It needs at least as many rows as columns.

  bool whiten = false;  ///< Scale coordinates to unit variance. Those of a component with none are 0.
  /// A hint. "arpack" takes the quickest exact method. So does "auto", but on large dense data it may stop early, as
  /// "randomized". "full" and "covariance_eigh" take a direct one unless memory is short.
  /// "randomized" takes an approximate one where that is quicker than a direct one.
  std::string svd_solver = "auto";
  double tol = 0;                     ///< Lanczos aims for relative residuals of tol^2, or with 0, for full accuracy.
  std::optional<int> iterated_power;  ///< The power steps of "randomized". Left empty, 7.
  std::int64_t n_oversamples = 10;    ///< Its vectors beyond n_components.
  std::uint64_t random_state = 0;
};

/// Principal components. As a density it is a Gaussian (Tipping and Bishop, 1999), whose variance along a component is
/// the larger of that component's and the noise variance, and in every other direction the noise variance.
class PCA : public ComponentModel {
 public:
  /// The options that it was fitted with.
  [[nodiscard]] const PCAOptions& settings() const { return settings_; }
  [[nodiscard]] Span<const double> mean() const;
  [[nodiscard]] std::int64_t n_samples() const;
  /// The mean variance of the min(rows, columns) - n_components components that were left out, or 0.
  [[nodiscard]] double noise_variance() const;

  /// Each writes a matrix of n_features x n_features. precision(), and the two scores below, throw
  /// std::invalid_argument if some direction has no variance.
  void covariance(MatrixView<double> out, const RunContext& context = {}) const;
  void precision(MatrixView<double> out, const RunContext& context = {}) const;
  /// Each row's log-likelihood, and their mean.
  [[nodiscard]] std::vector<double> score_samples(const FeatureMatrix& rows, const RunContext& context = {}) const;
  [[nodiscard]] double score(const FeatureMatrix& rows, const RunContext& context = {}) const;

 private:
  friend struct detail::DecompositionAccess;
  PCA(std::shared_ptr<const detail::Decomposition> state, PCAOptions settings);
  PCAOptions settings_;
};

/// Dense rows are not copied, and sparse ones stay sparse. The bits are the same on any number of threads.
/// Throws std::invalid_argument on a bad option or bad features; also MemoryLimitError and Interrupted.
[[nodiscard]] PCA fit_pca(const FeatureMatrix& rows, const PCAOptions& options = {}, const RunContext& context = {});

void save(const PCA& model, const std::filesystem::path& path);
template <>
[[nodiscard]] PCA load<PCA>(const std::filesystem::path& path);

}  // namespace parlearn
