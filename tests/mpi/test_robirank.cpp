#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fit_on_ranks.hpp"
#include "job.hpp"
#include "parlearn/errors.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/robirank/grid_shape.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::Run;

struct Clicks {
  void add(std::int32_t user, std::int32_t item, float value) {
    users.push_back(user);
    items.push_back(item);
    values.push_back(value);
  }
  [[nodiscard]] Events events() const { return {users, items, Span<const float>(values)}; }
  [[nodiscard]] Interactions data() const { return {events(), IdMap::range(n_users), IdMap::range(n_items)}; }

  std::int32_t n_users = 0;
  std::int32_t n_items = 0;
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<float> values;
};

// Users `first` to `end`, numbered from 0. Each likes a third of the items of its cluster, and dislikes a few of the
// next.
Clicks clusters(std::int32_t first, std::int32_t end, std::int32_t n_items, std::uint64_t seed = 0) {
  Clicks clicks;
  clicks.n_users = end - first;
  clicks.n_items = n_items;
  for (std::int32_t user = first; user < end; ++user) {
    detail::Random random(seed, detail::Stream::kSynthetic, user);
    for (std::int32_t item = user % 8; item < n_items; item += 8) {
      if (random.below(3) == 0) clicks.add(user - first, item, 1);
      if (random.below(12) == 0) clicks.add(user - first, (item + 1) % n_items, -1);
    }
  }
  return clicks;
}

Clicks share_of_camps(std::int32_t n_users, std::int32_t n_items, Run& run) {
  const int rank = run.ranks().rank();
  const int size = run.ranks().size();
  return clusters(n_users * rank / size, n_users * (rank + 1) / size, n_items);
}

RoBiRankOptions plain_run(int passes) {
  RoBiRankOptions options;
  options.n_factors = 10;
  options.regularization = 0.1;
  options.max_iter = passes;
  return options;
}

Recommender fit(const Clicks& clicks, const RoBiRankOptions& options, Run& run, const FitExtras& extras = {}) {
  return fit_on_ranks(clicks.data(), options, extras, run);
}

std::vector<float> bits_of(MatrixView<const float> factors) { return {factors.row(0), factors.row(factors.rows())}; }

bool ranks_agree(const Recommender& model, Run& run) {
  const std::vector<float> own = bits_of(model.item_factors());
  std::vector<float> first = own;
  run.ranks().broadcast(first.data(), static_cast<std::int64_t>(first.size()));
  return own == first && model.history().back().loss == run.ranks().max(model.history().back().loss);
}

// The loss of robirank.hpp over all ranks' users, with no sampling.
double exact_loss(const Recommender& model, const Clicks& clicks, Run& run) {
  const MatrixView<const float> items = model.item_factors();
  std::vector<double> powers(clicks.n_items);
  double loss = 0;
  std::int64_t terms = 0;
  for (std::size_t event = 0; event < clicks.users.size(); event += 23, ++terms) {
    const float* user = model.user_factors().row(clicks.users[event]);
    for (std::int32_t item = 0; item < clicks.n_items; ++item) {
      powers[item] =
          std::exp2(clicks.values[event] * std::inner_product(user, user + items.cols(), items.row(item), 0.0));
    }
    double ahead = 0;  // the anchor's tie with itself is the 1 of 1 + S
    for (const double power : powers) ahead += std::log2(1 + (power / powers[clicks.items[event]]));
    loss += std::log2(ahead);
  }
  return run.ranks().sum(loss) / static_cast<double>(run.ranks().sum(terms));
}

TEST(robirank_reaches_one_process_loss_with_the_same_items_on_every_rank) {
  double alone = 0;
  on_every_size(1, [&](Run& run) {
    const Clicks clicks = share_of_camps(400, 400, run);
    const Recommender model = fit(clicks, plain_run(10), run);
    CHECK(ranks_agree(model, run));
    const double loss = exact_loss(model, clicks, run);
    if (run.ranks().is_single()) alone = loss;
    run.ranks().broadcast(&alone, 1);
    CHECK(alone < std::log2(400) - 1.5);
    CHECK_NEAR(loss, alone, 0.02 * alone);
    // The logarithm of a sampled sum is too low on average, and more so in small groups.
    CHECK_NEAR(model.history().back().loss, 0.96 * loss, 0.05 * loss);
  });
}

TEST(robirank_has_the_same_bits_whatever_threads_each_rank_has) {
  std::vector<std::vector<float>> results;
  for (const int threads : {1, 1, 2, 16}) {
    on_transport(3, [&](detail::Transport& transport) {
      RunContext context;
      context.n_jobs = threads == 2 ? 1 + transport.rank() : threads;
      Run run(context, &transport);
      run.ranks().collective_scope("test", [&] {
        const Recommender model = fit(share_of_camps(1200, 800, run), plain_run(2), run);
        results.push_back(bits_of(model.item_factors()));
        const std::vector<float> users = bits_of(model.user_factors());
        results.back().insert(results.back().end(), users.begin(), users.end());
        CHECK(results.back() == results.front());
      });
    });
  }
}

TEST(robirank_fits_with_more_ranks_than_items) {
  on_ranks(5, 1, [](Run& run) {
    for (const std::int32_t n_items : {1, 3}) {
      Clicks clicks{1, n_items, {}, {}, {}};
      const std::int32_t liked = run.ranks().rank() % n_items;
      clicks.add(0, liked, 1);
      const Recommender model = fit(clicks, plain_run(20), run);
      CHECK(ranks_agree(model, run));
      CHECK(exact_loss(model, clicks, run) <= 0.7 * std::log2(n_items));
    }
  });
}

