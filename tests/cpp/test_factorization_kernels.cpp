// Each kernel, on each instruction set, against plain double arithmetic.
#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "core/dense.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/cholesky.hpp"
#include "support/random.hpp"

namespace parlearn::kernels {
namespace {

using detail::Buffer;
using detail::Entry;
using detail::Matrix;
using detail::Random;
using Vector = std::vector<double>;

// Strides 16, 48, 112, 128 and 144; the last has no compile-time width.
constexpr std::array<int, 5> kFactorCounts{13, 48, 97, 128, 131};
constexpr std::array<int, 6> kEntryCounts{0, 1, 3, 9, 37, 531};

// Calls body(kernels, n_factors, random) for each instruction set and width.
template <class Body>
void for_each_case(const Body& body) {
  for (const Table* table : available()) {
    for (const int n_factors : kFactorCounts) {
      Random random(n_factors, detail::Stream::kSynthetic);
      body(table->factorization, n_factors, random);
    }
  }
}

std::vector<float> normals(std::int64_t size, double deviation, Random& random) {
  std::vector<float> values(size);
  for (float& value : values) value = static_cast<float>(deviation * random.normal());
  return values;
}

Matrix random_rows(int rows, int n_factors, Random& random, double length = 1) {
  Matrix matrix(rows, n_factors);
  for (int row = 0; row < rows; ++row) {
    std::copy_n(normals(n_factors, length / std::sqrt(n_factors), random).begin(), n_factors, matrix.row(row));
  }
  return matrix;
}

template <class Left, class Right>
double product(const Left* left, const Right* right, std::int64_t size) {
  double total = 0;
  for (std::int64_t at = 0; at < size; ++at) total += static_cast<double>(left[at]) * right[at];
  return total;
}

TEST(dot_kernel_matches_the_reference) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    const Matrix rows = random_rows(2, n_factors, random);
    CHECK_NEAR(kernels.dot(rows.row(0), rows.row(1), rows.stride()), product(rows.row(0), rows.row(1), n_factors),
               1e-6);
  });
}

struct SgdSide {
  SgdSide(int count, int n_factors, double length, Random& random)
      : factors(random_rows(count, n_factors, random, length)), rows(count) {
    for (int index = 0; index < count; ++index) {
      const auto uniform = [&] { return static_cast<float>(random.uniform()); };
      SgdRow& row = rows[index];
      for (float& squares : row.squares) squares = 1 + uniform();
      for (float& weight_decay : row.weight_decay) weight_decay = uniform();
      row.bias = uniform() - 0.5F;
      row.norm = static_cast<float>(product(factors.row(index), factors.row(index), n_factors));
    }
  }

  Matrix factors;
  Buffer<SgdRow> rows;
};

SgdBlock block_of(const std::vector<Entry>& entries, SgdSide& users, SgdSide& items, float factor_rate, float bias_rate,
                  bool nonnegative) {
  return {entries.data(),
          static_cast<std::int64_t>(entries.size()),
          users.factors.row(0),
          items.factors.row(0),
          users.rows.data(),
          items.rows.data(),
          users.factors.stride(),
          factor_rate,
          bias_rate,
          nonnegative};
}

// One row of SGD's state, in double.
struct PlainRow {
  PlainRow(const SgdSide& side, int index)
      : factors(side.factors.row(index), side.factors.row(index) + side.factors.stride()),
        squares{side.rows[index].squares[0], side.rows[index].squares[1]},
        weight_decay{side.rows[index].weight_decay[0], side.rows[index].weight_decay[1]},
        bias(side.rows[index].bias),
        norm(side.rows[index].norm) {}

  [[nodiscard]] double length() const { return product(factors.data(), factors.data(), factors.size()); }

  void step(const PlainRow& partner, double error, const SgdBlock& block) {
    const double guard = kStepLimitScale * (norm + partner.norm);
    const double factor_step = block.factor_rate / std::max(std::sqrt(squares[0]), guard);
    const double bias_step = block.bias_rate / std::max(std::sqrt(squares[1]), guard);
    const double divisor = 1 + (factor_step * weight_decay[0]);
    const double residual_dot = factor_step * error;
    // The norm does not see the clipping of nonnegative factors, and so becomes an upper bound.
    const double fit = product(factors.data(), partner.factors.data(), factors.size());
    norm = (norm + (2 * residual_dot * fit) + (residual_dot * residual_dot * partner.norm)) / (divisor * divisor);
    for (std::size_t at = 0; at < factors.size(); ++at) {
      factors[at] = (factors[at] + (residual_dot * partner.factors[at])) / divisor;
      if (block.nonnegative) factors[at] = std::max(0.0, factors[at]);
    }
    bias = (bias + (bias_step * error)) / (1 + (bias_step * weight_decay[1]));
    squares[0] += kFactorAccumulationRate * error * error;
    squares[1] += kBiasAccumulationRate * error * error;
  }

