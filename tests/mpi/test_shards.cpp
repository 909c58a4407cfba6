#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <set>

#include "distributed/mpi_transport.hpp"
#include "job.hpp"
#include "parlearn/event_log.hpp"
#include "parlearn/mpi.hpp"
#include "parlearn/partial_fit.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "recommenders/shards/distribute.hpp"
#include "recommenders/shards/shards.hpp"

namespace parlearn::test {
namespace {

namespace fs = std::filesystem;
using detail::RecommenderAccess;
using detail::Run;
using Refused = std::invalid_argument;

struct Row {
  std::int64_t user;
  std::int64_t item;
  double value;
};
using EventRows = std::vector<Row>;
enum class Ids : std::uint8_t { kIntegers, kText, kNone };

// Distinct pairs, of which one user has the most.
EventRows random_rows(int n_users, int n_items, std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::set<std::pair<int, int>> seen;
  EventRows rows;
  while (rows.size() < size) {
    const int user = static_cast<int>(random() % 2 == 0 ? 0 : random() % n_users);
    const int item = static_cast<int>(random() % n_items);
    if (seen.emplace(user, item).second) rows.push_back({3 * user + 1, 2 * item, static_cast<double>(random() % 5)});
  }
  rows[0].value = 4;
  return rows;
}

// Rank 1 gets none.
EventRows rows_of(const EventRows& all, int rank, int size) {
  EventRows own;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const int holder = static_cast<int>(at * size / all.size());
    if ((holder == 1 ? 0 : holder) == rank) own.push_back(all[at]);
  }
  return own;
}

// Numbers its ids as they come.
class Part {
 public:
  Part(const EventRows& rows, Ids ids) {
    for (const Row& row : rows) values_.push_back(row.value);
    data_.user_ids = encode(rows, &Row::user, ids, users_);
    data_.item_ids = encode(rows, &Row::item, ids, items_);
    data_.events = {users_, items_, values_};
  }
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  [[nodiscard]] const Interactions& data() const { return data_; }

 private:
  static IdMap encode(const EventRows& rows, std::int64_t Row::* side, Ids ids, std::vector<std::int32_t>& indices) {
    std::map<std::int64_t, std::int32_t> known;
    std::vector<std::int64_t> integers;
    std::vector<std::string> texts;
    for (const Row& row : rows) {
      const auto [entry, is_new] = known.emplace(row.*side, known.size());
      indices.push_back(ids == Ids::kNone ? static_cast<std::int32_t>(row.*side) : entry->second);
      if (is_new) integers.push_back(row.*side);
      if (is_new) texts.push_back(std::to_string(row.*side));
    }
    if (ids == Ids::kNone || rows.empty()) return {};
    return ids == Ids::kText ? IdMap(texts) : IdMap(integers);
  }

  std::vector<std::int32_t> users_;
  std::vector<std::int32_t> items_;
  std::vector<double> values_;
  Interactions data_;
};

std::int64_t id_of(const IdMap& ids, std::int32_t index) {
  return ids.is_text() ? std::stoll(std::string(ids.text(index))) : ids.integer(index);
}

bool ascends(const IdMap& ids) {
  for (std::int32_t at = 1; at < ids.size(); ++at) {
    if (ids.is_text() ? ids.text(at - 1) >= ids.text(at) : ids.integer(at - 1) >= ids.integer(at)) return false;
  }
  return true;
}

using Pairs = std::map<std::pair<std::int64_t, std::int64_t>, float>;

Pairs pairs_of(const EventRows& rows) {
  Pairs pairs;
  for (const Row& row : rows) pairs[{row.user, row.item}] = static_cast<float>(row.value);
  return pairs;
}

Pairs pairs_of(const Recommender& model) {
  Pairs pairs;
  const std::optional<detail::Csr>& events = RecommenderAccess::state(model).events;
  for (std::int32_t user = 0; events && user < events->rows; ++user) {
    for (std::int64_t at = events->offsets[user]; at < events->offsets[user + 1]; ++at) {
      pairs[{id_of(model.user_ids(), user), id_of(model.item_ids(), events->indices[at])}] = events->values[at];
    }
  }
  return pairs;
}

std::string bytes_of(const Recommender& model, bool events = true) {
  std::string bytes;
  detail::encode_recommender(model, {events}, {}).write([&](std::string_view part) { bytes += part; });
  return bytes;
}

const RunContext& two_threads() {
  static const RunContext context{2, {}, {}};
  return context;
}

// A communicator's ranks, and a file that they share. Most calls use its run, since a new transport is slow to make
// where ranks outnumber cores.
struct Job {
  explicit Job(MPI_Comm ranks) : transport(detail::make_mpi_transport(ranks)) {
    int process = getpid();
    run.ranks().collective_scope("naming", [&] { run.ranks().broadcast(&process, 1); });
    path = fs::temp_directory_path() / ("parlearn-shards-" + std::to_string(process));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    std::error_code ignored;
    if (rank == 0) fs::remove(path, ignored);
  }

