#include "linear/logistic/class_blocks.hpp"

#include <cmath>
#include <utility>

namespace parlearn::detail::logistic {
namespace {

constexpr double kSmallBytes = 1 << 25;
constexpr double kLeastRowsPerFeature = 8;
constexpr double kProductsPerSample = 3;
constexpr std::int64_t kLeastFloatFeatures = 128;

}  // namespace

ClassBlocks::ClassBlocks(const Design& design, const Loss& loss, RowSampler& sampler, double l2)
    : design_(design), loss_(loss), sampler_(sampler), l2_(l2) {}

double ClassBlocks::row_cost() const {
  const double length = design_.total_stored / design_.total_rows;
  return 30 + (design_.matrix.is_sparse() ? length * (length + 6) : length * ((length / 40) + 2));
}

double ClassBlocks::sample_size() const {
  const double cheap =
      kProductsPerSample * design_.product_cost(loss_.width()) / (row_cost() * static_cast<double>(loss_.width()));
  const double needed = 1000 + (kLeastRowsPerFeature * static_cast<double>(design_.n_features()));
  return std::min(design_.total_rows, std::max(cheap, needed));
}

bool ClassBlocks::fit_in_memory(const Design& design, std::int64_t width) {
  const auto size = static_cast<double>(design.n_features() + 1);
  const double bytes = static_cast<double>(width + 2) * size * size * sizeof(double);
  return bytes <= std::max(kSmallBytes, design.total_stored * sizeof(float));
}

std::optional<double> ClassBlocks::cost() const {
  if (!fit_in_memory(design_, loss_.width())) return std::nullopt;
  const auto size = static_cast<double>(design_.n_features() + 1);
  const auto outputs = static_cast<double>(loss_.width());
  return outputs * ((sample_size() * row_cost()) + (10 * design_.total_rows) + (size * size * (20 + (size / 40))));
}

DenseMatrix<double> ClassBlocks::block_of(std::int64_t output, GramPrecision precision, Run& run) const {
  const std::int64_t count = design_.n_features();
  DenseMatrix<double> block(count + 1, count + 1);
  const Vector curvatures = loss_.curvatures(output, run);
  RowSample drawn = sampler_.draw(curvatures, sample_size() < design_.total_rows ? sample_size() : HUGE_VAL, run);
  if (!drawn.rows.empty()) {
    Vector& weights = drawn.factors;
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] *= curvatures[drawn.rows[at]];
    const DataMatrix sample = design_.matrix.subset(std::move(drawn.rows));
    const DenseMatrix<double> gram = sample.gram(weights, precision, run);
    Vector sums(count);
    sample.multiply_transposed(weights.data(), sums.data(), run);
    const auto copy_row = [&](std::int64_t col) {
      std::copy_n(gram.row(col), count, block.row(col));
      block(col, count) = design_.constant * sums[col];
    };
    visit_all(count, run, copy_row, count);
    block(count, count) = design_.squares.back() * std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  run.ranks().sum(block.data(), block.rows() * block.stride());
  return block;
}

bool ClassBlocks::factor(const Face& face, Run& run) {
  const std::int64_t size = design_.n_features() + 1;
  const std::int64_t width = loss_.width();
  const bool in_floats = design_.suits_floats && size > kLeastFloatFeatures && !design_.matrix.is_sparse();
  const double rounding = in_floats ? 1e-5 : 1e-10;
  factors_.clear();
  for (std::int64_t output = 0; output < width; ++output) {
    const DenseMatrix<double> block = block_of(output, in_floats ? GramPrecision::kFloat : GramPrecision::kDouble, run);
    const auto is_free = [&](std::int64_t col) { return face.empty() || face[(col * width) + output] != 0; };
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t col = row + 1; !face.empty() && col < size; ++col) {
        if (!is_free(row) || !is_free(col)) block(row, col) = 0;
      }
      double& pivot = block(row, row);
      pivot += (rounding * pivot) + (1e-14 * design_.squares[row]) + (row < count_penalized(design_, 1) ? l2_ : 0);
      if (!(pivot > 0)) pivot = 1;
    }
    std::optional<Cholesky> found = Cholesky::of(as_input<double>(block), 0, 0, run);
    if (run.ranks().any(!found) || !found) {
      factors_.clear();
      return false;
    }
    factors_.push_back(std::move(*found));
  }
  return true;
}

void ClassBlocks::solve(const Vector& in, Vector& out, Run& run) const {
  const std::int64_t size = design_.n_features() + 1;
  const std::int64_t width = loss_.width();
  Vector columns(size * width);
  const auto solve_output = [&](std::int64_t output) {
    double* own = columns.data() + (output * size);
    for (std::int64_t col = 0; col < size; ++col) own[col] = in[(col * width) + output];
    factors_[output].solve(own);
  };
  visit_all(width, run, solve_output, size * size);
  for (std::int64_t col = 0; col < size; ++col) {
    for (std::int64_t output = 0; output < width; ++output)
      out[(col * width) + output] = columns[(output * size) + col];
  }
}

}  // namespace parlearn::detail::logistic
