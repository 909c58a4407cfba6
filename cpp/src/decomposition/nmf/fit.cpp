#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "core/pass_log.hpp"
#include "core/sparse_rows.hpp"
#include "decomposition/nmf/descent.hpp"
#include "decomposition/nmf/divergence.hpp"
#include "decomposition/nmf/half_step.hpp"
#include "decomposition/nmf/initialization.hpp"
#include "decomposition/nmf/local_search.hpp"
#include "decomposition/nmf/penalty_path.hpp"
#include "decomposition/nmf/sampled_search.hpp"
#include "decomposition/nmf/state.hpp"
#include "parlearn/errors.hpp"

namespace parlearn {
namespace detail::nmf {
namespace {

// Fills in all options but the penalties.
NMFOptions resolve_options(NMFOptions options, const FeatureMatrix& matrix, const Totals& totals,
                           const NMFExtras& extras) {
  const bool has_start = extras.W.data() != nullptr || extras.H.data() != nullptr;
  const std::int64_t size = options.n_components.value_or(has_start ? extras.H.rows() : matrix.cols());
  const std::int64_t most_rank = std::min(matrix.rows(), matrix.cols());
  const char* own_start = size <= most_rank ? "nndsvd" : "random";
  options.n_components = size;
  options.init = options.init.value_or(has_start ? "custom" : own_start);
  options.refine = options.refine.value_or(!has_start && !totals.has_missing && options.beta_loss == 2);
  const Init init = choose("init", kInits, *options.init);
  if (init == Init::kCustom) {
    if (extras.W.data() == nullptr || extras.H.data() == nullptr) {
      throw std::invalid_argument("init = 'custom' needs both W and H");
    }
    check_factor(extras.H, size, matrix.cols(), "H");
    check_factor(extras.W, matrix.rows(), size, "W");
  } else if (has_start) {
    throw std::invalid_argument("W and H are given, so init must be 'custom', not '" + *options.init + "'");
  } else if (init != Init::kRandom && size > most_rank) {
    throw std::invalid_argument("init = '" + *options.init + "' can only be used when n_components <= " +
                                "min(n_samples, n_features), which is " + std::to_string(most_rank));
  }
  if (totals.largest > 0 && totals.largest < 1e-100) {
    throw std::invalid_argument("X has no value above 1e-100, which is too small to square; scale it up");
  }
  return options;
}

// Are the data, the penalties and the start such that no product of theirs leaves float's range?
bool suits_float(const Problem& problem, const Factors<double>& start, Run& run) {
  const auto is_within = [](double value, double bound) { return value == 0 || (value > 1 / bound && value < bound); };
  bool suits = is_within(problem.entries.totals().largest, 1e6);
  for (const Side side : {kW, kH}) {
    const std::vector<double> sums = column_sums(start[side], run);
    suits = suits && is_within(problem.penalties[side].l1 + problem.penalties[side].l2, 1e12) &&
            is_within(*std::max_element(sums.begin() + start[side].cols(), sums.end()), 1e14);
  }
  return suits;
}

// Entry by entry, for a fit so close that |X|^2 - 2 <X, W H> + |W H|^2 cancels.
double squared_residuals(const FeatureMatrix& matrix, const DenseMatrix<double>& w,
                         const DenseMatrix<double>& components, Run& run) {
  const std::int64_t grain = grain_for(matrix.cols() * w.cols() / 8 + 1);
  return run.sum((matrix.rows() + grain - 1) / grain, [&](std::int64_t range, int /*thread*/) {
    RowReader reader(matrix);
    std::vector<double> residuals;
    double total = 0;
    for (std::int64_t row = range * grain; row < std::min(matrix.rows(), (range + 1) * grain); ++row) {
      residuals.assign(matrix.cols(), 0);
      reader.for_each(row, [&](std::int64_t col, double value) { residuals[col] = value; });
      for (std::int64_t at = 0; at < w.cols(); ++at) {
        const double weight = w(row, at);
        for (std::int64_t col = 0; weight != 0 && col < matrix.cols(); ++col) {
          residuals[col] -= weight * components(at, col);
        }
      }
      for (const double residual : residuals) total += std::isnan(residual) ? 0 : residual * residual;
    }
    return total;
  });
}

template <class Real>
SparseRows<Real> nonzeros_of(MatrixView<const Real> dense, Run& run) {
  const auto list = [dense](std::int64_t row, const auto& emit) {
    for (std::int64_t col = 0; col < dense.cols(); ++col) {
      if (dense(row, col) != 0) emit(col, dense(row, col));
    }
  };
  return collect_rows<Real>(dense.rows(), grain_for(dense.cols()), "the nonzeros of X", list, run);
}

class Fit {
 public:
  Fit(const FeatureMatrix& matrix, const NMFOptions& options, const NMFExtras& extras, Run& run)
      : matrix_(matrix),
        extras_(extras),
        run_(run),
        totals_(check_for_loss(matrix, options.beta_loss, run)),
        settings_(resolve_options(options, matrix, totals_, extras)),
        size_(*settings_.n_components),
        init_(choose("init", kInits, *settings_.init)),
        random_(options.random_state, Stream::kReinitialization),
        is_penalty_open_(!options.alpha_W),
        must_search_(*settings_.refine && size_ < std::min(matrix.rows(), matrix.cols())) {
    const double width = (1.5 * static_cast<double>(size_)) + 16;
    const auto lines = static_cast<double>(matrix.rows() + matrix.cols());
    require_memory(width * ((6 * lines) + ((4 + run.threads()) * width)) * sizeof(double),
                   "NMF with n_components = " + std::to_string(size_));
  }

