#include "recommenders/bayesian_mf/sampler.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "kernels/gibbs_api.hpp"
#include "recommenders/bayesian_mf/draws.hpp"
#include "recommenders/bayesian_mf/spectral_start.hpp"

namespace parlearn::detail {
namespace {

// Over-relaxed draws move further and their errors partly cancel, so that MovieLens needs about half as many sweeps.
// Anything from -0.5 to -0.8 does as well. The first sweeps are plain, since they would only overshoot.
constexpr float kOverRelaxation = -0.7F;
constexpr int kPlainSweeps = 5;

// What a row's draws cost beside its ratings, in ratings.
constexpr std::int64_t kRowDrawCost = 32;

}  // namespace

SampledSide::SampledSide(const Csr& by_row, const Csr& by_partner, const BayesianMfOptions& options)
    : ratings(by_row),
      tasks(balanced_row_cuts(by_row, 1 + ((1 << 18) / padded(options.n_factors)), kRowDrawCost)),
      rows(by_row.rows, options.n_factors),
      prior(by_row, by_partner, options.n_factors, options.implicit) {}

Random RatingSampler::stream(std::int64_t task) const { return {seed_, Stream::kCoordinates, (step_ << 31U) + task}; }

float RatingSampler::relaxation() const { return n_sweeps_ < kPlainSweeps ? 0 : kOverRelaxation; }

template <class Visit>
void RatingSampler::for_each_block(Run& run, const Visit& visit) {
  ++step_;
  run.for_each(2 * users_.prior.n_blocks(), [&](std::int64_t task, int thread) {
    Random random = stream(task);
    visit(task % 2 == 0 ? users_ : items_, task / 2, random, thread);
  });
}

RatingSampler::RatingSampler(const Csr& by_user, const Baseline& baseline, double unit, double start_threshold,
                             const BayesianMfOptions& options, Run& run)
    : by_item_(transpose(by_user, run)),
      users_(by_user, by_item_, options),
      items_(by_item_, by_user, options),
      expected_users_(by_user.rows, options.n_factors),
      to_unit_(static_cast<float>(1 / unit)),
      seed_(options.random_state) {
  const auto scaled = [&](float bias) { return bias * to_unit_; };
  std::transform(baseline.user_biases.begin(), baseline.user_biases.end(), users_.rows.biases.begin(), scaled);
  std::transform(baseline.item_biases.begin(), baseline.item_biases.end(), items_.rows.biases.begin(), scaled);
  for_each_block(run, [&](SampledSide& side, std::int64_t block, Random& random, int thread) {
    side.prior.initialize(block, side.rows, random, run, thread);
  });
  start_from_singular_vectors(by_user, to_unit_, start_threshold, users_.rows, items_.rows, seed_, run);
  draw_priors(run);
}

void RatingSampler::draw_priors(Run& run) {
  for_each_block(run, [&](SampledSide& side, std::int64_t block, Random& random, int thread) {
    side.prior.draw(block, side.rows, relaxation(), random, run, thread);
  });
}

double RatingSampler::sweep(Run& run) {
  const auto n_ratings = static_cast<double>(by_item_.size());
  draw_rows(items_, users_.rows, nullptr, run);
  const double squared_error = draw_rows(users_, items_.rows, &expected_users_, run);
  draw_priors(run);
  ++step_;
  Random random = stream(0);
  rating_precision_ = draw_precision(n_ratings, squared_error, random);
  ++n_sweeps_;
  return squared_error / n_ratings;
}

double RatingSampler::draw_rows(SampledSide& side, const Side& partners, Side* expected, Run& run) {
  ++step_;
  const std::int64_t n_factors = partners.factors.cols();
  const kernels::GibbsKernels& gibbs = *kernels::active().gibbs;
  return run.sum(static_cast<std::int64_t>(side.tasks.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    Random random = stream(task);
    Matrix scratch(3, n_factors + 1);
    float* prior_means = scratch.row(0);
    float* noise = scratch.row(1);
    float* conditional_means = scratch.row(2);
    std::vector<float> residuals;
    double squared_error = 0;
    for (std::int32_t row = side.tasks[task]; row < side.tasks[task + 1]; ++row) {
      const kernels::RowProblem problem = row_problem(side.ratings, row, to_unit_, partners.factors, partners.biases);
      if (problem.count == 0) continue;
      residuals.resize(std::max<std::size_t>(residuals.size(), problem.count));
      side.prior.copy_means(row, prior_means);
      fill_normal({noise, n_factors + 1}, random);
      const kernels::RowDraw draw{n_factors,
                                  prior_means,
                                  side.prior.precisions().data(),
                                  noise,
                                  static_cast<float>(rating_precision_),
                                  relaxation(),
                                  expected != nullptr,
                                  conditional_means,
                                  residuals.data()};
      squared_error += gibbs.draw_row(problem, draw, side.rows.factors.row(row), &side.rows.biases[row]);
      if (expected == nullptr) continue;
      std::copy_n(conditional_means, n_factors, expected->factors.row(row));
      expected->biases[row] = conditional_means[n_factors];
    }
    return squared_error;
  });
}

}  // namespace parlearn::detail
