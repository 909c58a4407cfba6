// Times whole fits under mpiexec, and reports the error on a held-out twentieth. Each rank generates a part of the
// ratings that parlearn_bench_fit uses. Each round prints its passes and then its figures, as `name value` pairs.
#include <sys/resource.h>
#include <sys/time.h>

#include <array>
#include <cmath>
#include <csignal>
#include <ctime>

#include "common/harness.hpp"
#include "parlearn/mpi.hpp"

namespace parlearn::bench {
namespace {

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int n_ranks() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

double over_ranks(double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// While it lives, a timer takes half of the calling thread's time.
class HalfSpeed {
 public:
  HalfSpeed() {
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int /*signal*/) {
      for (const double end = now() + (0.5e-6 * kPeriodMicroseconds); now() < end;) {
      }
    };
    sigaction(SIGALRM, &action, nullptr);
    set_timer(kPeriodMicroseconds);
  }
  HalfSpeed(const HalfSpeed&) = delete;
  HalfSpeed& operator=(const HalfSpeed&) = delete;
  ~HalfSpeed() { set_timer(0); }

 private:
  static constexpr int kPeriodMicroseconds = 1000;

  static void set_timer(int microseconds) {
    const itimerval timer{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
};

template <class T>
std::vector<T> from_rank(int root, const std::vector<T>& values, std::int64_t first, MPI_Datatype type) {
  std::vector<T> copy(values.begin() + first, values.end());
  auto count = static_cast<int>(copy.size());
  MPI_Bcast(&count, 1, MPI_INT, root, MPI_COMM_WORLD);
  copy.resize(count);
  MPI_Bcast(copy.data(), count, type, root, MPI_COMM_WORLD);
  return copy;
}

// Over the ratings from `first` on. Every rank scores its own users' share of each rank's in turn.
double test_rmse(const Recommender& model, const Ratings& ratings, std::int64_t first) {
  const mpi::Share share = mpi::share_of(model);
  double squares = 0;
  double count = 0;
  for (int root = 0; root < n_ranks(); ++root) {
    const Ratings test{from_rank(root, ratings.users, first, MPI_INT32_T),
                       from_rank(root, ratings.items, first, MPI_INT32_T),
                       from_rank(root, ratings.values, first, MPI_FLOAT)};
    Ratings own;
    for (std::size_t event = 0; event < test.users.size(); ++event) {
      const std::int32_t user = model.user_ids().find(test.users[event]);
      if (user < share.first_user || user >= share.end_user) continue;
      own.users.push_back(user);
      own.items.push_back(model.item_ids().find(test.items[event]));
      own.values.push_back(test.values[event]);
    }
    squares += squared_error(model, own.events());
    count += static_cast<double>(own.values.size());
  }
  return std::sqrt(over_ranks(squares, MPI_SUM) / over_ranks(count, MPI_SUM));
}

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

void print_passes(const std::vector<Progress>& history) {
  for (const Progress& pass : history) {
    std::cout << "pass " << pass.iteration << " stage " << pass.stage << " seconds " << pass.seconds << " loss "
              << pass.loss;
    if (pass.validation) std::cout << " validation " << *pass.validation;
    std::cout << '\n';
  }
}

// Set-up is all but the passes, of which the first is taken to last as long as the others. Waiting and bytes are
// means over the ranks, and memory is the largest rank's, its generated part included.
void print_figures(const Recommender& model, double seconds) {
  const std::vector<Progress>& history = model.history();
  const auto passes = static_cast<double>(history.size());
  const double pass_seconds = passes > 1 ? (history.back().seconds - history.front().seconds) / (passes - 1) : NAN;
  const mpi::Share share = mpi::share_of(model);
  const double waiting = share.seconds_waiting / seconds;
  const std::array<std::pair<const char*, double>, 9> figures{{
      {"seconds", seconds},
      {"setup_seconds", seconds - (passes * pass_seconds)},
      {"passes", passes},
      {"pass_seconds", pass_seconds},
      {"waiting", over_ranks(waiting, MPI_SUM) / n_ranks()},
      {"most_waiting", over_ranks(waiting, MPI_MAX)},
      {"idle", over_ranks(share.seconds_idle / seconds, MPI_SUM) / n_ranks()},
      {"bytes_sent", over_ranks(static_cast<double>(share.bytes_sent), MPI_SUM) / n_ranks()},
      {"peak_bytes", over_ranks(peak_bytes(), MPI_MAX)},
  }};
  std::cout << "fit ranks " << n_ranks();
  for (const auto& [name, value] : figures) std::cout << ' ' << name << ' ' << value;
}

void time_fit(const Flags& flags) {
  const Ratings ratings = make_ratings_part(flags.number("--users"), flags.number("--items"), flags.number("--ratings"),
                                            own_rank(), n_ranks(), 0, flags.context());
  const auto size = static_cast<std::int64_t>(ratings.values.size());
  const std::int64_t n_train = size - (size / 20);
  const Interactions train{slice(ratings, 0, n_train), IdMap::range(flags.number<std::int32_t>("--users")),
                           IdMap::range(flags.number<std::int32_t>("--items"))};
  mpi::FitExtras extras;
  extras.gather = flags.number("--gather") != 0;
  if (flags.number("--validate") != 0) {
    extras.validation = Interactions{slice(ratings, n_train, size - n_train), train.user_ids, train.item_ids};
  }
  MatrixFactorizationOptions options;
  const auto fit_once = [&] {
    std::optional<HalfSpeed> half_speed;
    if (flags.number("--slow-rank") == own_rank()) half_speed.emplace();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    // One rank is the yardstick, so it makes the ordinary call.
    const Recommender model =
        n_ranks() == 1 && !extras.validation
            ? parlearn::fit_matrix_factorization(train, options, flags.context())
            : mpi::fit_matrix_factorization(MPI_COMM_WORLD, train, options, flags.context(), extras);
    const double seconds = over_ranks(now() - start, MPI_MAX);
    half_speed.reset();
    print_passes(model.history());
    print_figures(model, seconds);
    const double error = test_rmse(model, ratings, n_train);
    std::cout << " solver " << options.solver << " test_rmse " << error << '\n' << std::flush;
  };
  for (std::int64_t round = 0; round < flags.number("--rounds"); ++round) {
    for (const Flags& length : flags.each("--max-iter")) {
      for (const Flags& chosen : length.each("--solver")) {
        options = chosen.fit_options<MatrixFactorizationOptions>();
        options.solver = chosen.text("--solver");
        fit_once();
      }
    }
  }
}

}  // namespace
}  // namespace parlearn::bench

// --slow-rank halves the speed of that rank's first thread. --validate 1 measures the held-out error during the fit.
// --solver and --max-iter take lists, such as sgd,nomad. The peak of memory is that of all fits so far.
int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  if (parlearn::bench::own_rank() != 0) std::cout.setstate(std::ios::failbit);
  const int status = parlearn::bench::run(argc, argv,
                                          {{"--solver", "sgd"},
                                           {"--factors", "100"},
                                           {"--regularization", "0.05"},
                                           {"--max-iter", "12"},
                                           {"--gather", "1"},
                                           {"--validate", "0"},
                                           {"--slow-rank", "-1"}},
                                          parlearn::bench::time_fit);
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
  return 0;
}
