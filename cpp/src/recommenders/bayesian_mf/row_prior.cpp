#include "recommenders/bayesian_mf/row_prior.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/gibbs_api.hpp"
#include "recommenders/bayesian_mf/draws.hpp"

namespace parlearn::detail {
namespace {

using kernels::kBlockWidth;

// For ratings of unit variance. These were chosen on MovieLens, LIBMF's demo and Bitcoin OTC. The customary rate of 0.5
// keeps unneeded factors from shrinking, and overfits small data.
constexpr double kPrecisionShape = 1;
constexpr double kPrecisionRate = 0.015;
constexpr float kStartingPrecision = 80;
constexpr float kStartingBiasPrecision = 5;

using BlockTotals = std::array<double, kBlockWidth>;

}  // namespace

double draw_precision(double count, double squares, Random& random) {
  return draw_gamma(kPrecisionShape + (count / 2), kPrecisionRate + (squares / 2), random);
}

RowPrior::RowPrior(const Csr& by_row, const Csr& by_partner, std::int64_t n_factors, bool implicit)
    : by_row_(by_row),
      by_partner_(by_partner),
      n_factors_(n_factors),
      implicit_(implicit),
      scales_(by_row.rows),
      square_sums_(implicit ? by_partner.rows : 0),
      partner_cuts_(balanced_row_cuts(by_partner, 1 << 16, kBlockWidth)),
      intercepts_(padded(n_factors + 1)),
      residual_precisions_(padded(n_factors + 1)),
      coefficient_precisions_(padded(n_factors + 1)) {
  for (std::int32_t row = 0; row < by_row.rows; ++row) {
    if (by_row.row_size(row) == 0) continue;
    scales_[row] = 1 / std::sqrt(static_cast<float>(by_row.row_size(row)));
    ++n_rows_;
  }
  for (std::int32_t partner = 0; partner < square_sums_.size(); ++partner) {
    double total = 0;
    for (const std::int32_t row : row_indices(by_partner, partner)) total += scales_[row] * scales_[row];
    square_sums_[partner] = static_cast<float>(total);
    n_partners_ += total > 0 ? 1 : 0;
  }
  for (std::int64_t first = 0; first <= n_factors; first += kBlockWidth) {
    blocks_.push_back({Matrix(by_row.rows, kBlockWidth), Matrix(square_sums_.size(), kBlockWidth)});
  }
  std::fill(residual_precisions_.begin(), residual_precisions_.end(), kStartingPrecision);
  std::fill(coefficient_precisions_.begin(), coefficient_precisions_.end(), kStartingPrecision);
  residual_precisions_[n_factors] = kStartingBiasPrecision;
}

std::int64_t RowPrior::width_of(std::int64_t block) const {
  return std::min(kBlockWidth, n_factors_ + 1 - (block * kBlockWidth));
}

// Starting from zero instead, the first precisions would be drawn far too high, and recover only slowly.
void RowPrior::initialize(std::int64_t block, Side& rows, Random& random, Run& run, int thread) {
  auto& [means, coefficients] = blocks_[block];
  const std::int64_t first = block * kBlockWidth;
  const std::int64_t n_factors = std::min(kBlockWidth, n_factors_ - first);
  const auto draw_values = [&](float* values, std::int64_t count) {
    fill_normal({values, count}, random);
    for (std::int64_t at = 0; at < count; ++at) values[at] /= std::sqrt(kStartingPrecision);
  };
  StopPoll poll(run, thread);
  for (std::int32_t partner = 0; partner < coefficients.rows() && !poll.after(kBlockWidth); ++partner) {
    if (by_partner_.row_size(partner) > 0) draw_values(coefficients.row(partner), width_of(block));
  }
  for (std::int32_t row = 0; row < by_row_.rows && !poll.after(kBlockWidth + by_row_.row_size(row)); ++row) {
    if (by_row_.row_size(row) == 0) continue;
    std::array<float, kBlockWidth> sums{};
    for (const std::int32_t partner : implicit_ ? row_indices(by_row_, row) : Span<const std::int32_t>()) {
      for (std::int64_t at = 0; at < kBlockWidth; ++at) sums[at] += coefficients.row(partner)[at];
    }
    for (std::int64_t at = 0; at < kBlockWidth; ++at) means.row(row)[at] = scales_[row] * sums[at];
    float* factors = rows.factors.row(row) + first;
    draw_values(factors, n_factors);
    for (std::int64_t at = 0; at < n_factors; ++at) factors[at] += means.row(row)[at];
  }
}

void RowPrior::draw(std::int64_t block, const Side& rows, float relaxation, Random& random, Run& run, int thread) {
  exchange_means_and_residuals(block, rows);
  if (implicit_) draw_coefficients(block, relaxation, random, run, thread);
  draw_hyperparameters(block, random);
  exchange_means_and_residuals(block, rows);
}

// Each is the row less the other. A row without ratings has 0 for all three.
void RowPrior::exchange_means_and_residuals(std::int64_t block, const Side& rows) {
  const std::int64_t first = block * kBlockWidth;
  const std::int64_t n_factors = std::min(kBlockWidth, n_factors_ - first);
  for (std::int32_t row = 0; row < by_row_.rows; ++row) {
    float* values = blocks_[block].means.row(row);
    const float* factors = rows.factors.row(row) + first;
    for (std::int64_t at = 0; at < n_factors; ++at) values[at] = factors[at] - values[at];
    if (n_factors < kBlockWidth) values[n_factors] = rows.biases[row] - values[n_factors];
  }
}

void RowPrior::draw_coefficients(std::int64_t block, float relaxation, Random& random, Run& run, int thread) {
  const std::int64_t first = block * kBlockWidth;
  const std::int64_t width = width_of(block);
  const kernels::ImplicitDraw draw{
      by_partner_.offsets.data(),   by_partner_.indices.data(),      scales_.data(), square_sums_.data(),
      &residual_precisions_[first], &coefficient_precisions_[first], relaxation,     blocks_[block].coefficients.row(0),
      blocks_[block].means.row(0)};
  std::vector<float> noise;  // 0 beyond the block's width, so that the padding stays 0
  for (std::size_t cut = 0; cut + 1 < partner_cuts_.size() && !run.stopping(thread); ++cut) {
    const std::int64_t count = partner_cuts_[cut + 1] - partner_cuts_[cut];
    noise.resize(count * kBlockWidth);
    for (std::int64_t at = 0; at < count; ++at) fill_normal({&noise[at * kBlockWidth], width}, random);
    kernels::active().gibbs->draw_implicit(draw, partner_cuts_[cut], partner_cuts_[cut + 1], noise.data());
  }
}

void RowPrior::draw_hyperparameters(std::int64_t block, Random& random) {
  auto& [residuals, coefficients] = blocks_[block];
  const auto add_up = [](const Matrix& values, BlockTotals& sums, BlockTotals& squares) {
    for (std::int64_t row = 0; row < values.rows(); ++row) {
      for (std::int64_t at = 0; at < kBlockWidth; ++at) {
        const double value = values.row(row)[at];
        sums[at] += value;
        squares[at] += value * value;
      }
    }
  };
  BlockTotals sums{};
  BlockTotals squares{};
  BlockTotals coefficient_sums{};
  BlockTotals coefficient_squares{};
  add_up(residuals, sums, squares);
  add_up(coefficients, coefficient_sums, coefficient_squares);

  std::array<float, kBlockWidth> moves{};
  for (std::int64_t at = 0; at < width_of(block); ++at) {
    const std::int64_t coordinate = (block * kBlockWidth) + at;
    // The intercept's prior counts as one more row, at 0. Its precision is drawn with it integrated out.
    const double intercept = intercepts_[coordinate];
    const double to_mean = (sums[at] - intercept) / (n_rows_ + 1);
    const double scatter = squares[at] + (intercept * intercept) - ((n_rows_ + 1) * to_mean * to_mean);
    const double precision = draw_precision(n_rows_, scatter, random);
    moves[at] = static_cast<float>(to_mean + (random.normal() / std::sqrt((n_rows_ + 1) * precision)));
    intercepts_[coordinate] += moves[at];
    residual_precisions_[coordinate] = static_cast<float>(precision);
    if (!implicit_) continue;
    coefficient_precisions_[coordinate] =
        static_cast<float>(draw_precision(n_partners_, coefficient_squares[at], random));
  }
  for (std::int32_t row = 0; row < by_row_.rows; ++row) {
    if (scales_[row] == 0) continue;
    for (std::int64_t at = 0; at < kBlockWidth; ++at) residuals.row(row)[at] -= moves[at];
  }
}

void RowPrior::copy_means(std::int64_t row, float* means) const {
  for (const Block& block : blocks_) means = std::copy_n(block.means.row(row), kBlockWidth, means);
}

void RowPrior::copy_coefficients(std::int64_t partner, float* coefficients) const {
  for (const Block& block : blocks_) {
    coefficients = std::copy_n(block.coefficients.row(partner), kBlockWidth, coefficients);
  }
}

double RowPrior::predictive_variance(std::int64_t coordinate) const {
  const float precision = residual_precisions_[coordinate];
  double of_coefficients = 0;
  for (const float square_sum : square_sums_) {
    of_coefficients += square_sum / (coefficient_precisions_[coordinate] + (precision * square_sum));
  }
  return (1 / precision) + (of_coefficients / n_rows_);
}

}  // namespace parlearn::detail
