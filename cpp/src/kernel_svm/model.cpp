#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "kernel_svm/decisions.hpp"
#include "kernel_svm/probabilities.hpp"
#include "support/message.hpp"

namespace parlearn {
namespace {

using detail::KernelSVMAccess;
using detail::KernelSVMState;
using detail::option;
using detail::OptionError;

// A table with `width` columns, whose rows write(decision values, row) fills.
template <class T, class Write>
std::vector<T> map_decisions(const KernelSVM& model, const FeatureMatrix& features, std::int64_t width,
                             const RunContext& context, const Write& write) {
  detail::Run run(context);
  detail::require_memory(static_cast<double>(features.rows()) * static_cast<double>(width) * sizeof(T),
                         "a result of " + std::to_string(features.rows()) + " x " + std::to_string(width));
  std::vector<T> table(std::max<std::int64_t>(0, features.rows()) * width);
  detail::kernel_svm::compute_decisions(KernelSVMAccess::state(model), features, run,
                                        [&](std::int64_t first, MatrixView<double> decisions) {
                                          for (std::int64_t row = 0; row < decisions.rows(); ++row) {
                                            write(decisions.row(row), table.data() + ((first + row) * width));
                                          }
                                        });
  return table;
}

std::vector<double> problem_decisions(const KernelSVM& model, const FeatureMatrix& features,
                                      const RunContext& context) {
  const std::int64_t width = model.n_problems();
  return map_decisions<double>(model, features, width, context,
                               [=](const double* decisions, double* out) { std::copy_n(decisions, width, out); });
}

// Calls visit(first class, second class, decision value) for each pair.
template <class Visit>
void for_each_pair(const double* decisions, std::int64_t n_classes, const Visit& visit) {
  for (std::int64_t first = 0; first < n_classes; ++first) {
    for (std::int64_t second = first + 1; second < n_classes; ++second) visit(first, second, *decisions++);
  }
}

// The votes, plus s / (3 (|s| + 1)) for the sum s of the class's decision values, which can only break a tie.
void write_class_scores(const double* decisions, std::int64_t n_classes, double* scores) {
  std::fill_n(scores, n_classes, 0.0);
  for_each_pair(decisions, n_classes, [=](std::int64_t first, std::int64_t second, double value) {
    scores[first] += value;
    scores[second] -= value;
  });
  for (std::int64_t at = 0; at < n_classes; ++at) scores[at] /= 3 * (std::abs(scores[at]) + 1);
  for_each_pair(decisions, n_classes,
                [=](std::int64_t first, std::int64_t second, double value) { ++scores[value < 0 ? second : first]; });
}

}  // namespace

KernelSVM::KernelSVM(std::shared_ptr<const KernelSVMState> state) : state_(std::move(state)) {}

std::int64_t KernelSVM::n_features() const { return state_->n_features; }
std::int64_t KernelSVM::n_samples() const { return state_->n_samples; }
std::int64_t KernelSVM::n_problems() const { return state_->n_problems(); }
Span<const std::int32_t> KernelSVM::support() const { return state_->support; }
Span<const std::int32_t> KernelSVM::n_support() const { return state_->n_support; }
FeatureMatrix KernelSVM::support_vectors() const { return state_->support_vectors(); }
Span<const double> KernelSVM::intercept() const { return state_->intercept; }
Span<const std::int64_t> KernelSVM::n_iter() const { return state_->n_iter; }
bool KernelSVM::converged() const { return state_->converged; }

MatrixView<const double> KernelSVM::dual_coef() const {
  return {state_->dual_coef.data(), state_->n_coef_rows(), state_->support.size()};
}

MatrixView<const double> KernelSVM::coef(const RunContext& context) const {
  if (state_->kernel.kind != kernels::KernelKind::kLinear) {
    throw OptionError("coef needs " + option("kernel", "'linear'"));
  }
  detail::Run run(context);
  return detail::kernel_svm::linear_coef(*state_, run);
}

SVC::SVC(std::shared_ptr<const KernelSVMState> state, SVCOptions settings)
    : KernelSVM(std::move(state)), settings_(std::move(settings)) {}

Span<const std::int64_t> SVC::classes() const { return KernelSVMAccess::state(*this).classes; }
Span<const double> SVC::class_weight() const { return KernelSVMAccess::state(*this).class_weight; }
Span<const double> SVC::prob_a() const { return KernelSVMAccess::state(*this).prob_a; }
Span<const double> SVC::prob_b() const { return KernelSVMAccess::state(*this).prob_b; }

SVC SVC::with_decisions(const std::string& decision_function_shape, bool break_ties) const {
  SVC model = *this;
  model.settings_.decision_function_shape = decision_function_shape;
  model.settings_.break_ties = break_ties;
  detail::kernel_svm::check_options(model.settings_);
  return model;
}

std::vector<std::int64_t> SVC::predict(const FeatureMatrix& features, const RunContext& context) const {
  if (settings_.break_ties && settings_.decision_function_shape == "ovo") {
    throw OptionError(option("break_ties") + " must be False when " + option("decision_function_shape") + " is 'ovo'");
  }
  const Span<const std::int64_t> labels = classes();
  return map_decisions<std::int64_t>(*this, features, 1, context, [&](const double* decisions, std::int64_t* label) {
    if (labels.size() == 2) {
      *label = labels[*decisions < 0 ? 0 : 1];
      return;
    }
    std::vector<double> scores(labels.size());
    if (settings_.break_ties) {
      write_class_scores(decisions, labels.size(), scores.data());
    } else {
      for_each_pair(decisions, labels.size(), [&](std::int64_t first, std::int64_t second, double value) {
        ++scores[value > 0 ? first : second];
      });
    }
    *label = labels[std::max_element(scores.begin(), scores.end()) - scores.begin()];
  });
}

std::vector<double> SVC::decision_function(const FeatureMatrix& features, const RunContext& context) const {
  const std::int64_t n_classes = classes().size();
  if (n_classes == 2 || settings_.decision_function_shape == "ovo") return problem_decisions(*this, features, context);
  return map_decisions<double>(*this, features, n_classes, context, [=](const double* decisions, double* scores) {
    write_class_scores(decisions, n_classes, scores);
  });
}

std::vector<double> SVC::predict_proba(const FeatureMatrix& features, const RunContext& context) const {
  if (!settings_.probability) throw OptionError("predict_proba needs a fit with " + option("probability", "True"));
  const KernelSVMState& state = KernelSVMAccess::state(*this);
  const std::int64_t n_classes = classes().size();
  const double sign = n_classes == 2 ? -1 : 1;
  return map_decisions<double>(*this, features, n_classes, context, [&](double* decisions, double* probabilities) {
    for (std::int64_t pair = 0; pair < state.n_problems(); ++pair) {
      decisions[pair] = (state.prob_a[pair] * sign * decisions[pair]) + state.prob_b[pair];
    }
    detail::kernel_svm::couple_pairs(decisions, n_classes, probabilities);
  });
}

SVR::SVR(std::shared_ptr<const KernelSVMState> state, SVROptions settings)
    : KernelSVM(std::move(state)), settings_(std::move(settings)) {}

std::vector<double> SVR::predict(const FeatureMatrix& features, const RunContext& context) const {
  return problem_decisions(*this, features, context);
}

}  // namespace parlearn
