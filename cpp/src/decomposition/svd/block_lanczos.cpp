// Thick-restart Lanczos (Wu and Simon, 2000) on narrow blocks, with full reorthogonalisation. A product with 8 vectors
// costs little more than with one. Unlike linalg/eigensolver.hpp, whose block is wider than k, it needs only a few
// products for each pair, which suits a matrix as costly to apply as this.
//
// A Q = Q T + W E', where W is the next block before it is normalised. So a Ritz vector Q y has the residual W E'y.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/pass_log.hpp"
#include "decomposition/svd/panel_basis.hpp"
#include "decomposition/svd/solvers.hpp"
#include "linalg/orthonormalize.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail::svd {
namespace {

constexpr double kMinResidual = 2e-15;  // as a share of the largest value

// One run resolves values down to this share of its largest. The rest wait for a run without those.
double range_of(GramPrecision precision) { return precision == GramPrecision::kFloat ? 1e-4 : 1e-6; }

class BlockLanczos {
 public:
  BlockLanczos(NormalMatrix& matrix, const KrylovPlan& plan, std::vector<Progress>& history, Run& run)
      : matrix_(matrix),
        plan_(plan),
        history_(history),
        run_(run),
        precision_(plan.precision),
        basis_(matrix.size(), plan.capacity + padded_cols<double>(plan.k), run),
        block_(matrix.size(), plan.block),
        image_(matrix.size(), plan.block) {}

  Pairs solve() {
    Pairs pairs{{}, DenseMatrix<double>(matrix_.size(), plan_.k)};
    for (std::int64_t found = 0; found < plan_.k;) {
      const Ritz ritz = converge(plan_.k - found);
      if (precision_ == GramPrecision::kFloat && ritz.n_resolved < plan_.k) {
        precision_ = GramPrecision::kDouble;
        continue;
      }
      basis_.combine(n_locked_, columns_of<double>(ritz.weights, 0, ritz.n_resolved),
                     columns_of<double>(pairs.vectors, found, ritz.n_resolved));
      for (std::int64_t at = 0; at < ritz.n_resolved; ++at) {
        const double value = ritz.values[at] * plan_.trace;
        pairs.values.push_back(found + at > 0 ? std::min(value, pairs.values.back()) : value);
      }
      pairs.is_approximate = ritz.accepts_approximation && ritz.worst > 1;
      pairs.converged = pairs.converged && (ritz.worst <= 1 || ritz.accepts_approximation);
      found += ritz.n_resolved;
      if (found == plan_.k) break;
      basis_.put(0, columns_of<double>(pairs.vectors, 0, found));
      n_locked_ = padded_cols<double>(found);
      zero_threshold_ = kZeroTolerance * pairs.values[0] / plan_.trace;
    }
    return pairs;
  }

 private:
  struct Ritz {
    std::vector<double> values;
    DenseMatrix<double> weights;
    std::int64_t n_resolved = 0;
    double worst = 0;                    // of those pairs' residuals, each over its goal
    bool accepts_approximation = false;  // an approximate answer was allowed, whatever the residuals
  };

  ProjectedBlock orthonormalize_block() {
    const Projector project = [&](MatrixView<double> block) { return basis_.project(0, n_locked_ + size_, block); };
    return orthonormalize(block_, project, plan_.seed, ++n_blocks_ * plan_.block, run_);
  }

