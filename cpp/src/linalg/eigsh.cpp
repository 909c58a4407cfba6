// Checks a caller's matrix and options.
#include "parlearn/eigsh.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "core/feature_rows.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/symmetry.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::array<Choice<Wanted>, 5> kWanted{{{"LM", Wanted::kLargestMagnitude},
                                                 {"SM", Wanted::kSmallestMagnitude},
                                                 {"LA", Wanted::kLargest},
                                                 {"SA", Wanted::kSmallest},
                                                 {"BE", Wanted::kBothEnds}}};

bool holds_floats(const FeatureMatrix& matrix) {
  const auto* sparse = std::get_if<SparseView>(&matrix.view());
  return sparse != nullptr ? sparse->values.holds_floats()
                           : std::holds_alternative<MatrixView<const float>>(matrix.view());
}

}  // namespace

EigenRequest request_from(const EigshOptions& options, std::int64_t size) {
  if (options.k < 1 || options.k > size) {
    throw std::invalid_argument("k must be from 1 to A's size, " + std::to_string(size) + "; got " +
                                std::to_string(options.k));
  }
  check_nonnegative("tol", options.tol);
  check_at_least_one("maxiter", options.maxiter);
  if (options.ncv && *options.ncv <= options.k && options.k < size) {
    throw std::invalid_argument("ncv must be above k, " + std::to_string(options.k) + "; got " +
                                std::to_string(*options.ncv));
  }
  if (!options.v0.empty() && options.v0.size() != size) {
    throw std::invalid_argument("v0 has " + std::to_string(options.v0.size()) + " entries, but A has " +
                                std::to_string(size) + " rows");
  }
  const double* bad = std::find_if(options.v0.begin(), options.v0.end(), [](double x) { return !std::isfinite(x); });
  if (bad != options.v0.end()) {
    throw std::invalid_argument("v0 is not finite at position " + std::to_string(bad - options.v0.begin()));
  }
  EigenRequest request;
  request.k = options.k;
  request.wanted = choose("which", kWanted, options.which);
  request.tol = options.tol;
  request.start = options.v0;
  if (options.ncv) request.basis_size = std::min(*options.ncv, size);
  request.max_iter = options.maxiter;
  request.seed = options.seed;
  return request;
}

}  // namespace detail

Eigenpairs eigsh(const FeatureMatrix& matrix, const EigshOptions& options, const RunContext& context) {
  detail::Run run(context);
  if (matrix.rows() != matrix.cols()) {
    throw std::invalid_argument("A must be square, but has " + std::to_string(matrix.rows()) + " rows and " +
                                std::to_string(matrix.cols()) + " columns");
  }
  detail::check_features(matrix, "A", run);
  detail::EigenRequest request = detail::request_from(options, matrix.rows());
  const bool holds_floats = detail::holds_floats(matrix);
  request.allows_float = options.tol == 0 && holds_floats;
  if (request.allows_float) request.tol = std::numeric_limits<float>::epsilon();
  // No vector's residual is sure to get below the difference between the triangles.
  request.tol = std::max(request.tol, detail::check_symmetric(matrix, holds_floats, run));
  return detail::find_eigenpairs(matrix, request, run);
}

}  // namespace parlearn
