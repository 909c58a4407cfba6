// Detects the processor's instruction sets, and chooses the table of kernels.
#include "kernels/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "parlearn/config.hpp"

namespace parlearn {
namespace kernels {

extern const Table baseline_table;
#ifdef __x86_64__
extern const Table avx2_table;
extern const Table avx512_table;
#endif

namespace {

std::vector<const Table*> detect() {
  std::vector<const Table*> tables{&baseline_table};
#ifdef __x86_64__
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))) {
    return tables;
  }
  tables.push_back(&avx2_table);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    tables.push_back(&avx512_table);
  }
#endif
  return tables;
}

const Table* choose() {
  const char* variable = std::getenv("PARLEARN_ISA");
  const std::string wanted = variable != nullptr ? variable : "";
  if (wanted.empty()) return available().back();
  if (wanted == "baseline") return &baseline_table;  // on Arm, its own name is "neon"
  std::string names;
  for (const Table* table : available()) {
    if (wanted == table->name) return table;
    names += std::string(names.empty() ? "" : ", ") + table->name;
  }
  throw std::invalid_argument("PARLEARN_ISA is '" + wanted + "', but this processor runs only: " + names);
}

}  // namespace

const std::vector<const Table*>& available() {
  static const std::vector<const Table*> tables = detect();
  return tables;
}

const Table& active() {
  static const Table* const table = choose();
  return *table;
}

}  // namespace kernels

std::string instruction_set() { return kernels::active().name; }

std::vector<std::string> available_instruction_sets() {
  std::vector<std::string> names;
  for (const kernels::Table* table : kernels::available()) names.emplace_back(table->name);
  return names;
}

}  // namespace parlearn
