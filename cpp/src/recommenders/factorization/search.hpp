#pragma once
// Chooses the settings that the caller left unset: the penalties, and the number of passes.
#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/trainer.hpp"
#include "recommenders/factorization/validation.hpp"

namespace parlearn::detail {

/// Is there anything to choose on validation data?
bool needs_validation(const MatrixFactorizationOptions& options);

/// Fills in the fit's unset settings, training on `problem` and measuring on `validation`.
/// `n_ratings` is the size of the data that the settings are for, which `problem` may be a part of.
void choose_settings(Fit& fit, const Problem& problem, const Validation& validation, std::int64_t n_ratings);

/// The initial learning rate of a warm-started run, as a fraction of the usual one. A short run takes only the end of
/// the usual schedule, since full steps would undo the earlier model.
double warm_start_rate_scale(const Fit& fit);

/// Fills them in with no validation data, from the search's first guess.
void guess_settings(Fit& fit, const Problem& problem);

}  // namespace parlearn::detail