  [[nodiscard]] Part part(const EventRows& all, Ids ids = Ids::kIntegers) const {
    return {rows_of(all, rank, size), ids};
  }

  [[nodiscard]] Recommender reloaded(const Recommender& model) const {
    detail::save_shards(model, path, {}, {}, run);
    std::ifstream file(path, std::ios::binary);
    const std::string saved(std::istreambuf_iterator<char>(file), {});
    const Recommender loaded = load(path);
    run.ranks().collective_scope("loaded", [] {});
    CHECK(saved == bytes_of(loaded));
    return loaded;
  }

  std::unique_ptr<detail::Transport> transport;
  mutable Run run{two_threads(), transport.get()};
  int rank = transport->rank();
  int size = transport->size();
  fs::path path;
};

MatrixFactorizationOptions quick_als() {
  MatrixFactorizationOptions options;
  options.solver = "als";
  options.n_factors = 3;
  options.regularization = 0.1;
  options.max_iter = 2;
  options.biases = false;  // so that the stored events are the values
  return options;
}

ImplicitAlsOptions quick_implicit() {
  ImplicitAlsOptions options;
  options.n_factors = 3;
  options.regularization = 1;
  options.max_iter = 2;
  return options;
}

void check_same_figures(const Evaluation& actual, const Evaluation& expected) {
  for (const auto count : {&Evaluation::n_events, &Evaluation::n_ranked_users, &Evaluation::unknown_users,
                           &Evaluation::unknown_items, &Evaluation::seen_pairs}) {
    CHECK(actual.*count == expected.*count);
  }
  for (const auto metric : {&RankingMetrics::precision, &RankingMetrics::recall, &RankingMetrics::ndcg,
                            &RankingMetrics::map, &RankingMetrics::coverage, &RankingMetrics::mrr}) {
    CHECK_NEAR(actual.ranking.*metric, expected.ranking.*metric, 1e-12);
    CHECK_NEAR(actual.popularity.*metric, expected.popularity.*metric, 1e-12);
  }
  CHECK(actual.known.n_ranked_users == expected.known.n_ranked_users);
  CHECK_NEAR(actual.ranking.standard_errors.ndcg, expected.ranking.standard_errors.ndcg, 1e-12);
  CHECK(actual.ratings.has_value() == expected.ratings.has_value());
  if (!actual.ratings || !expected.ratings) return;
  CHECK_NEAR(actual.ratings->model.rmse, expected.ratings->model.rmse, 1e-12);
  CHECK_NEAR(actual.ratings->biases.mae, expected.ratings->biases.mae, 1e-12);
}

void check_round_trip(const Job& job, const EventRows& rows, Ids ids, bool gather, bool implicit) {
  const Part part = job.part(rows, ids);
  const detail::ModelSettings settings = implicit ? detail::ModelSettings(quick_implicit()) : quick_als();
  const Recommender model = detail::fit_parts(part.data(), settings, {{}, {}, gather}, job.run).model;
  const Recommender loaded = job.reloaded(model);
  CHECK(pairs_of(loaded) == pairs_of(rows));
  CHECK(ascends(loaded.user_ids()) && ascends(loaded.item_ids()));
  const Part whole(rows, ids);
  const Recommender single = fit_implicit_als(whole.data(), quick_implicit());
  CHECK(loaded.user_ids().size() == single.user_ids().size() && loaded.item_ids().size() == single.item_ids().size());
  CHECK(mpi::share_of(model).total_users == loaded.user_ids().size());
  if (gather) CHECK(bytes_of(model, false) == bytes_of(loaded, false));

  const mpi::Share share = mpi::share_of(model);
  for (std::int32_t user = share.first_user; user < share.end_user; ++user) {
    const IdMap& own = model.user_ids();
    const std::int32_t same =
        own.is_text() ? loaded.user_ids().find(own.text(user)) : loaded.user_ids().find(own.integer(user));
    CHECK(model.recommend({&user, 1}).scores == loaded.recommend({&same, 1}).scores);
  }

  const EventRows test = random_rows(50, 40, 120, 9);
  const Evaluation expected = evaluate(loaded, Part(test, ids).data());
  const auto figures = [&](const Recommender& scored) {
    return detail::evaluate_parts(scored, job.part(test, ids).data(), {}, Duplicates::kError, job.run).figures;
  };
  check_same_figures(figures(model), expected);
  if (gather) check_same_figures(figures(loaded), expected);
}

TEST(shards_save_and_evaluate_as_one_process) {
  for (int size = 1; size <= job_size(); ++size) {
    on_comm(size, [&](MPI_Comm comm) {
      const Job job(comm);
      check_round_trip(job, random_rows(40, 30, 300, size), static_cast<Ids>(size % 3), true, size % 2 == 0);
      check_round_trip(job, random_rows(40, 30, 300, size), static_cast<Ids>((size + 1) % 3), false, size % 2 == 1);
    });
  }
}

TEST(shards_evaluate_lists_as_one_process) {
  on_comm(job_size(), [](MPI_Comm comm) {
    const Job job(comm);
    const EventRows lists = random_rows(45, 35, 400, 1);
    const EventRows train = random_rows(40, 30, 300, 2);
    const EventRows test = random_rows(50, 40, 200, 3);
    for (const Ids ids : {Ids::kNone, Ids::kIntegers, Ids::kText}) {
      const Evaluation shared = mpi::evaluate_lists(comm, job.part(lists, ids).data(), job.part(train, ids).data(),
                                                    job.part(test, ids).data());
      // Distributing renumbers the items, and their numbers break the ties that decide coverage.
      check_same_figures(shared, mpi::evaluate_lists(MPI_COMM_SELF, Part(lists, ids).data(), Part(train, ids).data(),
                                                     Part(test, ids).data()));
      const Evaluation plain = evaluate_lists(Part(lists, ids).data(), Part(train, ids).data(), Part(test, ids).data());
      CHECK_NEAR(shared.ranking.ndcg, plain.ranking.ndcg, 1e-12);
      CHECK_NEAR(shared.popularity.ndcg, plain.popularity.ndcg, 1e-12);
    }
  });
}

TEST(shards_outnumber_users_and_items) {
  on_comm(job_size(), [](MPI_Comm comm) {
    const Job job(comm);
    check_round_trip(job, random_rows(2, 2, 3, 1), Ids::kText, false, true);
    check_round_trip(job, random_rows(2, 2, 3, 1), Ids::kIntegers, true, false);
    check_round_trip(job, random_rows(400, 30, 34, 1), Ids::kNone, false, false);  // one user has about half
  });
}

// Enough for several rounds of distributing, and of merging ids.
TEST(shards_distribute_many_events_evenly_and_in_order) {
  constexpr std::int32_t kSize = 600'000;
  on_ranks(3, 1, [](Run& run) {
    const int rank = run.ranks().rank();
    std::vector<std::int64_t> ids(40'000);
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = static_cast<std::int64_t>((at * 7919) % ids.size()) - 5;
    std::vector<std::int32_t> users(kSize * rank / 2);
    std::vector<double> values(users.size());
    for (std::size_t at = 0; at < users.size(); ++at) {
      users[at] = static_cast<std::int32_t>(at % 39'000);
      values[at] = (rank * 1e6) + static_cast<double>(at) + 0.1;
    }
    const detail::LocalEvents local =
        detail::distribute_events({{users, users, values}, IdMap(ids), IdMap(ids)}, nullptr, run);
    CHECK(local.owners.total() == 40'000);
    CHECK(run.ranks().sum(local.size) == kSize * 3 / 2);
    CHECK(std::abs(local.size - (kSize / 2)) < 30);
    CHECK(std::is_sorted(local.doubles.begin(), local.doubles.end()));
    for (std::int64_t at = 0; at < local.size; ++at) {
      const std::int64_t id = ids[static_cast<std::int64_t>(local.doubles[at]) % 1'000'000 % 39'000];
      CHECK(local.user_ids.integer(local.users[at]) == id && local.item_ids.integer(local.items[at]) == id);
    }
  });
}

TEST(shards_stream_large_tensors_into_one_file) {
  on_comm(3, [](MPI_Comm comm) {
    const Job job(comm);
    const auto filled = [](std::int64_t first, std::int64_t rows) {
      detail::Matrix matrix(rows, 101);
      for (std::int64_t at = 0; at < rows * 101; ++at)
        matrix.row(at / 101)[at % 101] = static_cast<float>((first * 101) + at);
      return matrix;
    };
    Run& run = job.run;
    const detail::Matrix own = filled(std::int64_t{12'000} * job.rank, 12'000);
    run.ranks().collective_scope("save", [&] {
      detail::ContainerWriter file("test");
      file.add_shares(run.ranks(), [&](detail::ContainerWriter& share) { share.add_matrix("rows", own); });
      file.save(job.path, run);
    });
    if (job.rank != 0) return;
    const detail::Matrix read = detail::ContainerReader(detail::open_file(job.path)).matrix("rows", 36'000, 101);
    CHECK(std::equal(read.row(0), read.row(36'000), filled(0, 36'000).row(0)));
  });
}

TEST(shards_merge_repeats_across_ranks) {
  const EventRows rows{{7, 1, 1}, {7, 2, 5}, {9, 1, 4}, {7, 1, 2}, {8, 2, 3}, {9, 1, 1}, {7, 1, 6}, {8, 1, 2}};
  for (const int size : {1, 4}) {
    on_transport(size, [&](detail::Transport& transport) {
      const Part part(rows_of(rows, transport.rank(), size), Ids::kText);
      const auto fit = [&](Duplicates policy) {
        Run run(two_threads(), &transport);
        return detail::fit_parts(part.data(), quick_als(), {part.data(), {}, false, policy}, run);
      };
      const auto check = [&](Duplicates policy, double first, double second) {
        const detail::PartsFit result = fit(policy);
        CHECK(result.repeats == 3 && result.validation_repeats == 3 && result.model.n_events() == 5);
        const Pairs expected = pairs_of(EventRows{{7, 1, first}, {7, 2, 5}, {9, 1, second}, {8, 2, 3}, {8, 1, 2}});
        for (const auto& [pair, value] : pairs_of(result.model)) CHECK(expected.at(pair) == value);
      };
      check(Duplicates::kLast, 6, 1);
      check(Duplicates::kSum, 9, 5);
      check(Duplicates::kMean, 3, 2.5);
      CHECK_THROWS(Refused, "in the validation data, the pair", fit(Duplicates::kError));
    });
    on_comm(size, [&](MPI_Comm comm) {
      CHECK_THROWS(Refused, R"(user "7" and item "1" occurs more than once (duplicate rows: 3))",
                   mpi::fit_implicit_als(comm, Job(comm).part(rows, Ids::kText).data(), quick_implicit()));
    });
  }
}

TEST(shards_merge_the_logs_of_ranks_as_one_log) {
  // The value is also the time, so the latest is the largest.
  const EventRows rows{{7, 1, 6}, {7, 2, 5}, {9, 1, 4}, {7, 1, 2}, {8, 2, 3}, {9, 1, 1}, {7, 1, 1}, {8, 1, 2}};
  on_comm(4, [&](MPI_Comm comm) {
    const Job job(comm);
    const Part part(rows_of(rows, job.rank, job.size), Ids::kText);
    const Interactions& raw = part.data();
    const Times times{TimeKind::kNumbers, {}, {raw.events.values.doubles(), raw.events.values.size()}};
    std::optional<EventLog> log;
    if (!raw.events.users.empty())
      log.emplace(Occurrences{raw.events, times}, EventLogOptions{raw.user_ids, raw.item_ids});
    const Recommender model =
        job.reloaded(mpi::fit_implicit_als(comm, log ? log->interactions() : raw, quick_implicit()));
    CHECK(pairs_of(model) == pairs_of(EventRows{{7, 1, 6}, {7, 2, 5}, {9, 1, 4}, {8, 2, 3}, {8, 1, 2}}));
    const std::optional<detail::Timeline>& timeline = RecommenderAccess::state(model).timeline;
    const std::vector<double> expected{1, 2, 5, 6, 2, 3, 1, 4};
    CHECK(timeline && std::equal(expected.begin(), expected.end(), timeline->times.begin(), timeline->times.end()));
  });
}

TEST(shards_validate_on_ids_that_other_ranks_know) {
  on_comm(4, [](MPI_Comm comm) {
    const Job job(comm);
    const EventRows held_out = random_rows(50, 40, 100, 2);
    const Part validation(held_out, Ids::kIntegers);
    mpi::FitExtras extras;
    if (job.rank == 1) extras.validation = validation.data();
    MatrixFactorizationOptions options = quick_als();
    options.biases = true;
    const Recommender model =
        mpi::fit_matrix_factorization(comm, job.part(random_rows(40, 30, 300, 1)).data(), options, {}, extras);
    const Evaluation figures = evaluate(job.reloaded(model), validation.data());
    check_same_figures(mpi::evaluate(comm, model, job.part(held_out).data()), figures);
    mpi::save(comm, model, job.path, {false});
    if (job.rank == 0) CHECK(bytes_of(load(job.path)) == bytes_of(model, false));
    CHECK_NEAR(model.history().back().validation.value_or(0), figures.ratings.value_or(RatingEvaluation{}).model.rmse,
               1e-4);
  });
}

TEST(shards_start_warm_from_users_that_change_owner) {
  on_comm(4, [](MPI_Comm comm) {
    const Job job(comm);
    const Recommender earlier = mpi::fit_matrix_factorization(comm, job.part(random_rows(40, 30, 300, 1)).data(),
                                                              quick_als(), {}, {{}, {}, false});
    const Part later = job.part(random_rows(90, 30, 400, 2));
    const auto factors = [&](const std::optional<Recommender>& start) {
      const Recommender model = detail::fit_parts(later.data(), quick_als(), {{}, start, true}, job.run).model;
      const MatrixView<const float> users = model.user_factors();
      return std::vector<float>(users.row(0), users.row(users.rows()));
    };
    const std::vector<float> warm = factors(earlier);
    CHECK(warm == factors(job.reloaded(earlier)));
    CHECK(warm != factors(std::nullopt));
    CHECK_THROWS(
        Refused, "warm_start needs the whole model",
        fit_matrix_factorization(Part(random_rows(9, 9, 9, 1), Ids::kIntegers).data(), quick_als(), {}, {{}, earlier}));
  });
}

TEST(shards_refuse_what_needs_another_rank) {
  on_comm(3, [](MPI_Comm comm) {
    const Job job(comm);
    const EventRows rows = random_rows(40, 30, 300, 1);
    const Part part = job.part(rows);
    const Part whole(rows, Ids::kIntegers);
    const Recommender gathered = mpi::fit_implicit_als(comm, part.data(), quick_implicit());
    const Recommender own = mpi::fit_implicit_als(comm, part.data(), quick_implicit(), {}, {{}, {}, false});
    const mpi::Share share = mpi::share_of(gathered);
    CHECK(share.bytes_sent > 0);
    const std::int32_t other = share.end_user % share.total_users;
    CHECK_THROWS(Refused, "which are on rank " + std::to_string((job.rank + 1) % 3), gathered.recommend({&other, 1}));
    CHECK(gathered.recommend({&other, 1}, {10, false, {}, {}}).cold[0] == 0);
    CHECK_THROWS(Refused, "own users", own.recommend({&kUnknown, 1}));
    CHECK_THROWS(Refused, "own users", own.predict({&kUnknown, 1}, {&kUnknown, 1}));
    CHECK_THROWS(Refused, "save on all ranks", save(gathered, job.path));
    CHECK_THROWS(Refused, "save on all ranks", save(own, job.path, {false}));
    CHECK_THROWS(Refused, "evaluate on all ranks", evaluate(gathered, whole.data()));
    CHECK_THROWS(Refused, "warm_start", partial_fit(gathered, whole.data()));
    CHECK_THROWS(Refused, "other ranks than these", mpi::save(MPI_COMM_SELF, own, job.path));
    CHECK_THROWS(Refused, "the same fit", mpi::save(comm, job.rank == 0 ? own : gathered, job.path));
    CHECK_THROWS(std::runtime_error, "No such file", mpi::save(comm, own, job.path / "no" / "folder"));
    CHECK_THROWS(Refused, "user ids are text, but the model's are integers",
                 mpi::evaluate(comm, own, job.part(rows, Ids::kText).data()));
  });
}

TEST(shards_refuse_one_ranks_bad_input_on_all) {
  on_comm(3, [](MPI_Comm comm) {
    const Job job(comm);
    EventRows rows = random_rows(40, 30, 300, 1);
    MatrixFactorizationOptions options = quick_als();
    const auto fit = [&](Ids ids) { return mpi::fit_matrix_factorization(comm, job.part(rows, ids).data(), options); };
    CHECK_THROWS(Refused, "item ids must be of one type, but they are text on rank 2 and integers on rank 0",
                 fit(job.rank == 2 ? Ids::kText : Ids::kNone));
    options.regularization = job.rank == 1 ? 0.25 : 0.5;
    CHECK_THROWS(Refused, "regularization must be the same on every rank, but it is 0.5 on rank 0 and 0.25 on rank 1",
                 fit(Ids::kText));
    options = quick_als();
    rows.back().value = NAN;
    CHECK_THROWS(Refused, "the value nan", fit(Ids::kText));
    rows.clear();
    CHECK_THROWS(Refused, "no events", fit(Ids::kText));
  });
}

}  // namespace
}  // namespace parlearn::test
