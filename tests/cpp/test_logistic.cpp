#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <numeric>

#include "check.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/logistic_api.hpp"
#include "logistic_rows.hpp"
#include "parlearn/logistic_regression_cv.hpp"

namespace parlearn::test {
namespace {

// The largest violation of the optimality conditions, from plain sums.
double violation(const LogisticRegression& model, const LogisticRows& rows) {
  const std::int64_t n_classes = model.classes().size();
  const std::vector<double> probabilities = model.predict_proba(rows.sparse());
  const double strength = 1 / model.settings().C;
  const double l1 = strength * model.settings().l1_ratio;
  double worst = 0;
  for (std::int64_t output = 0; output < model.n_outputs(); ++output) {
    const std::int64_t place = n_classes == 2 ? 1 : output;
    std::vector<double> slopes(rows.cols);
    double total = 0;
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const double residual =
          probabilities[(row * n_classes) + place] - static_cast<double>(rows.labels[row] == model.classes()[place]);
      total += residual;
      for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
        slopes[rows.indices[at]] += residual * rows.values[at];
      }
    }
    worst = std::max(worst, std::abs(total));
    for (std::int64_t col = 0; col < rows.cols; ++col) {
      const double weight = model.coef()(output, col);
      const double slope = slopes[col] + ((strength - l1) * weight);
      worst = std::max(worst, weight == 0 ? std::abs(slope) - l1 : std::abs(slope + std::copysign(l1, weight)));
    }
  }
  return worst / static_cast<double>(rows.count);
}

TEST(logistic_search_ends_with_the_fit_at_its_choice) {
  const LogisticRows rows(300, 20, 5, 3);
  LogisticRegressionCVOptions options;
  options.Cs = 4;
  options.cv = 3;
  const LogisticRegressionCV model = fit_logistic_regression_cv(rows.sparse(), rows.labels, options);
  const LogisticSearch search = model.search();
  CHECK(search.scores.size() == 12);
  CHECK(std::count(search.Cs.begin(), search.Cs.end(), model.settings().C) == 1);
  const LogisticRegression plain = fit_logistic_regression(rows.sparse(), rows.labels, model.settings());
  CHECK(plain.predict(rows.sparse()) == model.predict(rows.sparse()));
}

TEST(logistic_row_products_match_plain_sums) {
  constexpr std::int64_t kWidth = kernels::kSliceOutputs;
  const LogisticRows columns(9, 11, 4, 2);
  const std::vector<float> floats(columns.values.begin(), columns.values.end());
  const std::vector<double> doubles(floats.begin(), floats.end());
  std::vector<double> in(columns.cols * kWidth);
  for (std::size_t at = 0; at < in.size(); ++at) in[at] = std::sin(at);
  std::vector<double> expected(in.size(), 1);
  for (std::int64_t col = 0; col < columns.count; ++col) {
    for (std::int64_t to = columns.offsets[col]; to < columns.offsets[col + 1]; ++to) {
      for (std::int64_t from = columns.offsets[col]; from < columns.offsets[col + 1]; ++from) {
        for (std::int64_t at = 0; at < kWidth; ++at) {
          expected[(columns.indices[to] * kWidth) + at] +=
              doubles[to] * doubles[from] * in[(columns.indices[from] * kWidth) + at];
        }
      }
    }
  }
  for (const kernels::Table* table : kernels::available()) {
    for (const bool narrow : {false, true}) {
      std::vector<double> sums(in.size(), 1);
      table->logistic->add_row_products({columns.offsets.data(), columns.count, columns.indices.data(),
                                         narrow ? floats.data() : nullptr, narrow ? nullptr : doubles.data(), in.data(),
                                         sums.data()});
      for (std::size_t at = 0; at < sums.size(); ++at) CHECK_NEAR(sums[at], expected[at], 1e-12);
    }
  }
}

// One row's loss, then its probabilities, in long double.
std::vector<long double> plain_softmax(std::vector<long double> scores, std::int32_t label) {
  if (scores.size() == 1) scores.insert(scores.begin(), 0);
  long double others = 0;
  for (std::size_t at = 0; at < scores.size(); ++at) {
    if (at != static_cast<std::size_t>(label)) others += std::exp(scores[at] - scores[label]);
  }
  std::vector<long double> results{std::log1p(others)};
  for (const long double score : scores) results.push_back(std::exp(score - scores[label]) / (1 + others));
  return results;
}