  NMF finish() {
    Factors<double> factors = settle_penalties();
    const Penalty on_h = Penalty::mixed(static_cast<double>(matrix_.rows()) * *settings_.alpha_H, settings_.l1_ratio);
    const std::array penalties{penalty_on_w(settings_, matrix_.cols()), on_h};
    return settings_.beta_loss == 2 ? fit_squares(penalties, std::move(factors))
                                    : fit_divergence(penalties, std::move(factors));
  }

 private:
  // Products skip the zeros of a dense X where that pays: on random 4,000 x 1,000 matrices, with 5 and 40 components,
  // up to a density of a half in float64, and a third in float32.
  NMF fit_squares(const std::array<Penalty, 2>& penalties, Factors<double> factors) {
    const double density = totals_.has_missing ? 1 : totals_.nonzeros / totals_.observed;
    const auto fit_nonzeros = [&](auto dense) {
      return fit_squares(nonzeros_of(dense, run_).view(dense.cols()), penalties, std::move(factors));
    };
    const auto* floats = std::get_if<MatrixView<const float>>(&matrix_.view());
    const auto* doubles = std::get_if<MatrixView<const double>>(&matrix_.view());
    if (floats != nullptr && 3 * density <= 1) return fit_nonzeros(*floats);
    if (doubles != nullptr && 2 * density <= 1) return fit_nonzeros(*doubles);
    return fit_squares(matrix_, penalties, std::move(factors));
  }

  NMF fit_squares(const FeatureMatrix& matrix, const std::array<Penalty, 2>& penalties, Factors<double> factors) {
    Entries entries(matrix, totals_, run_);
    entries.index_columns(run_);
    if (factors[kW].rows() == 0) factors = start(entries);
    const Problem problem{entries, penalties};

    constexpr double kMinFloatWork = 1e5;  // below it, double costs next to nothing
    bool is_done = false;
    if (!totals_.has_missing && totals_.nonzeros * static_cast<double>(size_) > kMinFloatWork &&
        suits_float(problem, factors, run_)) {
      Factors<float> narrow = copy_as<float>(std::exchange(factors, {}), run_);
      is_done = advance(problem, narrow);
      factors = copy_as<double>(narrow, run_);
    }
    if (!is_done) advance(problem, factors);

    const DenseMatrix<double> h = final_components(std::move(factors), penalties);
    const Projection best = project(entries, h, gram_of(h, run_), penalties[kW], nullptr, run_);
    DenseMatrix<double> components = transposed(as_input(h), run_);
    const bool cancels = best.squared_error < 1e-6 * totals_.squares;
    record_.solver = totals_.has_missing ? "ccd" : "hals";
    const double error = cancels ? squared_residuals(matrix_, best.w, components, run_) : best.squared_error;
    return publish(best.w, std::move(components), error);
  }

