#pragma once
// What a fitted NMF holds, for its fit, its file and its binding.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "decomposition/nmf/prior.hpp"
#include "parlearn/nmf.hpp"
#include "support/lazy.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

struct NMFRecord {
  double reconstruction_err = 0;
  int n_iter = 0;
  bool converged = true;
  std::string solver = "hals";
  std::vector<Progress> history;
};

struct NMFState {
  /// What transform() multiplies by.
  struct Basis {
    DenseMatrix<double> transposed;  ///< H'.
    DenseMatrix<double> gram;
  };

  NMFOptions settings;
  NMFRecord record;
  DenseMatrix<double> components;
  std::vector<double> moments;  ///< Of the training rows' W (prior.hpp), or empty.
  Lazy<Basis> basis;
  Lazy<nmf::Prior> prior;
};

struct NMFAccess {
  static NMF publish(NMFState&& state) { return NMF(std::make_shared<const NMFState>(std::move(state))); }
  static const NMFState& state(const NMF& model) { return *model.state_; }
};

namespace nmf {

/// Throws std::invalid_argument, naming the option.
void check_options(const NMFOptions& options);

/// Throws std::invalid_argument, with `name`, on another shape, or a value that is negative, not finite or too large.
void check_factor(MatrixView<const double> factor, std::int64_t rows, std::int64_t cols, const std::string& name);

/// A model with a copy of these components, which are checked.
NMF assemble(MatrixView<const double> components, std::int64_t n_features, NMFOptions settings, NMFRecord record,
             std::vector<double> moments = {});

/// check_entries, and that the divergence is defined for them.
Totals check_for_loss(const FeatureMatrix& matrix, double beta, Run& run);

/// The penalty on W, from settled options.
Penalty penalty_on_w(const NMFOptions& settings, std::int64_t n_features);

}  // namespace nmf

template <>
struct OptionFields<NMFOptions> {
  static constexpr const char* kKind = "nmf";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_components", &NMFOptions::n_components);
    visit("init", &NMFOptions::init);
    visit("beta_loss", &NMFOptions::beta_loss);
    visit("tol", &NMFOptions::tol);
    visit("max_iter", &NMFOptions::max_iter);
    visit("alpha_W", &NMFOptions::alpha_W);
    visit("alpha_H", &NMFOptions::alpha_H);
    visit("l1_ratio", &NMFOptions::l1_ratio);
    visit("refine", &NMFOptions::refine);
    visit("random_state", &NMFOptions::random_state);
  }

  static void check_resolved(const NMFOptions& options);
};

}  // namespace parlearn::detail
