#pragma once
// What PCA and TruncatedSVD are inside, for their fits, files and bindings.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "linalg/data_matrix.hpp"
#include "parlearn/pca.hpp"
#include "parlearn/truncated_svd.hpp"
#include "support/lazy.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

struct Decomposition {
  DenseMatrix<double> axes;  ///< The components, as columns.
  std::vector<double> mean;  ///< Empty for a TruncatedSVD.
  std::vector<double> singular_values;
  std::vector<double> explained_variance;
  std::vector<double> explained_variance_ratio;
  double noise_variance = 0;
  std::int64_t n_samples = 0;
  std::string solver;
  bool converged = true;
  std::vector<Progress> history;
  Lazy<std::vector<double>> components;  ///< As rows.
  Lazy<bool> is_orthonormal;             ///< A caller's own components may not be.
};

/// The components, row by row.
std::vector<double> component_rows(const Decomposition& state);

/// Gives `state` these components, as rows. Throws std::invalid_argument, naming the part by its Python attribute,
/// unless all its parts then have sizes that agree and values in range.
void complete_decomposition(Decomposition& state, MatrixView<const double> components, bool has_mean);

/// Throws std::invalid_argument unless a caller's matrix for results has this shape.
template <class Real>
void check_result_shape(MatrixView<Real> out, std::int64_t rows, std::int64_t cols);

struct DecompositionAccess {
  static PCA publish(Decomposition&& state, const PCAOptions& settings) {
    return {std::make_shared<const Decomposition>(std::move(state)), settings};
  }
  static TruncatedSVD publish(Decomposition&& state, const TruncatedSVDOptions& settings) {
    return {std::make_shared<const Decomposition>(std::move(state)), settings};
  }
  static PCA with_whiten(PCA model, bool whiten) {
    model.whitens_ = model.settings_.whiten = whiten;
    return model;
  }
  static const Decomposition& state(const ComponentModel& model) { return *model.state_; }
};

/// As mpi::fit_pca, or with no transport, fit_pca.
PCA fit_pca_part(Transport* transport, const FeatureMatrix& part, const PCAOptions& options, const RunContext& context);

template <>
struct OptionFields<PCAOptions> {
  static constexpr const char* kKind = "pca";
  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_components", &PCAOptions::n_components);
    visit("variance_share", &PCAOptions::variance_share);
    visit("mle", &PCAOptions::mle);
    visit("whiten", &PCAOptions::whiten);
    visit("svd_solver", &PCAOptions::svd_solver);
    visit("tol", &PCAOptions::tol);
    visit("iterated_power", &PCAOptions::iterated_power);
    visit("n_oversamples", &PCAOptions::n_oversamples);
    visit("random_state", &PCAOptions::random_state);
  }
  static void check_resolved(const PCAOptions& options);
};

template <>
struct OptionFields<TruncatedSVDOptions> {
  static constexpr const char* kKind = "truncated_svd";
  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_components", &TruncatedSVDOptions::n_components);
    visit("algorithm", &TruncatedSVDOptions::algorithm);
    visit("n_iter", &TruncatedSVDOptions::n_iter);
    visit("n_oversamples", &TruncatedSVDOptions::n_oversamples);
    visit("tol", &TruncatedSVDOptions::tol);
    visit("random_state", &TruncatedSVDOptions::random_state);
  }
  static void check_resolved(const TruncatedSVDOptions& options);
};

}  // namespace parlearn::detail
