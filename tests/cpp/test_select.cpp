#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/errors.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/select_best.hpp"

namespace parlearn::test {
namespace {

using detail::Matrix;
using detail::Random;
using Draw = std::function<double(Random&, std::int64_t row, std::int64_t col)>;

struct Problem {
  Matrix queries;
  Matrix candidates;
  std::vector<float> offsets;
  std::vector<Indices> masked;
  std::vector<Indices> tie_losers;
  float floor = detail::Query{}.floor;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(candidates.rows()); }
  [[nodiscard]] double score(std::int64_t query, std::int32_t id) const {
    return offsets[id] + plain_dot(queries.row(query), candidates.row(id), queries.cols());
  }
};

Problem make_problem(std::int32_t n_queries, std::int32_t size, std::int64_t rank, const Draw& draw,
                     double offset_scale) {
  Problem problem{Matrix(n_queries, rank), Matrix(size, rank), std::vector<float>(size),
                  random_histories(n_queries, size, 1), random_histories(n_queries, size, 2)};
  Random random(3, detail::Stream::kSynthetic);
  for (Matrix* matrix : {&problem.queries, &problem.candidates}) {
    for (std::int64_t row = 0; row < matrix->rows(); ++row) {
      for (std::int64_t col = 0; col < rank; ++col) matrix->row(row)[col] = static_cast<float>(draw(random, row, col));
    }
  }
  for (float& offset : problem.offsets)
    offset = static_cast<float>(offset_scale * static_cast<double>(random.below(9) - 4));
  for (Indices& losers : problem.tie_losers) std::sort(losers.begin(), losers.end());
  return problem;
}

struct Lists {
  std::vector<Indices> ids;
  std::vector<std::vector<float>> scores;
};

Lists select_lists(const Problem& problem, std::int64_t n, int n_jobs, const kernels::Table& table) {
  const RunContext context = on_threads(n_jobs);
  detail::Run run(context);
  const detail::PackedCandidates packed(problem.candidates.view(), problem.offsets, detail::all_ids(problem.size()), 1,
                                        run);
  Lists lists{std::vector<Indices>(problem.masked.size()), std::vector<std::vector<float>>(problem.masked.size())};
  detail::Selection selection;
  selection.n_queries = problem.queries.rows();
  selection.n = n;
  selection.query = [&](std::int64_t query) {
    return detail::Query{problem.queries.row(query), problem.masked[query], problem.tie_losers[query], problem.floor};
  };
  selection.deliver = [&](std::int64_t query, Span<const std::int32_t> ids, Span<const float> scores) {
    lists.ids[query].assign(ids.begin(), ids.end());
    lists.scores[query].assign(scores.begin(), scores.end());
  };
  detail::select_best(packed, selection, run, table);
  return lists;
}

// A list that never fills prunes nothing, so it is the kernel's own plain scan. Short lists must be its start.
void check_pruning_changes_nothing(const Problem& problem) {
  for (const kernels::Table* table : kernels::available()) {
    const Lists full = select_lists(problem, problem.size(), 1, *table);
    for (const std::int64_t n : {1, 10}) {
      const Lists best = select_lists(problem, n, 1, *table);
      for (std::size_t query = 0; query < full.ids.size(); ++query) {
        CHECK(full.ids[query].size() == problem.size() - problem.masked[query].size());
        CHECK(best.ids[query] == Indices(full.ids[query].begin(), full.ids[query].begin() + n));
        CHECK(std::equal(best.scores[query].begin(), best.scores[query].end(), full.scores[query].begin()));
      }
    }
  }
}

double small_integer(Random& random, std::int64_t /*row*/, std::int64_t /*col*/) {
  return static_cast<double>(random.below(7) - 3);
}
double normal(Random& random, std::int64_t /*row*/, std::int64_t /*col*/) { return random.normal(); }

TEST(select_matches_a_full_sort_with_masks_and_ties) {
  for (const std::int64_t rank : {1, 3, 17, 64, 65, 131}) {
    for (const std::int32_t size : {1, 63, 64, 333}) {
      const Problem problem = make_problem(23, size, rank, small_integer, 1);
      for (const std::int64_t n : {1, 7, 1000}) {
        for (const kernels::Table* table : kernels::available()) {
          const Lists lists = select_lists(problem, n, 1, *table);
          for (std::int64_t query = 0; query < problem.queries.rows(); ++query) {
            const auto score = [&](std::int32_t id) { return problem.score(query, id); };
            const Indices expected = plain_best(size, n, score, problem.masked[query], problem.tie_losers[query]);
            CHECK(lists.ids[query] == expected);
            for (std::size_t place = 0; place < expected.size(); ++place)
              CHECK(lists.scores[query][place] == score(expected[place]));
          }
        }
      }
    }
  }
}

TEST(select_cuts_lists_at_a_floor) {
  Problem problem = make_problem(23, 333, 17, small_integer, 1);
  const Lists whole = select_lists(problem, 20, 1, kernels::active());
  problem.floor = whole.scores[0][10];
  const Lists cut = select_lists(problem, 20, 1, kernels::active());
  for (std::size_t query = 0; query < cut.ids.size(); ++query) {
    const auto kept = std::count_if(whole.scores[query].begin(), whole.scores[query].end(),
                                    [&](float score) { return score >= problem.floor; });
    CHECK(cut.ids[query] == Indices(whole.ids[query].begin(), whole.ids[query].begin() + kept));
  }
  CHECK(cut.ids[0].size() < 20);
}

TEST(select_gives_the_same_bits_on_any_number_of_threads) {
  const Problem problem = make_problem(401, 1001, 37, normal, 0.3);
  for (const kernels::Table* table : kernels::available()) {
    const Lists serial = select_lists(problem, 10, 1, *table);
    for (std::int64_t query = 0; query < problem.queries.rows(); ++query) {
      const auto score = [&](std::int32_t id) { return problem.score(query, id); };
      const Indices expected = plain_best(problem.size(), 10, score, problem.masked[query]);
      for (int place = 0; place < 10; ++place) CHECK_NEAR(serial.scores[query][place], score(expected[place]), 1e-4);
    }
    for (const int n_jobs : {2, 3, 16, 64}) {
      const Lists parallel = select_lists(problem, 10, n_jobs, *table);
      CHECK(parallel.ids == serial.ids);
      CHECK(parallel.scores == serial.scores);
    }
  }
}

TEST(select_prunes_nothing_that_belongs_on_a_list) {
  const std::vector<Draw> draws{
      normal,
      // Lengths that differ widely, and zero vectors.
      [](Random& random, std::int64_t row, std::int64_t) { return random.normal() * std::pow(row % 11, 4); },
      // Parallel vectors, where Cauchy-Schwarz is tight and only rounding tells the scores apart.
      [](Random& random, std::int64_t, std::int64_t) { return 1 + (1e-7 * random.normal()); },
      // Codes at their limits: all the length in one coordinate, or in one pair.
      [](Random& random, std::int64_t, std::int64_t col) { return col == 0 ? random.normal() : 0.0; },
      [](Random& random, std::int64_t, std::int64_t col) { return col < 2 ? 1 + (0.02 * random.normal()) : 0.0; },
      // Residuals that all point one way: most coordinates are just too small for a code.
      [](Random& random, std::int64_t, std::int64_t col) {
        return col == 0 ? 127 : col == 1 ? 0 : 0.5 - (0.01 * random.uniform());
      },
  };
  for (const Draw& draw : draws) {
    for (const std::int64_t rank : {2, 64, 201}) {
      for (const double offset_scale : {0.0, 1.0, 1e7})
        check_pruning_changes_nothing(make_problem(13, 400, rank, draw, offset_scale));
    }
  }
}

TEST(select_prunes_safely_at_extreme_scales) {
  for (const double scale : {1e15, 1e-10, 1e-19, 1e-40}) {
    const auto draw = [=](Random& random, std::int64_t, std::int64_t) { return scale * random.normal(); };
    check_pruning_changes_nothing(make_problem(13, 400, 33, draw, scale * scale));
  }
}

TEST(select_can_be_interrupted) {
  const Matrix rows(1000, 8);
  RunContext context = on_threads(2);
  context.should_stop = [] { return true; };
  const RunContext calm;
  detail::Run packing(calm);
  const detail::PackedCandidates packed(rows.view(), {}, detail::all_ids(rows.rows()), 1, packing);
  detail::Selection endless;
  endless.n_queries = std::int64_t{1} << 40;
  endless.n = 1;
  endless.query = [&](std::int64_t) { return detail::Query{rows.row(0), {}, {}}; };
  endless.deliver = [](std::int64_t, Span<const std::int32_t>, Span<const float>) {};
  detail::Run run(context);
  CHECK_THROWS(Interrupted, "interrupted", detail::select_best(packed, endless, run));
}

}  // namespace
}  // namespace parlearn::test
