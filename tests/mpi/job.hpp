#pragma once
// Every test runs on all the ranks of the job, which are five under ctest.
#include <mpi.h>

#include <functional>

#include "check.hpp"
#include "core/run.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::test {

/// Calls the body on the job's first `size` ranks, while the others sleep.
void on_comm(int size, const std::function<void(MPI_Comm)>& body);
void on_transport(int size, const std::function<void(detail::Transport&)>& body);

/// The same, within one collective call.
void on_ranks(int size, int threads, const std::function<void(detail::Run&)>& body);

/// on_ranks for each size, from 1 to the job's.
void on_every_size(int threads, const std::function<void(detail::Run&)>& body);

int job_size();

}  // namespace parlearn::test