  Vector factors;
  std::array<double, 2> squares;
  std::array<double, 2> weight_decay;
  double bias;
  double norm;
};

double error_of(const PlainRow& user, const PlainRow& item, double value) {
  return value - user.bias - item.bias - product(user.factors.data(), item.factors.data(), user.factors.size());
}

std::vector<PlainRow> plain_rows(const SgdSide& side) {
  std::vector<PlainRow> rows;
  rows.reserve(side.rows.size());
  for (int index = 0; index < side.rows.size(); ++index) rows.emplace_back(side, index);
  return rows;
}

void check_side(const SgdSide& side, const std::vector<PlainRow>& expected, bool nonnegative) {
  for (int index = 0; index < side.rows.size(); ++index) {
    const PlainRow actual(side, index);
    const PlainRow& wanted = expected[index];
    for (int at = 0; at < side.factors.stride(); ++at) {
      CHECK_NEAR(actual.factors[at], wanted.factors[at], at < side.factors.cols() ? 2e-5 : 0);
    }
    CHECK_NEAR(actual.bias, wanted.bias, 2e-5);
    CHECK_NEAR(actual.squares[0], wanted.squares[0], 1e-4);
    CHECK_NEAR(actual.squares[1], wanted.squares[1], 1e-4);
    CHECK_NEAR(actual.norm, wanted.norm, 1e-4);
    CHECK(actual.norm > actual.length() - 1e-4);
    if (!nonnegative) CHECK_NEAR(actual.norm, actual.length(), 1e-4);
  }
}

TEST(sgd_block_matches_the_reference) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    for (const bool nonnegative : {false, true}) {
      for (const double length : {1.0, 3.0}) {  // the longer rows reach the step limit
        for (const int count : {0, 1, 2, 9, 37, 100}) {
          SgdSide users(7, n_factors, length, random);
          SgdSide items(11, n_factors, length, random);
          std::vector<Entry> entries(count);
          for (Entry& entry : entries) {
            entry = {static_cast<std::int32_t>(random.below(7)), static_cast<std::int32_t>(random.below(11)),
                     static_cast<float>(random.normal())};
          }
          const SgdBlock block = block_of(entries, users, items, 0.2F, 0.04F, nonnegative);
          std::vector<PlainRow> plain_users = plain_rows(users);
          std::vector<PlainRow> plain_items = plain_rows(items);
          double loss = 0;
          for (int step = 0; step < count; ++step) {
            const Entry entry = entries[(step / 2) + (step % 2 * ((count + 1) / 2))];
            const PlainRow old_user = plain_users[entry.row];
            const double error = error_of(old_user, plain_items[entry.col], entry.value);
            plain_users[entry.row].step(plain_items[entry.col], error, block);
            plain_items[entry.col].step(old_user, error, block);
            loss += error * error;
          }
          CHECK_NEAR(kernels.sgd_block(block), loss, 1e-5 * loss);
          check_side(users, plain_users, nonnegative);
          check_side(items, plain_items, nonnegative);
        }
      }
    }
  });
}

TEST(sgd_step_follows_the_gradient_of_the_entrys_objective) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    constexpr float kRate = 0.1F;
    constexpr float kValue = 2;
    std::array<SgdSide, 2> sides{SgdSide(1, n_factors, 0.7, random), SgdSide(1, n_factors, 0.7, random)};
    std::array<PlainRow, 2> old{PlainRow(sides[0], 0), PlainRow(sides[1], 0)};
    const auto objective = [&] {
      double twice = std::pow(error_of(old[0], old[1], kValue), 2);
      for (const PlainRow& row : old)
        twice += (row.weight_decay[0] * row.length()) + (row.weight_decay[1] * row.bias * row.bias);
      return twice / 2;
    };
    const auto slope = [&](double& parameter) {
      const double center = parameter;
      parameter = center + 1e-6;
      const double above = objective();
      parameter = center - 1e-6;
      const double below = objective();
      parameter = center;
      return (above - below) / 2e-6;
    };
    const std::vector<Entry> entries{{0, 0, kValue}};
    kernels.sgd_block(block_of(entries, sides[0], sides[1], kRate, kRate, false));
    for (int side = 0; side < 2; ++side) {
      PlainRow& before = old[side];
      const PlainRow after(sides[side], 0);
      // The implicit penalty shortens the step and leaves its direction alone.
      const auto step = [&](int kind) {
        return kRate / (std::sqrt(before.squares[kind]) + (kRate * before.weight_decay[kind]));
      };
      for (int at = 0; at < n_factors; ++at) {
        CHECK_NEAR((before.factors[at] - after.factors[at]) / step(0), slope(before.factors[at]), 1e-5);
      }
      CHECK_NEAR((before.bias - after.bias) / step(1), slope(before.bias), 1e-5);
    }
  });
}

