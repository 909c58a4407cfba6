#include "recommenders/factorization/problem.hpp"

#include <algorithm>
#include <utility>

#include "ranks/ranks.hpp"

namespace parlearn::detail {

Problem::Problem(Csr&& by_user, double mean, float scale, Run& run)
    : ratings(std::move(by_user)),
      n_ratings(run.ranks().sum(ratings.size())),
      to_unit(1 / scale),
      center(mean),
      user_counts(row_sizes(ratings)),
      item_counts(total_column_sizes(ratings, run)),
      baseline(fit_baseline(ratings, item_counts, center, run)) {}

void copy_parameters(const Parameters& from, Parameters& to, Run& run) {
  const auto copy_side = [&run](const Side& source, Side& target) {
    run.for_ranges(source.biases.size(), source.row_grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::copy(source.factors.row(begin), source.factors.row(end), target.factors.row(begin));
      std::copy(source.biases.data() + begin, source.biases.data() + end, target.biases.data() + begin);
    });
  };
  copy_side(from.users, to.users);
  copy_side(from.items, to.items);
}

std::vector<std::int32_t> row_tasks(const Csr& ratings, std::int64_t stride) {
  constexpr std::int64_t kTaskFloats = 1 << 18;
  return balanced_row_cuts(ratings, std::max<std::int64_t>(1, kTaskFloats / stride), kRowSolveCost);
}

}  // namespace parlearn::detail
