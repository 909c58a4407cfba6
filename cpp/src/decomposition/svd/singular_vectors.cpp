// Runs the method that the Planner chooses, falls back on the direct one, and recovers the right singular vectors.
#include "decomposition/svd/singular_vectors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "decomposition/svd/planner.hpp"
#include "linalg/orthonormalize.hpp"
#include "linalg/signs.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail::svd {
namespace {

enum Method : std::uint8_t { kCovariance, kGram, kLanczos, kRandomized };
constexpr std::array kMethodNames{"covariance", "gram", "lanczos", "randomized"};

struct Solution {
  Pairs pairs;
  Method method = kLanczos;
  bool used_floats = false;
};

// The fewest values that hold more than this sum, or one more than there are.
std::int64_t count_beyond(const std::vector<double>& values, double sum) {
  sum *= 1 + 1e-13;  // a total that equals it but for rounding is not beyond it
  std::int64_t count = 0;
  for (const double value : values) {
    sum -= value;
    if (sum < 0) break;
    ++count;
  }
  return count + 1;
}

// A block finds at most its width in copies of one value. If it has, more may have been passed over for lesser values.
bool may_miss_copies(const std::vector<double>& values, const KrylovPlan& plan) {
  const double margin = 1 + std::clamp(100 * plan.tol, 1e-6, 1e-4);
  const double least = std::max(margin * values.back(), kZeroTolerance * values[0]);
  for (std::int64_t last = plan.block - 1; last < plan.k && values[last] > least; ++last) {
    if (values[last - plan.block + 1] <= margin * values[last]) return true;
  }
  return false;
}

class SvdDriver {
 public:
  SvdDriver(NormalMatrix& matrix, const DataShape& shape, const SvdRequest& request, std::vector<Progress>& history,
            Run& run)
      : matrix_(matrix),
        request_(request),
        planner_(shape, request),
        history_(history),
        run_(run),
        max_rank_(std::min(shape.size, shape.length)) {}

  Solution solve() {
    if (request_.trace == 0 || (!request_.share && !request_.rule && request_.k == 0)) return trivial();
    if (request_.rule) return direct();
    std::optional<Solution> found = request_.share ? grow_to_share() : iterate(request_.k, true);
    return found ? std::move(*found) : direct();
  }

 private:
  [[nodiscard]] Solution trivial() const {
    const std::int64_t k = request_.share || request_.rule ? 1 : request_.k;
    Solution solution{{std::vector<double>(k), DenseMatrix<double>(matrix_.size(), k)}, kCovariance};
    for (std::int64_t at = 0; at < k; ++at) solution.pairs.vectors(at, at) = 1;
    return solution;
  }

  Solution direct() {
    const CountRule count_of = [&](const std::vector<double>& values) {
      if (request_.rule) return request_.rule(values);
      return request_.share ? std::min(max_rank_, count_beyond(values, *request_.share * request_.trace)) : request_.k;
    };
    const GramPrecision precision = planner_.direct_precision();
    return {solve_directly(matrix_, count_of, static_cast<bool>(request_.rule), precision, run_), kCovariance,
            precision == GramPrecision::kFloat};
  }

  std::optional<Solution> iterate(std::int64_t k, bool allows_approximation) {
    const auto follow = [&](const KrylovPlan& plan, Method method) {
      return Solution{solve_by_lanczos(matrix_, plan, history_, run_), method, plan.precision == GramPrecision::kFloat};
    };
    if (const std::optional<KrylovPlan> plan = allows_approximation ? planner_.randomized(k) : std::nullopt) {
      Solution solution = follow(*plan, kRandomized);
      solution.pairs.converged = true;
      return solution;
    }
    for (const std::int64_t min_block : {std::int64_t{0}, k}) {
      const std::optional<KrylovPlan> plan = planner_.lanczos(k, min_block);
      if (!plan) break;
      Solution solution = follow(*plan, kLanczos);
      if (solution.pairs.is_approximate) solution.method = kRandomized;
      if (!solution.pairs.converged && planner_.direct_fits(k)) break;
      if (!may_miss_copies(solution.pairs.values, *plan)) return solution;
    }
    return std::nullopt;
  }

  // No later value exceeds the last one found, which bounds how many more are needed.
  std::optional<Solution> grow_to_share() {
    const double wanted = *request_.share * request_.trace;
    for (std::int64_t k = 16; k <= max_rank_;) {
      std::optional<Solution> solution = iterate(k, false);
      if (!solution) break;
      Pairs& pairs = solution->pairs;
      if (const std::int64_t count = count_beyond(pairs.values, wanted); count <= k) {
        DenseMatrix<double> kept(matrix_.size(), count);
        copy_matrix<double, double>(pairs.vectors, kept);
        pairs.vectors = std::move(kept);
        return solution;
      }
      const double missing = wanted - std::accumulate(pairs.values.begin(), pairs.values.end(), 0.0);
      const double more = 1.5 * missing / std::max(pairs.values.back(), 1e-12 * wanted);
      k += std::max(k, static_cast<std::int64_t>(std::min(more, static_cast<double>(max_rank_))));
    }
    return std::nullopt;
  }