// A random row and its least squares problem.
struct RowCase {
  static constexpr int kPartners = 600;
  static constexpr float kScale = 0.5F;

  RowCase(int n_factors, int count, Random& random)
      : factors(random_rows(kPartners, n_factors, random)),
        biases(normals(kPartners, 0.3, random)),
        partners(random.permutation(kPartners)),
        values(normals(count, 2, random)),
        row(random_rows(1, n_factors, random)) {
    partners.resize(count);
  }

  [[nodiscard]] int count() const { return static_cast<int>(values.size()); }
  [[nodiscard]] RowProblem problem() const {
    return {partners.data(), values.data(), count(), kScale, factors.row(0), biases.data(), factors.stride()};
  }
  [[nodiscard]] const float* partner(int entry) const { return factors.row(partners[entry]); }
  [[nodiscard]] double target(int entry) const { return (double{values[entry]} * kScale) - biases[partners[entry]]; }
  [[nodiscard]] double residual(int entry) const {
    return target(entry) - bias - product(partner(entry), row.row(0), row.cols());
  }
  [[nodiscard]] double objective(const RowPenalty& penalty = {}) const {
    double total = (penalty.factors * product(row.row(0), row.row(0), row.cols())) + (penalty.bias * bias * bias);
    for (int entry = 0; entry < count(); ++entry) total += std::pow(residual(entry), 2);
    return total;
  }

  // The factors, then the bias, from the normal equations.
  [[nodiscard]] Vector dense_solution(const RowPenalty& penalty) const {
    const std::int64_t n_factors = row.cols();
    const std::int64_t size = n_factors + 1;
    Vector storage(size * size);
    const MatrixView<double> gram(storage.data(), size, size);
    Vector solution(size);
    for (int entry = 0; entry < count(); ++entry) {
      Vector inputs(partner(entry), partner(entry) + n_factors);
      inputs.push_back(penalty.has_bias ? 1 : 0);
      for (std::int64_t at = 0; at < size; ++at) {
        solution[at] += target(entry) * inputs[at];
        for (std::int64_t other = 0; other <= at; ++other) gram(at, other) += inputs[at] * inputs[other];
      }
    }
    for (std::int64_t at = 0; at < size; ++at) gram(at, at) += at < n_factors ? penalty.factors : penalty.bias;
    detail::solve_semidefinite(gram, solution.data(), 1e-12);
    return solution;
  }

  double improve(const FactorizationKernels& kernels, const RowPenalty& penalty, RowCgOptions options) {
    Buffer<float> scratch(3 * row.stride());
    std::fill(scratch.begin(), scratch.end(), std::nanf(""));
    return kernels.conjugate_gradient(problem(), penalty, options, row.row(0), &bias, scratch.data());
  }

  Matrix factors;
  std::vector<float> biases;
  std::vector<std::int32_t> partners;
  std::vector<float> values;
  Matrix row;
  float bias = 0.25F;
};

TEST(residuals_kernel_matches_the_reference) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    for (const int count : kEntryCounts) {
      const RowCase test(n_factors, count, random);
      std::vector<float> residuals(count + 1, 99);
      const double loss = kernels.residuals(test.problem(), test.row.row(0), test.bias, residuals.data());
      CHECK_NEAR(loss, test.objective(), 1e-5 * count);
      for (int entry = 0; entry < count; ++entry) CHECK_NEAR(residuals[entry], test.residual(entry), 2e-6);
      CHECK(residuals[count] == 99);
    }
  });
}

void check_block_sums(const BlockSums& sums, const RowCase& test, int first, const std::vector<float>& residuals) {
  const auto sum_of = [&](int at, const auto& weight) {
    double total = 0;
    for (int entry = 0; entry < test.count(); ++entry) total += double{test.partner(entry)[first + at]} * weight(entry);
    return total;
  };
  const double tolerance = 1e-6 * test.count();
  for (int at = 0; at < kBlockWidth; ++at) {
    CHECK_NEAR(sums.residual_dot[at], sum_of(at, [&](int entry) { return residuals[entry]; }), tolerance);
    CHECK_NEAR(sums.total[at], sum_of(at, [](int /*entry*/) { return 1; }), tolerance);
    for (int other = 0; other < kBlockWidth; ++other) {
      const auto coordinate = [&](int entry) { return test.partner(entry)[first + other]; };
      CHECK_NEAR(sums.gram[at][other], sum_of(at, coordinate), tolerance);
    }
  }
}

