#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "core/feature_rows.hpp"
#include "decomposition/nmf/divergence.hpp"
#include "decomposition/nmf/half_step.hpp"
#include "decomposition/nmf/initialization.hpp"
#include "decomposition/nmf/state.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace nmf {
namespace {

constexpr double kLargestSetting = 1e60;  // of a penalty or a factor's entry: their products stay finite

template <class Real>
void check_shape(MatrixView<Real> matrix, std::int64_t rows, std::int64_t cols, const std::string& name) {
  if (matrix.rows() == rows && matrix.cols() == cols) return;
  std::ostringstream text;
  text << name << " has shape (" << matrix.rows() << ", " << matrix.cols() << "), but (" << rows << ", " << cols
       << ") is needed";
  throw std::invalid_argument(text.str());
}

template <class Real>
void transform(const NMFState& state, const FeatureMatrix& matrix, MatrixView<Real> out, const RunContext& context) {
  const std::int64_t n_features = state.components.cols();
  if (matrix.cols() != n_features) {
    throw std::invalid_argument("X has " + std::to_string(matrix.cols()) + " features, but the model has " +
                                std::to_string(n_features));
  }
  check_shape(out, matrix.rows(), state.components.rows(), "out");
  Run run(context);
  const double beta = state.settings.beta_loss;
  const Totals totals = check_for_loss(matrix, beta, run);
  const NMFState::Basis& basis = state.basis.get([&] {
    const auto size = static_cast<double>(state.components.rows());
    require_memory((size + 8) * (static_cast<double>(n_features) + (4 * size)) * sizeof(double), "this n_components");
    NMFState::Basis built{transposed(as_input(state.components), run), {}};
    built.gram = gram_of(built.transposed, run);
    return built;
  });
  const Prior* prior = nullptr;
  if (totals.has_missing && !state.moments.empty()) {
    prior = &state.prior.get([&] { return prior_from(state.moments, state.components.rows(), run); });
  }
  const Penalty penalty = penalty_on_w(state.settings, n_features);
  parallel_copy(beta == 2 ? project(Entries(matrix, totals, run), basis.transposed, basis.gram, penalty, prior, run).w
                          : project_divergence(matrix, beta, basis.transposed, penalty, prior, run).w,
                out, run);
}

template <class Real>
void reconstruct(const DenseMatrix<double>& components, const FeatureMatrix& w, MatrixView<Real> out,
                 const RunContext& context) {
  Run run(context);
  check_features(w, "W", run);
  if (w.cols() != components.rows()) {
    throw std::invalid_argument("W has " + std::to_string(w.cols()) + " columns, but the model has " +
                                std::to_string(components.rows()) + " components");
  }
  check_shape(out, w.rows(), components.cols(), "out");
  DataMatrix(w).multiply<Real>(as_input(copy_as<Real>(components, run)), out, run);
}

}  // namespace

void check_options(const NMFOptions& options) {
  if (options.n_components) check_at_least_one("n_components", static_cast<double>(*options.n_components));
  if (options.init) choose("init", kInits, *options.init);
  if (!(std::abs(options.beta_loss) <= 10)) throw std::invalid_argument("beta_loss must be from -10 to 10");
  if (options.beta_loss != 2 && options.refine.value_or(false)) {
    throw std::invalid_argument("refine needs the Frobenius loss; leave it out, or change beta_loss");
  }
  check_nonnegative("tol", options.tol);
  check_at_least_one("max_iter", options.max_iter);
  for (const auto& [name, alpha] : {std::pair("alpha_W", options.alpha_W), std::pair("alpha_H", options.alpha_H)}) {
    check_nonnegative(name, alpha);
    if (alpha > kLargestSetting) throw std::invalid_argument(std::string(name) + " must be at most 1e60");
  }
  check_fraction("l1_ratio", options.l1_ratio);
}

void check_factor(MatrixView<const double> factor, std::int64_t rows, std::int64_t cols, const std::string& name) {
  check_shape(factor, rows, cols, name);
  if (std::min(rows, cols) < 1) throw std::invalid_argument(name + " is empty");
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t col = 0; col < cols; ++col) {
      const double value = factor(row, col);
      if (value >= 0 && value <= kLargestSetting) continue;
      std::ostringstream text;
      text << (value < 0 ? "Negative values in data are not allowed: " : "") << name << " has " << value << " in row "
           << row << ", column " << col << " (counting from 0); it must be from 0 to " << kLargestSetting;
      throw std::invalid_argument(text.str());
    }
  }
}

