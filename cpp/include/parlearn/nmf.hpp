#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct NMFState;
struct NMFAccess;
}  // namespace detail

/// Minimises, over W >= 0 (n_samples x n_components) and H >= 0 (n_components x n_features),
///   divergence(X, W H) + n_features alpha_W penalty(W) + n_samples alpha_H penalty(H),
/// where penalty(A) = l1_ratio sum(A) + (1 - l1_ratio) |A|^2 / 2. Entries of X that are NaN are left out.
struct NMFOptions {
  std::optional<std::int64_t> n_components;  ///< Left empty, that of a given start, or else n_features.
  /// "nndsvd", "nndsvda", "nndsvdar", "random", or "custom" for a given start. Left empty, it is "custom" if there is
  /// one, "random" for more components than rows or columns, and otherwise "nndsvd".
  std::optional<std::string> init;
  /// The fit ends once ten iterations together lower the objective by less than tol / 10 of itself; or if beta_loss
  /// is not 2, by less than 10 tol.
  double tol = 1e-4;
  int max_iter = 200;  ///< The most iterations after the search.
  /// Left empty, 0. But if X has NaN and alpha_H is empty too, both are chosen on held-out entries.
  std::optional<double> alpha_W;
  std::optional<double> alpha_H;  ///< Left empty, alpha_W.
  double l1_ratio = 0;
  /// Search for a better local minimum, by adding components and dropping those that are missed least.
  /// Left empty, it is on unless a start is given or X has NaN. It needs beta_loss = 2.
  std::optional<bool> refine;
  std::uint64_t random_state = 0;
  /// The beta of the divergence, from -10 to 10: 2 for |X - W H|^2 / 2, 1 for Kullback-Leibler, 0 for Itakura-Saito.
  /// At 0 and below, X may have no zeros.
  double beta_loss = 2;
};

/// What a factorisation may take besides X. Any may be left empty.
struct NMFExtras {
  MatrixView<const double> W;  ///< With H, the start.
  MatrixView<const double> H;
  /// Receives what transform(X) would give: n_samples x n_components, row by row.
  std::vector<double>* transformed = nullptr;
};

/// A non-negative matrix factorisation. Immutable, cheap to copy, and safe to use from many threads at once.
/// Views last as long as any copy of the model does.
class NMF {
 public:
  /// The options that it was fitted with, none left empty.
  [[nodiscard]] const NMFOptions& settings() const;
  [[nodiscard]] MatrixView<const double> components() const;  ///< H.
  [[nodiscard]] std::int64_t n_components() const;
  [[nodiscard]] std::int64_t n_features() const;
  /// sqrt(2 divergence(X, transform(X) H)) over the observed entries of the training data.
  [[nodiscard]] double reconstruction_err() const;
  [[nodiscard]] int n_iter() const;
  [[nodiscard]] bool has_prior() const;  ///< See transform().
  [[nodiscard]] bool converged() const;  ///< False if max_iter ended the fit, and tol is above 0.
  /// "hals", or "ccd" if X had NaN; "mu" if beta_loss is not 2.
  [[nodiscard]] const std::string& solver() const;
  /// The objective after each round of a search ("search"), then after each iteration ("fit").
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// Writes the W that minimises the objective for these rows, to a matrix of rows x n_components. X may have NaN.
  /// If alpha_W was left empty and came out as 0, rows with NaN take the spread of the training rows' W as a prior.
  void transform(const FeatureMatrix& X, MatrixView<double> out, const RunContext& context = {}) const;
  void transform(const FeatureMatrix& X, MatrixView<float> out, const RunContext& context = {}) const;
  /// Writes W H to a matrix of rows x n_features.
  void inverse_transform(const FeatureMatrix& W, MatrixView<double> out, const RunContext& context = {}) const;
  void inverse_transform(const FeatureMatrix& W, MatrixView<float> out, const RunContext& context = {}) const;

  /// A model with any number of other components, over the same features. Its record of training is this one's,
  /// but it has no prior.
  [[nodiscard]] NMF with_components(MatrixView<const double> components) const;

 private:
  friend struct detail::NMFAccess;
  explicit NMF(std::shared_ptr<const detail::NMFState> state);
  std::shared_ptr<const detail::NMFState> state_;
};

/// Factorises X, with the same bits on any number of threads. NaN is an entry that was not observed; what a sparse
/// matrix does not store is an observed 0. Throws std::invalid_argument on a bad option or start, bad features or a
/// negative value; also MemoryLimitError and Interrupted.
[[nodiscard]] NMF fit_nmf(const FeatureMatrix& X, const NMFOptions& options = {}, const RunContext& context = {},
                          const NMFExtras& extras = {});

/// A model that transforms with these components, under the options' penalty on W.
[[nodiscard]] NMF nmf_from_components(MatrixView<const double> components, const NMFOptions& options = {});

void save(const NMF& model, const std::filesystem::path& path);
template <>
[[nodiscard]] NMF load<NMF>(const std::filesystem::path& path);

}  // namespace parlearn