TEST(block_sums_and_moves_match_the_reference) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    for (const int count : kEntryCounts) {
      const RowCase test(n_factors, count, random);
      BlockSums sums;
      for (int first = 0; first < n_factors; first += kBlockWidth) {
        const std::vector<float> residuals = normals(count + 1, 1, random);
        kernels.block_sums(test.problem(), first, residuals.data(), sums);
        check_block_sums(sums, test, first, residuals);

        const std::vector<float> move = normals(kBlockWidth, 1, random);
        std::vector<float> moved = residuals;
        kernels.apply_block_move(test.problem(), first, move.data(), moved.data());
        for (int entry = 0; entry < count; ++entry) {
          const double change = product(test.partner(entry) + first, move.data(), kBlockWidth);
          CHECK_NEAR(moved[entry], residuals[entry] - change, 2e-6);
        }
        CHECK(moved[count] == residuals[count]);
      }
    }
  });
}

TEST(conjugate_gradient_converges_to_the_dense_solution) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    for (const int count : kEntryCounts) {
      for (const bool has_bias : {false, true}) {
        RowCase test(n_factors, count, random);
        if (!has_bias) test.bias = 0;
        const RowPenalty penalty{0.5F, 2, has_bias};
        const double loss = test.objective();
        CHECK_NEAR(test.improve(kernels, penalty, {300, 1}), loss, 1e-5 * count);
        const Vector solution = test.dense_solution(penalty);
        for (int at = 0; at < n_factors; ++at) CHECK_NEAR(test.row.row(0)[at], solution[at], 2e-4);
        for (int at = n_factors; at < test.row.stride(); ++at) CHECK(test.row.row(0)[at] == 0);
        CHECK_NEAR(test.bias, solution[n_factors], has_bias ? 2e-4 : 0);
      }
    }
  });
}

TEST(conjugate_gradient_relaxation_stretches_the_move_and_still_descends) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    const RowPenalty penalty{0.5F, 2, true};
    const auto copy = [&] {
      Random same = random;
      return RowCase(n_factors, 37, same);
    };
    const RowCase start = copy();
    RowCase plain = copy();
    RowCase relaxed = copy();
    plain.improve(kernels, penalty, {3, 1});
    relaxed.improve(kernels, penalty, {3, 1.5F});
    for (int at = 0; at < n_factors; ++at) {
      const double origin = start.row.row(0)[at];
      CHECK_NEAR(relaxed.row.row(0)[at] - origin, 1.5 * (plain.row.row(0)[at] - origin), 1e-5);
    }
    CHECK_NEAR(relaxed.bias - start.bias, 1.5 * (plain.bias - start.bias), 1e-5);
    CHECK(plain.objective(penalty) < relaxed.objective(penalty));
    CHECK(relaxed.objective(penalty) < start.objective(penalty));
  });
}

TEST(conjugate_gradient_fits_a_singular_row_without_running_away) {
  for_each_case([](const FactorizationKernels& kernels, int n_factors, Random& random) {
    for (const int count : {1, 3}) {
      RowCase test(n_factors, count, random);
      // Later calls start at the solution, where the gradient is rounding error alone.
      for (int call = 0; call < 3; ++call) {
        test.improve(kernels, {0, 0, true}, {50, 1});
        CHECK_NEAR(test.objective(), 0, 1e-8);
        CHECK(product(test.row.row(0), test.row.row(0), n_factors) < 100);
      }
    }
  });
}

