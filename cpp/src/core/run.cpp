#include "core/run.hpp"

#include <omp.h>
#include <pthread.h>

#include <cmath>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <string>

#include "parlearn/config.hpp"
#include "parlearn/errors.hpp"
#include "ranks/ranks.hpp"
#include "support/flush_denormals.hpp"
#include "support/message.hpp"
#include "support/system_limits.hpp"

namespace parlearn {
namespace {

int within_quota(int cores) {
  static const double quota = std::ceil(detail::read_cgroup_limits().cores);
  return static_cast<int>(std::min<double>(cores, quota));
}

// The size of the calling thread's OpenMP pool, itself included.
int& pool_size() {
  thread_local int size = 1;
  return size;
}

void release_thread_pool() {
  omp_pause_resource_all(omp_pause_soft);
  pool_size() = 1;
}

}  // namespace

int default_thread_count() { return within_quota(omp_get_max_threads()); }

void enable_fork_safety() {
  // A child inherits libgomp's record of its workers but not the workers, and waits for them for ever.
  // Dismissing them before the fork makes both processes start new ones.
  static std::once_flag registered;
  std::call_once(registered, [] { pthread_atfork(release_thread_pool, nullptr, nullptr); });
}

namespace detail {
namespace {

constexpr int kMaxThreads = 4096;
constexpr std::chrono::milliseconds kPollInterval{100};

// Threads beyond the cores only wait for each other. Tests lift the cap, to try many threads on few cores.
int cap_at_core_count(int threads) {
  static const bool oversubscribe = std::getenv("PARLEARN_OVERSUBSCRIBE") != nullptr;
  if (oversubscribe || threads <= default_thread_count()) return threads;
  return std::min(threads, std::max(default_thread_count(), within_quota(omp_get_num_procs())));
}

int thread_count(int n_jobs, const Transport* transport) {
  if (n_jobs > kMaxThreads) {
    throw OptionError(option("n_jobs") + " must be at most " + std::to_string(kMaxThreads) + ", got " +
                      std::to_string(n_jobs));
  }
  if (n_jobs > 0) return cap_at_core_count(n_jobs);
  int cores = default_thread_count();
  if (transport != nullptr) {
    cores = std::min(cores, within_quota(omp_get_num_procs()) / transport->ranks_on_these_cores());
  }
  return std::max(1, cores + std::min(0, n_jobs + 1));
}

}  // namespace

Run::Run(const RunContext& context, Transport* transport)
    : context_(context), threads_(1), ranks_(std::make_unique<Ranks>(transport)) {
  // One rank's refusal of n_jobs must reach the others.
  ranks_->collective_scope("the start of a call", [&] {
    threads_ = thread_count(context.n_jobs, transport);
    if (transport != nullptr) transport->require_thread_support(threads_);
  });
}

Run::~Run() = default;

double Run::seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

void Run::report(const Progress& progress) const {
  if (context_.on_progress) context_.on_progress(progress);
}

void Run::team(std::int64_t max_threads, const std::function<void(int, int)>& body) {
  std::exception_ptr first_error;
  failed_ = false;
  const auto member = [&](int thread, int team_size) {
    try {
      const FlushDenormals flush;
      body(thread, team_size);
    } catch (...) {
      if (!failed_.exchange(true)) first_error = std::current_exception();
    }
  };
  int wanted = static_cast<int>(std::min<std::int64_t>({threads_, startable_, max_threads}));
  if (wanted > pool_size()) {
    // OpenMP ends the process if it cannot start a thread. Half of those that can be leaves memory for the work.
    const int granted = pool_size() + (startable_threads(2 * (wanted - pool_size())) / 2);
    if (granted < wanted) wanted = startable_ = granted;
  }
  if (wanted <= 1) {
    member(0, 1);
  } else {
    const double start = seconds();
    // libgomp ends the threads that a region leaves out, so the whole pool enters it, and spare threads do nothing.
    pool_size() = std::clamp(pool_size(), wanted, threads_);
#pragma omp parallel num_threads(pool_size())
    if (omp_get_thread_num() < wanted) member(omp_get_thread_num(), std::min(wanted, omp_get_num_threads()));
    seconds_in_teams() += seconds() - start;
  }
  if (first_error) std::rethrow_exception(first_error);
}

bool Run::stopping(int thread) {
  if (thread == 0) check_interrupt();
  return failed_.load(std::memory_order_relaxed);
}

void Run::check_interrupt() {
  if ((!context_.should_stop && !ranks_->in_collective_scope()) || Clock::now() - last_poll_ < kPollInterval) return;
  check_interrupt_now();
}

void Run::check_interrupt_now() {
  if (context_.should_stop && context_.should_stop()) throw Interrupted();
  if (ranks_->in_collective_scope()) ranks_->check_remote_failure();
  last_poll_ = Clock::now();
}

}  // namespace detail
}  // namespace parlearn
