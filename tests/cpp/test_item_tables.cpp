#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "linalg/blocked_cholesky.hpp"
#include "recommenders/item_tables/ease.hpp"
#include "recommenders/item_tables/item_neighbors.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/item_tables/top_k.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {
namespace item_tables {

using detail::Csr;
using Rows = std::vector<std::vector<double>>;

template <class Work>
auto with_threads(int n_jobs, const Work& work) {
  const RunContext context{n_jobs, {}, {}};
  detail::Run run(context);
  return work(run);
}

// Row r has entries only in the columns that equal it modulo `groups`.
Rows random_rows(int rows, int cols, double density, int groups = 1) {
  detail::Random random(rows + cols, detail::Stream::kSynthetic);
  Rows dense(rows, std::vector<double>(cols));
  for (int row = 0; row < rows; ++row) {
    for (int col = row % groups; col < cols; col += groups) {
      if (random.uniform() < density) dense[row][col] = static_cast<float>(0.2 + random.uniform());
    }
  }
  return dense;
}

Csr sparse(const Rows& dense) {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> cols;
  std::vector<double> values;
  const auto n_rows = static_cast<std::int32_t>(dense.size());
  const auto n_cols = static_cast<std::int32_t>(dense[0].size());
  for (std::int32_t row = 0; row < n_rows; ++row) {
    for (std::int32_t col = 0; col < n_cols; ++col) {
      if (dense[row][col] == 0) continue;
      rows.push_back(row);
      cols.push_back(col);
      values.push_back(dense[row][col]);
    }
  }
  return with_threads(1,
                      [&](auto& run) { return detail::sort_into_rows({rows, cols, values}, n_rows, n_cols, 0, run); });
}

Rows dense(const Csr& matrix) {
  Rows rows(matrix.rows, std::vector<double>(matrix.cols));
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    const detail::WeightedRows entries = detail::entries_of(matrix, row);
    CHECK(std::adjacent_find(entries.rows, entries.rows + entries.count, std::greater_equal<>()) ==
          entries.rows + entries.count);
    for (std::int64_t at = 0; at < entries.count; ++at) rows[row][entries.rows[at]] = entries.weights[at];
  }
  return rows;
}

Rows dense(const detail::Matrix& matrix) {
  Rows rows;
  for (std::int64_t row = 0; row < matrix.rows(); ++row)
    rows.emplace_back(matrix.row(row), matrix.row(row) + matrix.cols());
  return rows;
}

// The ridge regression of one column on all the others.
std::vector<double> ridge_column(const Rows& data, std::size_t target, double regularization) {
  const std::size_t size = data[0].size();
  std::vector<double> gram(size * size);
  std::vector<double> solution(size);
  for (const std::vector<double>& row : data) {
    for (std::size_t one = 0; one < size; ++one) {
      if (one == target || row[one] == 0) continue;
      solution[one] += row[one] * row[target];
      for (std::size_t other = one; other < size; ++other) {
        if (other != target) gram[(one * size) + other] += row[one] * row[other];
      }
    }
  }
  const auto side = static_cast<std::int64_t>(size);
  const auto factor = with_threads(
      1, [&](auto& run) { return detail::Cholesky::of({gram.data(), side, side}, regularization, 0, run); });
  if (!factor) fail(__FILE__, __LINE__, "the reference is singular");
  factor->solve(solution.data());
  return solution;
}

void check_ridge_columns(const Rows& table, const Rows& data, double regularization, std::size_t step) {
  for (std::size_t back = 0; back < table.size(); back += step) {
    const std::size_t target = table.size() - 1 - back;
    const std::vector<double> expected = ridge_column(data, target, regularization);
    for (std::size_t item = 0; item < table.size(); ++item) CHECK_NEAR(table[item][target], expected[item], 1e-4);
  }
}

void check_dense_ease(const Rows& data, double regularization, std::size_t step) {
  const auto fit = [&](auto& run) { return dense(detail::dense_ease(sparse(data), regularization, run)); };
  const Rows table = with_threads(1, fit);
  CHECK(table == with_threads(3, fit));
  check_ridge_columns(table, data, regularization, step);
}

TEST(item_tables_top_k_is_the_start_of_a_stable_sort) {
  detail::Random random(3, detail::Stream::kSynthetic);
  detail::TopK best;
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t size = 1 + random.below(500);
    const std::int64_t k = 1 + random.below(80);
    std::vector<float> scores(detail::padded(size), 1000);
    std::generate_n(scores.begin(), size, [&] { return static_cast<float>(random.below(40) - 30); });
    std::vector<std::int32_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int one, int other) { return scores[one] > scores[other]; });
    best.reset(k, detail::TopK::kAnyFinite);
    if (trial % 2 == 0) {
      best.offer_all(scores.data(), size);
    } else {
      for (const std::int32_t id : random.permutation(static_cast<std::int32_t>(size))) best.offer(id, scores[id]);
    }
    const std::vector<detail::ScoredId>& list = best.best_first();
    CHECK(static_cast<std::int64_t>(list.size()) == std::min(k, size));
    for (std::size_t at = 0; at < list.size(); ++at)
      CHECK(list[at].id() == order[at] && list[at].score() == scores[order[at]]);
  }
}