TEST(the_log_loss_and_its_derivatives_match_plain_formulas) {
  constexpr std::int64_t kRows = 37;
  for (const kernels::Table* table : kernels::available()) {
    for (const std::int64_t width : {1, 3, 8, 21}) {
      for (const double spread : {0.0, 1e-3, 1.0, 30.0, 300.0}) {
        std::vector<double> scores(kRows * width);
        for (std::size_t at = 0; at < scores.size(); ++at) scores[at] = spread * std::sin(static_cast<double>(at * at));
        std::vector<std::int32_t> labels(kRows);
        for (std::int32_t row = 0; row < kRows; ++row)
          labels[row] = row % std::max<std::int32_t>(2, static_cast<std::int32_t>(width));
        const std::vector<double> weights(kRows, 0.5);
        std::vector<double> gradient = scores;
        std::vector<double> probabilities(scores.size());
        const double loss = table->logistic->log_loss(
            {labels.data(), weights.data(), kRows, width, gradient.data(), width, probabilities.data()});
        std::vector<double> products = scores;
        table->logistic->apply_double_hessians(
            {probabilities.data(), weights.data(), nullptr, nullptr, kRows, width, products.data(), width});
        long double expected = 0;
        for (std::int64_t row = 0; row < kRows; ++row) {
          const double* own = &scores[row * width];
          const std::vector<long double> plain = plain_softmax({own, own + width}, labels[row]);
          expected += plain[0] / 2;
          const double mean = std::inner_product(own, own + width, &probabilities[row * width], 0.0);
          for (std::int64_t at = 0; at < width; ++at) {
            const std::int64_t place = width == 1 ? 1 : at;
            const auto probability = static_cast<double>(plain[1 + place]);
            CHECK_NEAR(probabilities[(row * width) + at] / probability, 1, 1e-15 * (2 + spread));
            CHECK_NEAR(gradient[(row * width) + at], (probability - (labels[row] == place ? 1 : 0)) / 2, 1e-14);
            CHECK_NEAR(products[(row * width) + at], probability * (own[at] - mean) / 2, 1e-12);
          }
        }
        CHECK_NEAR(loss / static_cast<double>(expected), 1, 2e-15);
      }
    }
  }
}

TEST(logistic_fits_meet_the_optimality_conditions) {
  for (const std::int64_t n_classes : {2, 4}) {
    const LogisticRows rows(300, 12, 5, n_classes);
    for (const auto& [C, l1_ratio] : {std::pair{1.0, 0.0}, {0.2, 1.0}, {0.2, 0.5}, {HUGE_VAL, 0.0}}) {
      LogisticRegressionOptions options;
      options.C = C;
      options.l1_ratio = l1_ratio;
      options.tol = 1e-8;
      const LogisticRegression model = fit_logistic_regression(rows.sparse(), rows.labels, options);
      CHECK(model.converged());
      CHECK_NEAR(violation(model, rows), 0, 1e-7);
      CHECK(model.dual_gap().empty() == std::isinf(C));
    }
  }
}

TEST(logistic_fits_in_the_span_of_the_rows_are_optimal_on_any_threads) {
  const LogisticRows rows(200, 12'000, 100, 9);
  RunContext context;
  context.n_jobs = 1;
  const LogisticRegression serial = fit_logistic_regression(rows.sparse(), rows.labels, {}, context);
  CHECK(serial.solver() == "newton-cg-rows");
  CHECK_NEAR(violation(serial, rows), 0, 1e-5);
  for (const int n_jobs : {2, 3, 16, 64}) {
    context.n_jobs = n_jobs;
    const LogisticRegression model = fit_logistic_regression(rows.sparse(), rows.labels, {}, context);
    CHECK(std::equal(model.coef().data(), model.coef().row(9), serial.coef().data()));
  }
}

TEST(logistic_models_survive_a_file) {
  const LogisticRows rows(60, 5, 3, 3);
  LogisticRegressionOptions options;
  options.C = HUGE_VAL;
  options.multi_class = "ovr";
  const LogisticRegression model = fit_logistic_regression(rows.sparse(), rows.labels, options);
  const auto path = std::filesystem::temp_directory_path() / ("parlearn-logistic-" + std::to_string(getpid()));
  save(model, path);
  const auto loaded = load<LogisticRegression>(path);
  std::filesystem::remove(path);
  CHECK(loaded.predict_log_proba(rows.sparse()) == model.predict_log_proba(rows.sparse()));
  CHECK(loaded.predict(rows.sparse()) == model.predict(rows.sparse()));
}

TEST(logistic_options_are_refused_by_name) {
  const LogisticRows rows(20, 5, 3, 3);
  const auto fit_with = [&](auto field, auto value) {
    LogisticRegressionOptions options;
    options.*field = value;
    return fit_logistic_regression(rows.sparse(), rows.labels, options);
  };
  using Options = LogisticRegressionOptions;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS(std::invalid_argument, "C must", fit_with(&Options::C, nan));
  CHECK_THROWS(std::invalid_argument, "l1_ratio", fit_with(&Options::l1_ratio, nan));
  CHECK_THROWS(std::invalid_argument, "tol", fit_with(&Options::tol, nan));
  CHECK_THROWS(std::invalid_argument, "max_iter", fit_with(&Options::max_iter, -1));
}

}  // namespace
}  // namespace parlearn::test
