#pragma once
#include <string>

namespace parlearn::detail {

/// Bytes that the process may still take: the least that the machine, its cgroups and `ulimit -v` leave.
double available_memory();

/// How many of `count` further threads the system lets this process start, under its limits on memory and on tasks.
int startable_threads(int count);

/// What the process's cgroups allow. Infinity where there is no limit.
struct CgroupLimits {
  double cores;
  double free_bytes;
};

/// Reads cgroup v1 and v2 limits from the file system under `root`, which only tests change.
CgroupLimits read_cgroup_limits(const std::string& root = "");

}  // namespace parlearn::detail