  NMF fit_divergence(const std::array<Penalty, 2>& penalties, Factors<double> factors) {
    if (factors[kW].rows() == 0) {
      Entries entries(matrix_, totals_, run_);
      entries.index_columns(run_);
      factors = start(entries);
    }
    if (init_ != Init::kCustom) lift_small_values(factors, settings_.random_state, run_);
    const bool has_converged = descend_divergence(
        {matrix_, totals_, settings_.beta_loss, penalties}, factors, settings_.max_iter, settings_.tol,
        [&](double objective) { log_iteration(objective); }, run_);
    record_.converged = has_converged || settings_.tol == 0;
    record_.solver = "mu";
    const DenseMatrix<double> h = final_components(std::move(factors), penalties);
    const DivergenceProjection best = project_divergence(matrix_, settings_.beta_loss, h, penalties[kW], nullptr, run_);
    return publish(best.w, transposed(as_input(h), run_), 2 * std::max(best.divergence, 0.0));
  }

  Factors<double> start(Entries& entries) {
    if (init_ != Init::kCustom) return initialize_factors(entries, init_, size_, settings_.random_state, run_);
    return {copy_as<double>(extras_.W, run_), transposed(extras_.H, run_)};
  }

  // Returns the factors to go on from, if choosing the penalties has left any.
  Factors<double> settle_penalties() {
    constexpr double kMinObserved = 100;  // so that a tenth says something
    if (!totals_.has_missing || settings_.alpha_W || settings_.alpha_H || totals_.observed < kMinObserved) {
      settings_.alpha_W = settings_.alpha_W.value_or(0);
      settings_.alpha_H = settings_.alpha_H.value_or(*settings_.alpha_W);
      return {};
    }
    const HeldOut held = hold_out(matrix_, totals_, settings_.random_state, run_);
    Entries training(matrix_, totals_, run_, &held);
    training.index_columns(run_);
    Factors<double> factors = start(training);
    const auto on_step = [&](Progress step) { log_search(std::move(step)); };
    // The path is that of the squared error. Near an entry x, another divergence is x^(beta - 2) times that.
    const double curvature = totals_.largest > 0 ? std::pow(totals_.mean(), settings_.beta_loss - 2) : 1;
    const double strength =
        curvature * choose_penalty(training, held, settings_.l1_ratio, factors, random_, on_step, run_);
    settings_.alpha_W = strength / static_cast<double>(matrix_.cols());
    settings_.alpha_H = strength / static_cast<double>(matrix_.rows());
    return init_ == Init::kCustom ? Factors<double>() : std::move(factors);
  }

  void log_search(Progress step) {
    step.iteration = static_cast<int>(record_.history.size()) + 1;
    step.max_iterations = std::max(step.max_iterations, step.iteration);
    log_pass(std::move(step), record_.history, run_);
  }

  void log_iteration(double objective) {
    log_pass({"fit", ++record_.n_iter, settings_.max_iter, 0, objective, {}}, record_.history, run_);
  }

