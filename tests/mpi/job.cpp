// Runs every test, or those whose names contain the first argument. The first failure on any rank ends the job.
#include "job.hpp"

#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <thread>

#include "distributed/mpi_transport.hpp"

namespace parlearn::test {
namespace {

// Of each size; null on the ranks beyond it.
std::map<int, MPI_Comm> comms;
std::map<int, std::unique_ptr<detail::Transport>> transports;

void sleep_until_all_arrive() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void form_groups() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int size = 1; size <= job_size(); ++size) {
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comms[size]);
    if (rank < size) transports[size] = detail::make_mpi_transport(comms[size]);
    sleep_until_all_arrive();
  }
}

}  // namespace

int job_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void on_comm(int size, const std::function<void(MPI_Comm)>& body) {
  if (size > job_size()) fail(__FILE__, __LINE__, "this test needs " + std::to_string(size) + " ranks");
  if (comms[size] != MPI_COMM_NULL) body(comms[size]);
  sleep_until_all_arrive();
}

void on_transport(int size, const std::function<void(detail::Transport&)>& body) {
  on_comm(size, [&](MPI_Comm /*comm*/) { body(*transports[size]); });
}

void on_ranks(int size, int threads, const std::function<void(detail::Run&)>& body) {
  on_transport(size, [&](detail::Transport& transport) {
    RunContext context;
    context.n_jobs = threads;
    detail::Run run(context, &transport);
    run.ranks().collective_scope("test", [&] { body(run); });
  });
}

void on_every_size(int threads, const std::function<void(detail::Run&)>& body) {
  for (int size = 1; size <= job_size(); ++size) on_ranks(size, threads, body);
}

}  // namespace parlearn::test

// NOLINTNEXTLINE(bugprone-exception-escape): an escaping exception rightly fails the run
int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  parlearn::test::form_groups();
  const int status = parlearn::test::run_tests(argc > 1 ? argv[1] : "", true);
  std::cout.flush();
  if (status != 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // for the other ranks to say why
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  parlearn::test::transports.clear();
  MPI_Finalize();
  return 0;
}
