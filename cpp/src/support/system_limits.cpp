#include "support/system_limits.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

namespace parlearn::detail {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// A file's first word, if it is a positive number. "max" and -1 mean no limit.
std::optional<double> first_number(const std::string& path) {
  std::int64_t number = 0;
  if (std::ifstream(path) >> number && number > 0) return static_cast<double>(number);
  return std::nullopt;
}

// The word after the first `key` in a file; an empty key stands for the first word.
std::optional<double> number_after(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  std::int64_t number = 0;
  for (std::string word; file >> word;) {
    if ((key.empty() || word == key) && file >> number) return static_cast<double>(number);
  }
  return std::nullopt;
}

void apply_folder(const std::string& folder, CgroupLimits& limits) {
  const auto limit_cores = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota && period) limits.cores = std::min(limits.cores, *quota / *period);
  };
  limit_cores(first_number(folder + "/cpu.max"), number_after(folder + "/cpu.max", ""));
  limit_cores(first_number(folder + "/cpu.cfs_quota_us"), first_number(folder + "/cpu.cfs_period_us"));

  // Usage counts the page cache, which the kernel gives back on demand: count only anonymous and shared memory.
  const auto limit_memory = [&](const char* limit_file, const char* anonymous_key, const char* shared_key) {
    if (const auto limit = first_number(folder + limit_file)) {
      const auto usage = [&](const char* key) { return number_after(folder + "/memory.stat", key).value_or(0); };
      const double used = usage(anonymous_key) + usage(shared_key);
      limits.free_bytes = std::min(limits.free_bytes, *limit - used);
    }
  };
  limit_memory("/memory.max", "anon", "shmem");
  limit_memory("/memory.high", "anon", "shmem");  // past it, the kernel all but stops the process
  limit_memory("/memory.limit_in_bytes", "total_rss", "total_shmem");
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits{kUnlimited, kUnlimited};
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is id:controllers:path, with no controllers in version 2. Every ancestor's limit holds too.
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + line.substr(first + 1, second - first - 1);
    std::string path = line.substr(second + 1);
    apply_folder(mount + path, limits);
    for (std::size_t slash = path.rfind('/'); slash != std::string::npos; slash = path.rfind('/')) {
      path.resize(slash);
      apply_folder(mount + path, limits);
    }
  }
  return limits;
}

int startable_threads(int count) {
  // Not std::thread, whose threads call the allocator, which would reserve an arena for each.
  const auto wait_for_all = [](void* gate) -> void* {
    const std::scoped_lock passed(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> threads(count);
  std::mutex gate;
  int started = 0;
  {
    const std::scoped_lock closed(gate);
    while (started < count && pthread_create(&threads[started], nullptr, wait_for_all, &gate) == 0) ++started;
  }
  for (int thread = 0; thread < started; ++thread) pthread_join(threads[thread], nullptr);
  return started;
}

double available_memory() {
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  double bytes = page * static_cast<double>(sysconf(_SC_PHYS_PAGES));
  if (const auto kilobytes = number_after("/proc/meminfo", "MemAvailable:")) {
    bytes = 1024 * (*kilobytes + number_after("/proc/meminfo", "SwapFree:").value_or(0));
  }
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
    const double mapped = page * first_number("/proc/self/statm").value_or(0);
    bytes = std::min(bytes, static_cast<double>(address_space.rlim_cur) - mapped);
  }
  return std::max(0.0, std::min(bytes, read_cgroup_limits().free_bytes));
}

}  // namespace parlearn::detail