  // Goes on with the search and then the iterations. Returns false if the rest needs double.
  template <class Real>
  bool advance(const Problem& problem, Factors<Real>& factors) {
    const auto on_round = [&](double objective, int rounds) { log_search({"search", 0, rounds, 0, objective, {}}); };
    if (must_search_ && !refine_on_sample(problem, factors, random_, on_round, run_)) return false;
    must_search_ = false;
    const auto on_iteration = [&](double objective) { log_iteration(objective); };
    Workspace<Real> workspace;
    while (record_.n_iter < settings_.max_iter) {
      const StopCriteria limits{settings_.max_iter - record_.n_iter, settings_.tol, revivals_ > 0, on_iteration};
      const DescentResult outcome = descend(problem, factors, limits, workspace, run_);
      if (outcome.stop_reason == StopReason::kConverged) return true;
      if (outcome.stop_reason == StopReason::kNeedsDouble) return false;
      if (outcome.stop_reason == StopReason::kDeadComponent)
        try_revival(problem, factors, outcome.objective, workspace);
    }
    record_.converged = settings_.tol == 0;
    return true;
  }

  // The optimum under a penalty may have a zero component, so a reseeded one must lower the objective to stay.
  template <class Real>
  void try_revival(const Problem& problem, Factors<Real>& factors, double objective, Workspace<Real>& workspace) {
    --revivals_;
    Factors<Real> trial = copy_as<Real>(factors, run_);
    reseed_dead_components(problem, trial, objective, random_, run_);
    if (descend(problem, trial, {3, 0}, workspace, run_).objective < objective) factors = std::move(trial);
  }

  // H' as the caller will hold it. W is then found afresh, so that it is what transform() gives.
  DenseMatrix<double> final_components(Factors<double> factors, const std::array<Penalty, 2>& penalties) {
    if (!penalties[kW].is_active() && !penalties[kH].is_active() && init_ != Init::kCustom)
      equalize_norms(factors, run_);
    if (DataMatrix(matrix_).holds_floats()) parallel_copy(copy_as<float>(factors[kH], run_), factors[kH], run_);
    return std::move(factors[kH]);
  }

  // The deviance, twice the divergence, for each entry that the factors' free values leave over. It stays above 0, so
  // that a prior settles what a row's entries do not.
  [[nodiscard]] double dispersion(double deviance) const {
    const auto fitted = static_cast<double>(size_ * (matrix_.rows() + matrix_.cols() - size_));
    const double left_over = std::clamp(totals_.observed - fitted, totals_.observed / 10, totals_.observed);
    return (deviance / left_over) + (1e-8 * std::pow(totals_.mean(), settings_.beta_loss));
  }

  NMF publish(const DenseMatrix<double>& w, DenseMatrix<double> components, double deviance) {
    record_.reconstruction_err = std::sqrt(deviance);
    if (!std::isfinite(record_.reconstruction_err)) {
      throw DivergenceError("NMF's factors overflowed; bring X, any start and the penalties closer to 1");
    }
    if (extras_.transformed != nullptr) {
      extras_.transformed->resize(matrix_.rows() * size_);
      parallel_copy(w, MatrixView(extras_.transformed->data(), matrix_.rows(), size_), run_);
    }
    std::vector<double> moments;
    if (is_penalty_open_ && !totals_.has_missing && totals_.largest > 0) {
      moments = weight_moments(w, dispersion(deviance), run_);
    }
    return NMFAccess::publish({settings_, std::move(record_), std::move(components), std::move(moments), {}, {}});
  }

  const FeatureMatrix& matrix_;
  const NMFExtras& extras_;
  Run& run_;
  Totals totals_;
  NMFOptions settings_;
  std::int64_t size_;
  Init init_;
  Random random_;
  bool is_penalty_open_;
  bool must_search_;
  int revivals_ = 5;
  NMFRecord record_;
};

}  // namespace
}  // namespace detail::nmf

NMF fit_nmf(const FeatureMatrix& X, const NMFOptions& options, const RunContext& context, const NMFExtras& extras) {
  detail::nmf::check_options(options);
  detail::Run run(context);
  return detail::nmf::Fit(X, options, extras, run).finish();
}

}  // namespace parlearn