  // Moves the block into the basis, and makes the next. In exact arithmetic only the columns from `coupled` on overlap
  // its image. With those taken out first, one pass over all the rest is enough.
  void step(std::int64_t coupled) {
    const std::int64_t first = std::exchange(size_, size_ + plan_.block);
    basis_.put(n_locked_ + first, block_);
    matrix_.multiply(block_, image_, precision_);
    for_strips(matrix_.size(), plan_.block, run_, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::transform(image_.row(begin), image_.row(end), block_.row(begin),
                     [scale = 1 / plan_.trace](double entry) { return scale * entry; });
    });
    const DenseMatrix<double> near = basis_.project(n_locked_ + coupled, n_locked_ + size_, block_);
    ProjectedBlock projected = orthonormalize_block();
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = 0; col < plan_.block; ++col) {
        const double entry =
            projected.coefficients(n_locked_ + row, col) + (row >= coupled ? near(row - coupled, col) : 0);
        projection_(row, first + col) = projection_(first + col, row) = entry;
      }
    }
    next_gram_ = std::move(projected.gram);
  }

  [[nodiscard]] double residual_of(MatrixView<double> weights, std::int64_t pair) const {
    const MatrixView<double> last = rows_of(weights, size_ - plan_.block, size_);
    double square = 0;
    for (std::int64_t row = 0; row < plan_.block; ++row) {
      for (std::int64_t col = 0; col < plan_.block; ++col) {
        square += last(row, pair) * next_gram_(row, col) * last(col, pair);
      }
    }
    return std::sqrt(std::max(0.0, square));
  }

  Ritz rayleigh_ritz(std::int64_t k, std::int64_t n_vectors) {
    const SymmetricEigensolver spectrum({projection_.data(), size_, size_, projection_.stride()}, run_);
    Ritz ritz{spectrum.values(), spectrum.leading_vectors(n_vectors, run_), k};
    const double top = ritz.values[0];
    double max_relative_residual = 0;
    if (top > zero_threshold_) {
      const double least = std::min(top, std::max(range_of(precision_) * top, zero_threshold_));
      while (ritz.values[ritz.n_resolved - 1] < least) --ritz.n_resolved;
      // Vectors that are to be projected out must be exact.
      const double tol = ritz.n_resolved < k && precision_ == GramPrecision::kDouble ? 0 : plan_.tol;
      for (std::int64_t pair = 0; pair < ritz.n_resolved; ++pair) {
        const double residual = residual_of(ritz.weights, pair);
        ritz.worst = std::max(ritz.worst, residual / std::max(tol * ritz.values[pair], kMinResidual * top));
        max_relative_residual = std::max(max_relative_residual, residual / ritz.values[pair]);
      }
    }
    log_pass({"fit", static_cast<int>(n_steps_), static_cast<int>(plan_.max_steps), 0, max_relative_residual, {}},
             history_, run_);
    return ritz;
  }

  Ritz converge(std::int64_t k) {
    size_ = 0;
    projection_ = DenseMatrix<double>(plan_.capacity, plan_.capacity);
    fill_randomly(block_, plan_.seed, ++n_blocks_, run_);
    orthonormalize_block();
    const std::int64_t enough = n_steps_ + plan_.approximate_after.value_or(plan_.max_steps + 1);
    for (std::int64_t coupled = 0, unchecked_steps = 0;;) {
      step(coupled);
      ++n_steps_;
      coupled = size_ - plan_.block;
      const bool is_full = size_ + plan_.block > plan_.capacity;
      const bool is_out_of_steps = n_steps_ >= plan_.max_steps;
      // A Rayleigh-Ritz step costs about 20 size^3 / rows of a step's reorthogonalisation.
      const bool is_due =
          ++unchecked_steps * plan_.block * matrix_.size() > 10 * size_ * (size_ + 200) || n_steps_ == enough;
      if (size_ < std::max(k, 2 * plan_.block) || !(is_full || is_out_of_steps || is_due)) continue;
      unchecked_steps = 0;
      const std::int64_t kept = std::min(padded_cols<double>(k + ((size_ - k) * 2 / 5)), size_ - plan_.block);
      Ritz ritz = rayleigh_ritz(k, is_full ? std::max(k, kept) : k);
      ritz.accepts_approximation = plan_.approximate_after && n_steps_ >= enough && ritz.n_resolved == k;
      if (ritz.worst <= 1 || ritz.accepts_approximation || is_out_of_steps) return ritz;
      if (!is_full) continue;
      basis_.rotate(n_locked_, columns_of<double>(ritz.weights, 0, kept));
      projection_ = DenseMatrix<double>(plan_.capacity, plan_.capacity);
      for (std::int64_t at = 0; at < kept; ++at) projection_(at, at) = ritz.values[at];
      size_ = kept;
      coupled = 0;
    }
  }

  NormalMatrix& matrix_;
  const KrylovPlan& plan_;
  std::vector<Progress>& history_;
  Run& run_;
  GramPrecision precision_;
  PanelBasis basis_;  // the locked vectors, and then Q
  DenseMatrix<double> block_;
  DenseMatrix<double> image_;
  DenseMatrix<double> projection_;  // T, for the matrix over its trace
  DenseMatrix<double> next_gram_;   // W'W
  std::int64_t n_locked_ = 0;
  std::int64_t size_ = 0;
  std::int64_t n_steps_ = 0;
  std::uint64_t n_blocks_ = 0;
  double zero_threshold_ = 0;
};

}  // namespace

Pairs solve_by_lanczos(NormalMatrix& matrix, const KrylovPlan& plan, std::vector<Progress>& history, Run& run) {
  return BlockLanczos(matrix, plan, history, run).solve();
}

}  // namespace parlearn::detail::svd