void check_feature_step(const FactorizationKernels& kernels, bool nonnegative) {
  constexpr int kPartners = 600;
  Random random(3, detail::Stream::kSynthetic);
  // The first and last rows are outside the range. Row 1 has neither entries nor a penalty.
  const std::vector<int> counts{5, 0, 0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 37, 64, 531, 6};
  const auto rows = static_cast<int>(counts.size());
  std::vector<std::int64_t> offsets{0};
  for (const int count : counts) offsets.push_back(offsets.back() + count);
  std::vector<std::int32_t> indices(offsets.back());
  for (std::int32_t& index : indices) index = static_cast<std::int32_t>(random.below(kPartners));
  std::vector<Partner> partners(kPartners);
  for (Partner& partner : partners)
    partner = {static_cast<float>(random.normal()), static_cast<float>(random.normal())};
  std::vector<float> penalties(rows, 0.7F);
  penalties[1] = 0;
  const std::vector<float> old_residuals = normals(offsets.back(), 1, random);
  const std::vector<float> old_feature = normals(rows, 1, random);

  // Repeated sweeps of one feature pass the same array as the moved feature and the fitted one.
  for (const bool same_feature : {false, true}) {
    const std::vector<float> moved = same_feature ? old_feature : normals(rows, 1, random);
    std::vector<float> residuals = old_residuals;
    std::vector<float> feature = old_feature;
    std::vector<float> changes(rows, 99);
    std::vector<float> scratch(531);
    const double decrease = kernels.feature_step({offsets.data(), indices.data(), residuals.data(), partners.data(),
                                                  same_feature ? feature.data() : moved.data(), penalties.data(),
                                                  feature.data(), changes.data(), scratch.data(), nonnegative},
                                                 1, rows - 1);

    double expected_fall = 0;
    for (int row = 1; row < rows - 1; ++row) {
      const double old = old_feature[row];
      const auto residual_at = [&](std::int64_t entry, double value) {
        const Partner partner = partners[indices[entry]];
        return old_residuals[entry] - (double{moved[row]} * partner.change) - ((value - old) * partner.value);
      };
      double residual_dot = 0;
      double curvature = penalties[row];
      for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
        residual_dot += residual_at(entry, 0) * partners[indices[entry]].value;
        curvature += std::pow(partners[indices[entry]].value, 2);
      }
      const double best = curvature == 0 || (nonnegative && residual_dot < 0) ? 0 : residual_dot / curvature;
      CHECK_NEAR(feature[row], best, 1e-5);
      CHECK_NEAR(changes[row], best - old, 1e-5);
      expected_fall += penalties[row] * ((old * old) - (best * best));
      for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
        CHECK_NEAR(residuals[entry], residual_at(entry, best), 2e-5);
        expected_fall += std::pow(residual_at(entry, old), 2) - std::pow(residual_at(entry, best), 2);
      }
    }
    CHECK_NEAR(decrease, expected_fall, 1e-3);
    for (const int row : {0, rows - 1}) {
      CHECK(feature[row] == old_feature[row] && changes[row] == 99);
      CHECK(std::equal(&old_residuals[offsets[row]], &old_residuals[offsets[row]] + counts[row],
                       &residuals[offsets[row]]));
    }
  }
}

TEST(feature_step_matches_the_reference) {
  for (const Table* table : available()) {
    for (const bool nonnegative : {false, true}) check_feature_step(table->factorization, nonnegative);
  }
}

TEST(feature_sums_match_the_reference) {
  Random random(4, detail::Stream::kSynthetic);
  std::vector<std::int64_t> offsets{0};
  for (const int count : kEntryCounts) offsets.push_back(offsets.back() + count);
  const auto rows = static_cast<int>(kEntryCounts.size());
  std::vector<DeferredPartner> partners(50);
  for (DeferredPartner& partner : partners) {
    const std::vector<float> numbers = normals(3, 1, random);
    partner = {numbers[0], numbers[1], numbers[2]};
  }
  std::vector<std::int32_t> indices(offsets.back());
  for (std::int32_t& index : indices) index = static_cast<std::int32_t>(random.below(50));
  const std::vector<float> old_residuals = normals(offsets.back(), 1, random);
  const std::vector<float> moved = normals(rows, 1, random);
  const std::vector<float> changes = normals(rows, 1, random);

  for (const Table* table : available()) {
    std::vector<float> residuals = old_residuals;
    std::vector<float> residual_dots(rows, 99);
    std::vector<float> squares(rows, 99);
    table->factorization.feature_sums({offsets.data(), indices.data(), residuals.data(), partners.data(), moved.data(),
                                       changes.data(), residual_dots.data(), squares.data()},
                                      0, rows);
    for (int row = 0; row < rows; ++row) {
      double residual_dot = 0;
      double square = 0;
      for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
        const DeferredPartner partner = partners[indices[entry]];
        const double residual = old_residuals[entry] - (double{changes[row]} * partner.earlier_value) -
                                (double{moved[row]} * partner.change);
        CHECK_NEAR(residuals[entry], residual, 1e-5);
        residual_dot += residual * partner.value;
        square += std::pow(partner.value, 2);
      }
      CHECK_NEAR(residual_dots[row], residual_dot, 1e-3);
      CHECK_NEAR(squares[row], square, 1e-3);
    }
  }
}

}  // namespace
}  // namespace parlearn::kernels