TEST(item_tables_neighbors_are_the_largest_of_the_dense_product) {
  constexpr int kItems = 700;
  for (const double density : {0.004, 0.05}) {  // drained, and scanned
    const Rows data = random_rows(300, kItems, density);
    const auto fit = [&](auto& run) {
      return dense(detail::item_neighbors(detail::CappedHistories(sparse(data), run), {3, 0.7, 0.5, 0.3}, run));
    };
    const Rows table = with_threads(1, fit);
    CHECK(table == with_threads(3, fit));
    std::vector<double> degrees(kItems);
    for (const auto& user : data)
      std::transform(user.begin(), user.end(), degrees.begin(), degrees.begin(), std::plus<>());
    for (int item = 0; item < kItems; ++item) {
      std::vector<double> expected(kItems);
      for (const auto& user : data) {
        if (user[item] == 0) continue;
        const double weight = user[item] / std::sqrt(std::accumulate(user.begin(), user.end(), 0.0));
        for (int other = 0; other < kItems; ++other) {
          if (other == item || user[other] == 0) continue;
          expected[other] += weight * user[other] * std::pow(degrees[item], -0.7) * std::pow(degrees[other], -0.3);
        }
      }
      std::vector<double> sorted = expected;
      std::sort(sorted.begin(), sorted.end(), std::greater<>());
      for (int other = 0; other < kItems; ++other) {
        CHECK_NEAR(table[item][other], expected[other] >= sorted[2] ? expected[other] : 0, 1e-5);
      }
    }
  }
}

TEST(item_tables_capped_rows_keep_the_largest_and_sample_the_equal) {
  Rows data(50, std::vector<double>(40, 1));
  for (auto& row : data) row[17] = 2;
  const Rows capped = with_threads(2, [&](auto& run) { return dense(detail::cap_rows(sparse(data), 10, run)); });
  std::vector<double> totals(40);
  for (const auto& row : capped) {
    CHECK(row[17] == 2 && std::count(row.begin(), row.end(), 1) == 9);
    std::transform(row.begin(), row.end(), totals.begin(), totals.begin(), std::plus<>());
  }
  CHECK(*std::min_element(totals.begin(), totals.end()) > 0);
}

TEST(item_tables_ease_is_a_ridge_regression_for_each_column) {
  check_dense_ease(random_rows(60, 1, 0.5), 2, 1);
  check_dense_ease(random_rows(60, 37, 0.2), 2, 1);
  check_dense_ease(random_rows(500, 192, 0.1), 5, 47);
  check_dense_ease(random_rows(500, 421, 0.1), 5, 70);
}

TEST(item_tables_ease_of_few_users_is_the_same_regression) {
  Rows data = random_rows(45, 333, 0.1);
  check_dense_ease(data, 3, 41);
  std::fill(data[0].begin(), data[0].end(), 0);  // an item that only one user explains cancels in the dual form
  data[0][332] = 1000;
  check_dense_ease(data, 3, 166);
}

TEST(item_tables_ease_solves_copies_of_items_or_says_why_not) {
  Rows data = random_rows(400, 30, 0.5);
  for (auto& row : data) row[7] = row[21];
  check_dense_ease(data, 1e-4, 1);
  CHECK_THROWS(std::invalid_argument, "regularization",
               with_threads(1, [&](auto& run) { return detail::dense_ease(sparse(data), 1e-14, run); }));
}

TEST(item_tables_sparse_ease_is_exact_where_groups_fit_in_blocks) {
  Rows data = random_rows(600, 240, 0.4, 12);
  for (auto& row : data) row[5] = 0;
  const auto fit = [&](auto& run) { return dense(detail::sparse_ease(sparse(data), 4, {64, 19, 30}, run)); };
  const Rows table = with_threads(1, fit);
  CHECK(table == with_threads(3, fit));
  check_ridge_columns(table, data, 4, 9);
}

TEST(item_tables_sparse_ease_covers_items_beyond_the_shared_gram_matrix) {
  constexpr int kItems = 4400;
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  for (int item = 0; item < kItems; ++item) {  // two users have each pair, and a third has its first item
    for (int user = 0; user < 3 - (item % 2); ++user) {
      users.push_back((item / 2 * 3) + user);
      items.push_back(item);
    }
  }
  const std::vector<float> ones(users.size(), 1);
  const Csr table = with_threads(2, [&](auto& run) {
    return detail::sparse_ease(detail::sort_into_rows({users, items, ones}, kItems / 2 * 3, kItems, 0, run), 1,
                               {64, 4, 8}, run);
  });
  CHECK(table.size() == kItems);
  for (int item = 0; item < kItems; ++item) {
    CHECK(table.indices[item] == (item % 2 == 0 ? item + 1 : item - 1));
    CHECK_NEAR(table.values[item], item % 2 == 0 ? 2.0 / 4 : 2.0 / 3, 1e-6);
  }
}

}  // namespace item_tables
}  // namespace
}  // namespace parlearn::test
