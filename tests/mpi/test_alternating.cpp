// ALS, CCD, CCD++ and implicit ALS on shares of the users, against one process.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "events/distributed_transpose.hpp"
#include "job.hpp"
#include "user_range.hpp"

namespace parlearn::test {
namespace {

using detail::Csr;
using detail::Run;

// Fits this rank's share, whose scores and losses must be those of `expected`, and whose items those of every rank.
template <class Options>
Recommender check_share(const UserRange& all, const Options& options, const Recommender& expected, Run& run,
                        const FitExtras& extras = {}) {
  const UserRange own = all.share(run.ranks());
  Recommender model = fit_on_ranks(own.data(), options, extras, run);
  CHECK(model.history().size() == expected.history().size());
  for (std::size_t pass = 0; pass < model.history().size(); ++pass) {
    CHECK_NEAR(model.history()[pass].loss, expected.history()[pass].loss, 1e-4);
  }
  for (std::int32_t user = 0; user < own.n_users; ++user) {
    for (std::int32_t item = 0; item < own.n_items; ++item) {
      CHECK_NEAR(score(model, user, item), score(expected, own.first + user, item), 1e-3);
    }
  }
  const std::vector<float> items = numbers_of(model.item_factors(), model.item_biases());
  std::vector<float> of_rank_0 = items;
  run.ranks().broadcast(of_rank_0.data(), static_cast<std::int64_t>(items.size()));
  CHECK(items == of_rank_0);
  return model;
}

MatrixFactorizationOptions for_ratings(const char* solver, std::int64_t n_factors, bool nonnegative = false) {
  MatrixFactorizationOptions options;
  options.solver = solver;
  options.n_factors = n_factors;
  options.regularization = 0.05;
  options.max_iter = 2;
  options.nonnegative = nonnegative;
  return options;
}

ImplicitAlsOptions for_clicks(const char* solver) {
  ImplicitAlsOptions options;
  options.solver = solver;
  options.n_factors = 5;
  options.regularization = 0.1;
  options.regularization_exponent = 0.5;
  options.max_iter = 2;
  return options;
}

template <class Body>
void for_each_family(const Body& body) {
  body(for_ratings("als", 18));
  body(for_ratings("ccd++", 3));
  body(for_clicks("cg"));
}

TEST(alternating_item_share_is_a_range_of_the_transpose) {
  // The first takes several slabs, and in the second every user has items on every rank.
  for (const UserRange& all : {all_users(30'000, 700, 200'000), all_users(21, 41, 780)}) {
    for (const int size : {2, 5}) {
      on_ranks(size, 2, [&](Run& run) {
        const UserRange own = all.share(run.ranks());
        detail::DistributedTranspose share(own.sorted(run), 0, run);
        detail::Matrix numbers(own.n_users, 2);
        for (std::int32_t user = 0; user < own.n_users; ++user)
          numbers.row(user)[1] = static_cast<float>(own.first + user);
        const detail::Matrix& partners = share.partner_rows(numbers, run);

        const Csr expected = detail::transpose(all.sorted(run), run);
        const Csr& entries = share.entries();
        const std::int64_t first = expected.offsets[share.first()];
        CHECK(run.ranks().exclusive_scan(entries.rows) == share.first() &&
              run.ranks().sum(entries.rows) == all.n_items);
        for (std::int32_t row = 0; row < entries.rows; ++row) {
          CHECK(entries.row_size(row) == expected.row_size(share.first() + row));
        }
        for (std::int64_t at = 0; at < entries.size(); ++at) {
          CHECK(partners.row(entries.indices[at])[1] == static_cast<float>(expected.indices[first + at]));
          CHECK(entries.values[at] == expected.values[first + at]);
        }
        const detail::Buffer<std::int32_t> uses = detail::column_sizes(entries, run);
        CHECK(std::count(uses.begin(), uses.end(), 0) == 0);
        const detail::Buffer<std::int32_t> counts = detail::row_sizes(expected);
        CHECK(entries.size() <= (expected.size() / size) + *std::max_element(counts.begin(), counts.end()) + 1);
      });
    }
  }
}

TEST(alternating_ranks_agree_with_one_process) {
  const UserRange all = all_users(120, 50, 1500);
  for_each_family([&](const auto& options) {
    const Recommender expected = fit_alone(all, options);
    on_every_size(1, [&](Run& run) { check_share(all, options, expected, run); });
  });
  on_ranks(3, 1, [&](Run& run) {
    for (const auto& options :
         {for_ratings("als", 4), for_ratings("ccd", 4), for_ratings("ccd", 4, true), for_ratings("ccd++", 3, true)}) {
      check_share(all, options, fit_alone(all, options), run);
    }
    check_share(all, for_clicks("cholesky"), fit_alone(all, for_clicks("cholesky")), run);
  });
}

TEST(alternating_takes_more_ranks_than_items) {
  const UserRange all = all_users(60, 4, 130);
  on_ranks(5, 1, [&](Run& run) {
    for_each_family([&](const auto& options) { check_share(all, options, fit_alone(all, options), run); });
  });
}

TEST(alternating_bits_do_not_depend_on_threads) {
  const UserRange all = all_users(8000, 1500, 300'000);
  for_each_family([&](auto options) {
    options.max_iter = 1;
    std::vector<std::vector<float>> results;
    for (const int threads : {1, 3}) {
      on_ranks(2, threads, [&](Run& run) {
        const Recommender model = fit_on_ranks(all.share(run.ranks()).data(), options, {}, run);
        results.push_back(numbers_of(model.user_factors(), model.user_biases()));
        results.push_back(numbers_of(model.item_factors(), model.item_biases()));
        if (threads > 1) CHECK(results[0] == results[2] && results[1] == results[3]);
      });
    }
  });
}

TEST(alternating_starts_warm) {
  const UserRange all = all_users(120, 50, 1500);
  on_ranks(4, 1, [&](Run& run) {
    for_each_family([&](const auto& options) {
      // The last ranks have only new users, and the last items are new.
      const FitExtras extras{std::nullopt, fit_alone(all_users(50, 30, 700), options)};
      check_share(all, options, fit_alone(all, options, extras), run, extras);
    });
  });
}

TEST(alternating_searches_choose_as_one_process_does) {
  const UserRange all = all_users(200, 60, 3000);
  on_ranks(2, 1, [&](Run& run) {
    for_each_family([&](auto options) {
      const auto check_search = [&] {
        CHECK(check_share(all, options, fit_alone(all, options), run).history().front().stage == "search");
      };
      options.max_iter.reset();
      check_search();
      options.regularization.reset();
      options.regularization_exponent.reset();
      check_search();
    });
  });
}

TEST(alternating_stops_early_on_the_callers_validation) {
  const UserRange all = all_users(120, 50, 1500);
  const UserRange held_out{make_ratings(60, 50, 600, 8, one_thread()), 120, 50};  // none on the last rank
  on_ranks(3, 1, [&](Run& run) {
    const UserRange own = held_out.share(run.ranks());
    for_each_family([&](auto options) {
      options.max_iter = 8;
      options.early_stopping = true;
      const Recommender expected = fit_alone(all, options, {held_out.ratings.events(), std::nullopt});
      const Recommender model = check_share(all, options, expected, run, {own.ratings.events(), std::nullopt});
      CHECK_NEAR(model.history().back().validation.value_or(-1), expected.history().back().validation.value_or(-2),
                 1e-3);
    });
  });
}

TEST(alternating_bad_value_reaches_every_rank) {
  const UserRange all = all_users(120, 50, 1500);
  on_transport(3, [&](detail::Transport& transport) {
    const RunContext context = one_thread();
    Run run(context, &transport);
    UserRange own = all.share(run.ranks());
    if (transport.rank() == 2) own.ratings.values[0] = 1e12F;
    const auto fit = [&] { fit_on_ranks(own.data(), for_clicks("cg"), {}, run); };
    CHECK_THROWS(std::invalid_argument, "a value of 1e+12", run.ranks().collective_scope("fit", fit));
  });
}

}  // namespace
}  // namespace parlearn::test
