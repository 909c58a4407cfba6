#pragma once
#include <string>
#include <vector>

namespace parlearn {

/// The release, such as "0.1.0".
[[nodiscard]] std::string version();

/// The kernels in use: "baseline", "avx2", "avx512" or "neon". The environment variable PARLEARN_ISA forces a
/// level; one that is unknown, or that the processor lacks, throws std::invalid_argument.
[[nodiscard]] std::string instruction_set();

/// The levels that this processor can run, slowest first.
[[nodiscard]] std::vector<std::string> available_instruction_sets();

/// The threads that a call gets by default: the least of OpenMP's limit and the cgroup's CPU quota.
[[nodiscard]] int default_thread_count();

}  // namespace parlearn
