#pragma once
// From options and checked rows to the solvers' problems, and back to coefficients.
#include <string>
#include <vector>

#include "linear/inputs.hpp"
#include "linear/logistic/newton.hpp"
#include "parlearn/logistic_regression.hpp"

namespace parlearn::detail::logistic {

void check_options(const LogisticRegressionOptions& options);

/// What multi_class stands for. The functions below need it resolved.
std::string resolve_multi_class(const LogisticRegressionOptions& options, std::int64_t n_classes);

/// Fits into `state`, and if `is_warm` from its coefficients. Collective.
void train(const FeatureMatrix& features, const LabeledRows& rows, const LogisticRegressionOptions& options,
           bool is_warm, LinearState& state, Run& run);

/// A fit by Newton's method for each C, which starts from the one before; the first from `start`, unless that is null.
/// The effort cannot be kCertified.
std::vector<LinearState> follow_path(const FeatureMatrix& features, const LabeledRows& rows,
                                     const LogisticRegressionOptions& options, const std::vector<double>& Cs,
                                     const LinearState* start, Effort effort, Run& run);

}  // namespace parlearn::detail::logistic
