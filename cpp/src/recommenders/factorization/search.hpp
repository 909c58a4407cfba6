#pragma once
// Settles what the caller left open: the penalties, and the number of passes.
#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/trainer.hpp"
#include "recommenders/factorization/validation.hpp"

namespace parlearn::detail {

/// Is there anything to choose on validation data?
bool needs_validation(const MatrixFactorizationOptions& options);

/// Fills in the fit's open settings, training on `problem` and measuring on `validation`.
/// `n_ratings` is the size of the data that the settings are for, which `problem` may be a part of.
void choose_settings(Fit& fit, const Problem& problem, const Validation& validation, std::int64_t n_ratings);

/// The first step of a warm run, as a share of the learning rate. A short one is the end of a usual run, since
/// full steps would undo the earlier model.
double warm_heat(const Fit& fit);

/// Fills them in with no validation data, from the search's first guess.
void guess_settings(Fit& fit, const Problem& problem);

}  // namespace parlearn::detail