  NormalMatrix& matrix_;
  const SvdRequest& request_;
  Planner planner_;
  std::vector<Progress>& history_;
  Run& run_;
  std::int64_t max_rank_;
};

void scale_columns(MatrixView<double> vectors, const std::vector<double>& scales, Run& run) {
  for_strips(vectors.rows(), vectors.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::transform(scales.begin(), scales.end(), vectors.row(row), vectors.row(row), std::multiplies<>());
    }
  });
}

// v = X'u / sigma. Rounding in u grows in v by the ratio of the values, mostly along the earlier vectors.
DenseMatrix<double> right_vectors(NormalMatrix& matrix, const Solution& solution, const std::vector<double>& squares,
                                  std::uint64_t seed, Run& run) {
  std::vector<double> scales = squares;
  for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 0;
  scale_columns(solution.pairs.vectors, scales, run);
  DenseMatrix<double> axes = matrix.multiply_by_data_transposed(solution.pairs.vectors);
  const double least = (solution.used_floats ? 0.1 : 1e-4) * squares[0];
  const auto first_inaccurate =
      std::find_if(squares.begin(), squares.end(), [&](double square) { return square <= least; });
  orthonormalize_from(axes, first_inaccurate - squares.begin(), seed, run);
  return axes;
}

void broadcast_result(SingularVectors& result, Method& method, std::int64_t cols, Ranks& ranks) {
  struct Summary {
    std::int64_t k, n_records;
    double rest;
    Method method;
    bool converged;
  };
  if (ranks.is_single()) return;
  const Summary summary = ranks.allgather(Summary{result.axes.cols(), static_cast<std::int64_t>(result.history.size()),
                                                  result.rest, method, result.converged})[0];
  if (ranks.rank() > 0) result.axes = DenseMatrix<double>(cols, summary.k);
  result.squares.resize(summary.k);
  result.history.resize(summary.n_records);
  result.rest = summary.rest;
  result.converged = summary.converged;
  method = summary.method;
  ranks.broadcast(result.axes.data(), cols * result.axes.stride());
  ranks.broadcast(result.squares.data(), summary.k);
  for (Progress& record : result.history) {
    const auto own = ranks.allgather(std::array<double, 4>{static_cast<double>(record.iteration),
                                                           static_cast<double>(record.max_iterations), record.seconds,
                                                           record.loss})[0];
    record = {"fit", static_cast<int>(own[0]), static_cast<int>(own[1]), own[2], own[3], {}};
  }
}

}  // namespace

SingularVectors find_singular_vectors(const DataMatrix& matrix, const SvdRequest& request, Run& run) {
  Ranks& ranks = run.ranks();
  const bool of_rows = ranks.is_single() && matrix.rows() < matrix.cols();
  const DataShape shape{of_rows ? matrix.rows() : matrix.cols(), of_rows ? matrix.cols() : request.all_rows,
                        static_cast<double>(ranks.sum(matrix.stored())), matrix.is_sparse(),
                        !ranks.any(matrix.stored() > 0 && !matrix.holds_floats())};
  require_memory(static_cast<double>(matrix.cols()) * static_cast<double>(request.k) * sizeof(double),
                 "a model with n_components=" + std::to_string(request.k));
  NormalMatrix normal(matrix, of_rows, run);
  SingularVectors result;
  Method method = kCovariance;
  normal.run_on_root([&] {
    Solution solution = SvdDriver(normal, shape, request, result.history, run).solve();
    std::vector<double>& values = solution.pairs.values;
    const std::int64_t k = solution.pairs.vectors.cols();
    // Centring takes away one dimension.
    const std::int64_t rank = request.all_rows - (matrix.center() != nullptr ? 1 : 0);
    for (std::int64_t at = 0; at < static_cast<std::int64_t>(values.size()); ++at) {
      if (at >= rank || values[at] <= kZeroTolerance * values[0]) values[at] = 0;
    }
    result.squares.assign(values.begin(), values.begin() + k);
    result.rest = static_cast<std::int64_t>(values.size()) == shape.size
                      ? std::accumulate(values.begin() + k, values.end(), 0.0)
                      : std::max(0.0, request.trace - std::accumulate(values.begin(), values.begin() + k, 0.0));
    result.converged = solution.pairs.converged;
    method = solution.method == kCovariance && of_rows ? kGram : solution.method;
    if (of_rows) {
      result.axes = k > 0 ? right_vectors(normal, solution, result.squares, request.seed, run)
                          : DenseMatrix<double>(matrix.cols(), 0);
    } else {
      result.axes = std::move(solution.pairs.vectors);
    }
    make_largest_entries_positive(result.axes, 1e-10, run);
  });
  broadcast_result(result, method, matrix.cols(), ranks);
  result.solver = kMethodNames[method];
  return result;
}

}  // namespace parlearn::detail::svd