TEST(robirank_searches_with_ranks_that_have_no_rows_or_only_zeros) {
  on_ranks(4, 1, [](Run& run) {
    const int rank = run.ranks().rank();
    Clicks clicks = clusters(40 * rank, 40 * (rank == 0 ? 0 : rank + 1), 240);
    if (rank == 2) std::fill(clicks.values.begin(), clicks.values.end(), 0.0F);
    RoBiRankOptions options;
    options.n_factors = 10;
    options.max_iter = 5;
    options.early_stopping = true;
    const Recommender model = fit(clicks, options, run);
    CHECK(ranks_agree(model, run));
    CHECK(model.history().front().stage == "search");
    const double penalty = robirank_settings(model).regularization.value();
    CHECK(penalty == run.ranks().max(penalty));
    CHECK(exact_loss(model, rank == 2 ? Clicks{} : clicks, run) < std::log2(240) - 0.5);
  });
}

TEST(robirank_takes_its_first_guess_of_the_penalty_from_all_ranks_rows) {
  double alone = 0;
  for (const int size : {1, 3}) {
    on_ranks(size, 1, [&](Run& run) {
      RoBiRankOptions options;
      options.max_iter = 1;
      // Too few likes to hold any out.
      const double penalty = robirank_settings(fit(share_of_camps(20, 160, run), options, run)).regularization.value();
      if (size == 1) alone = penalty;
      CHECK(run.ranks().rank() != 0 || penalty == alone);
    });
  }
}

TEST(robirank_stops_early_on_validation_data_that_one_rank_has) {
  on_ranks(3, 1, [](Run& run) {
    const Clicks validation = run.ranks().rank() == 1 ? clusters(60, 120, 240, 1) : Clicks{};
    RoBiRankOptions options = plain_run(8);
    options.early_stopping = true;
    const Recommender model = fit(share_of_camps(180, 240, run), options, run, {validation.events(), {}});
    CHECK(robirank_settings(model).max_iter.value() > 1);
    const double ndcg = model.history().back().validation.value();
    CHECK(ndcg > 0.5 && ndcg == run.ranks().max(ndcg));
  });
}

TEST(robirank_starts_warm_on_ranks) {
  on_ranks(3, 1, [](Run& run) {
    const Clicks clicks = share_of_camps(180, 240, run);
    const Recommender earlier = fit(clicks, plain_run(10), run);
    const Recommender model = fit(clicks, plain_run(1), run, {{}, earlier});
    CHECK(ranks_agree(model, run));
    CHECK_NEAR(exact_loss(model, clicks, run), exact_loss(earlier, clicks, run), 0.1);
  });
}

TEST(robirank_diverges_on_every_rank) {
  on_transport(3, [](detail::Transport& transport) {
    const RunContext context;
    Run run(context, &transport);
    RoBiRankOptions options = plain_run(5);
    options.regularization = 0;
    options.learning_rate = 1e9;
    CHECK_THROWS(DivergenceError, "lower learning_rate",
                 run.ranks().collective_scope("test", [&] { fit(share_of_camps(180, 240, run), options, run); }));
  });
}

TEST(robirank_gives_each_rank_groups_for_its_threads_and_blocks_that_fill_tiles) {
  on_every_size(1, [](Run& run) {
    const int size = run.ranks().size();
    const auto shape_for = [&](std::int32_t rows, std::int64_t anchors, std::int64_t n_items) {
      detail::Csr matrix(rows, 1, anchors);
      matrix.offsets[rows] = anchors;
      return detail::choose_strata_shape(matrix, 20, n_items, run.ranks());
    };
    const detail::GridShape large = shape_for(60'000, 1'200'000, 100'000);
    CHECK(large.col_bands == 16 * size && large.row_bands >= 16);
    const detail::GridShape small = shape_for(100, 2000, 100'000);
    CHECK(small.row_bands * small.col_bands * 256 <= 2000);
    CHECK(shape_for(60'000, 1'200'000, 3).col_bands == 1);
  });
}

TEST(robirank_holds_out_the_same_likes_on_any_number_of_ranks) {
  std::vector<std::int32_t> alone;
  on_every_size(1, [&](Run& run) {
    const Clicks clicks = share_of_camps(6000, 96, run);
    // So many items cap the sample at 3,000 users.
    detail::Csr events = detail::sort_into_rows(clicks.events(), clicks.n_users, 150'000, 0, run);
    const detail::Buffer<std::int32_t> sizes = detail::row_sizes(events);
    events = detail::hold_out(events, std::nullopt, {detail::Split::kRandom, 5}, run).value().events;
    int sampled = 0;
    for (std::int32_t user = 0; user < events.rows; ++user) sampled += events.row_size(user) < sizes[user] ? 1 : 0;
    CHECK(run.ranks().sum(sampled) == 3000);
    const std::vector<std::int32_t> left = run.ranks().allgatherv<std::int32_t>(events.indices);
    if (run.ranks().is_single()) alone = left;
    CHECK(run.ranks().rank() != 0 || left == alone);
  });
}

}  // namespace
}  // namespace parlearn::test
