#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "job.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/mpi.hpp"

namespace parlearn::test {
namespace {

using Fit = std::function<Recommender(MPI_Comm, const Interactions&, const RunContext&, const mpi::FitExtras&)>;

template <class Options, class Function>
Fit fit_with(Options options, Function function) {
  options.n_factors = 2;
  return [=](MPI_Comm comm, const Interactions& part, const RunContext& context, const mpi::FitExtras& extras) {
    return function(comm, part, options, context, extras);
  };
}

Fit factorization(const char* solver) {
  MatrixFactorizationOptions options;
  options.solver = solver;
  options.max_iter = 4;
  options.regularization = 0.05;
  options.early_stopping = true;
  return fit_with(options, mpi::fit_matrix_factorization);
}

// Each rank of a fit gets its model, unless the fit was stopped after `most_passes`.
std::optional<Recommender> fit_on(int size, const Fit& fit, const CheckpointOptions& checkpoint, int most_passes = -1) {
  std::optional<Recommender> model;
  on_comm(size, [&](MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const Ratings part = make_ratings_part(150, 80, 4000, rank, size);
    RunContext context;
    context.n_jobs = 1;
    context.on_progress = [&](const Progress& /*pass*/) {
      if (most_passes-- == 0) throw Interrupted();
    };
    mpi::FitExtras extras;
    extras.checkpoint = checkpoint;
    try {
      model = fit(comm, {part.events(), {}, {}}, context, extras);
    } catch (const Interrupted&) {
      model.reset();
    }
  });
  return model;
}

bool same_bits(MatrixView<const float> left, MatrixView<const float> right) {
  return std::equal(left.row(0), left.row(left.rows()), right.row(0), right.row(right.rows()));
}

void check_resuming(const Fit& fit, bool is_deterministic) {
  int first_process = getpid();
  MPI_Bcast(&first_process, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const auto path = std::filesystem::temp_directory_path() / ("parlearn-test-" + std::to_string(first_process));
  const CheckpointOptions kept{path, 0, true};
  const int size = std::min(3, job_size());
  const std::optional<Recommender> whole = fit_on(size, fit, {});
  int passes = whole ? static_cast<int>(whole->history().size()) : 0;
  MPI_Bcast(&passes, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const auto remove = [&] { on_comm(1, [&](MPI_Comm /*comm*/) { std::filesystem::remove(path); }); };

  // In the search, and in the fit's last pass.
  for (const int most : {2, passes - 3}) fit_on(size, fit, kept, most);
  const std::optional<Recommender> resumed = fit_on(size, fit, kept, is_deterministic ? 1 : -1);
  if (whole && is_deterministic) {
    CHECK(resumed && same_bits(resumed->user_factors(), whole->user_factors()));
    CHECK(same_bits(resumed->item_factors(), whole->item_factors()));
    CHECK(same_bits(load(path).user_factors(), whole->user_factors()));
    for (int pass = 0; pass < passes; ++pass) CHECK(resumed->history().at(pass).loss == whole->history()[pass].loss);
  }
  on_comm(1, [](MPI_Comm /*comm*/) {});  // waits for all ranks to have read it
  remove();

  fit_on(1, fit, kept, 1);
  fit_on(job_size(), fit, kept, 1);
  const std::optional<Recommender> moved = fit_on(std::min(2, size), fit, {path, {}, true});
  if (moved) CHECK_NEAR(moved->history().back().loss / whole->history().back().loss, 1, 0.1);
  remove();
}

TEST(checkpoints_of_sgd_resume_on_ranks) { check_resuming(factorization("sgd"), true); }
TEST(checkpoints_of_nomad_resume_on_ranks) { check_resuming(factorization("nomad"), false); }
TEST(checkpoints_of_als_resume_on_ranks) { check_resuming(factorization("als"), true); }
TEST(checkpoints_of_ccd_plus_plus_resume_on_ranks) { check_resuming(factorization("ccd++"), true); }

TEST(checkpoints_of_implicit_als_resume_on_ranks) {
  ImplicitAlsOptions options;
  options.max_iter = 4;
  options.regularization = 1;
  options.early_stopping = true;
  check_resuming(fit_with(options, mpi::fit_implicit_als), true);
}

TEST(checkpoints_of_robirank_resume_on_ranks) {
  RoBiRankOptions options;
  options.max_iter = 4;
  options.regularization = 0.05;
  options.early_stopping = true;
  check_resuming(fit_with(options, mpi::fit_robirank), true);
}

}  // namespace
}  // namespace parlearn::test