NMF assemble(MatrixView<const double> components, std::int64_t n_features, NMFOptions settings, NMFRecord record,
             std::vector<double> moments) {
  check_factor(components, *settings.n_components, n_features, "components (H)");
  const bool is_whole = static_cast<std::int64_t>(moments.size()) == (1 + components.rows()) * components.rows() &&
                        std::all_of(moments.begin(), moments.end(), [](double value) { return std::isfinite(value); });
  if (!moments.empty() && !is_whole) throw std::invalid_argument("moments has the wrong size, or is not finite");
  NMFState state{std::move(settings),
                 std::move(record),
                 DenseMatrix<double>(components.rows(), n_features),
                 std::move(moments),
                 {},
                 {}};
  copy_matrix(components, state.components);
  return NMFAccess::publish(std::move(state));
}

Totals check_for_loss(const FeatureMatrix& matrix, double beta, Run& run) {
  const Totals totals = check_entries(matrix, run);
  if (beta <= 0 && totals.nonzeros < totals.observed) {
    throw std::invalid_argument(
        "When beta_loss <= 0 and X contains zeros, the divergence is infinite; add a small value to X, or raise "
        "beta_loss above 0");
  }
  if (beta == 2 || totals.largest == 0) return totals;
  const double least = beta <= 0 ? totals.least : totals.largest;
  if (std::max(std::log10(totals.largest), -std::log10(least)) * (std::abs(beta - 1) + 1) > 200) {
    throw std::invalid_argument("X has values too far from 1 for the powers that this beta_loss takes; rescale it");
  }
  return totals;
}

Penalty penalty_on_w(const NMFOptions& settings, std::int64_t n_features) {
  return Penalty::mixed(static_cast<double>(n_features) * settings.alpha_W.value_or(0), settings.l1_ratio);
}

}  // namespace nmf

void OptionFields<NMFOptions>::check_resolved(const NMFOptions& options) {
  if (!options.n_components || !options.init || !options.alpha_W || !options.alpha_H || !options.refine) {
    throw std::invalid_argument("a setting that the fit chooses is unset");
  }
  nmf::check_options(options);
}

}  // namespace detail

NMF::NMF(std::shared_ptr<const detail::NMFState> state) : state_(std::move(state)) {}

const NMFOptions& NMF::settings() const { return state_->settings; }
MatrixView<const double> NMF::components() const { return detail::as_input(state_->components); }
std::int64_t NMF::n_components() const { return state_->components.rows(); }
std::int64_t NMF::n_features() const { return state_->components.cols(); }
double NMF::reconstruction_err() const { return state_->record.reconstruction_err; }
int NMF::n_iter() const { return state_->record.n_iter; }
bool NMF::has_prior() const { return !state_->moments.empty(); }
bool NMF::converged() const { return state_->record.converged; }
const std::string& NMF::solver() const { return state_->record.solver; }
const std::vector<Progress>& NMF::history() const { return state_->record.history; }

void NMF::transform(const FeatureMatrix& X, MatrixView<double> out, const RunContext& context) const {
  detail::nmf::transform(*state_, X, out, context);
}

void NMF::transform(const FeatureMatrix& X, MatrixView<float> out, const RunContext& context) const {
  detail::nmf::transform(*state_, X, out, context);
}

void NMF::inverse_transform(const FeatureMatrix& W, MatrixView<double> out, const RunContext& context) const {
  detail::nmf::reconstruct(state_->components, W, out, context);
}

void NMF::inverse_transform(const FeatureMatrix& W, MatrixView<float> out, const RunContext& context) const {
  detail::nmf::reconstruct(state_->components, W, out, context);
}

NMF NMF::with_components(MatrixView<const double> components) const {
  NMFOptions settings = state_->settings;
  settings.n_components = components.rows();
  return detail::nmf::assemble(components, n_features(), settings, state_->record);
}

NMF nmf_from_components(MatrixView<const double> components, const NMFOptions& options) {
  detail::nmf::check_options(options);
  NMFOptions settings = options;
  settings.n_components = options.n_components.value_or(components.rows());
  settings.init = "custom";
  settings.alpha_W = options.alpha_W.value_or(0);
  settings.alpha_H = options.alpha_H.value_or(*settings.alpha_W);
  settings.refine = false;
  return detail::nmf::assemble(components, components.cols(), settings, {});
}

}  // namespace parlearn
