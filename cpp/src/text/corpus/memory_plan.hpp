#pragma once
#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>

#include "parlearn/errors.hpp"
#include "support/message.hpp"
#include "support/system_limits.hpp"

namespace parlearn::detail {

/// How memory_budget is divided. Each stage's shares add up to no more than all of it:
///
///   reading    spool 2/8, dictionary 4/8, workers 1/8
///   choosing   spool 2/8, dictionary 4/8, vocabulary 2/8
///   counting   spool 2/8, segment 2/8, vocabulary 2/8, workers 1/8
///   unpacking  spool 2/8, result (pairs and vocabulary) 5/8, workers 1/8
///
/// The spool holds token ids and packed counts before they spill to disk. The dictionary has every distinct token, and
/// the vocabulary those that are kept. A segment is the stretch of the corpus being counted. Workers are threads'
/// scratch.
class MemoryPlan {
 public:
  explicit MemoryPlan(double budget) : budget_(budget), scratch_(std::min(budget, available_memory())) {}

  [[nodiscard]] double dictionary() const { return budget_ / 2; }
  [[nodiscard]] double vocabulary() const { return budget_ / 4; }
  [[nodiscard]] double result() const { return budget_ * 5 / 8; }
  // These change no result, so they also shrink to what the machine has.
  [[nodiscard]] double spool() const { return scratch_ / 4; }
  [[nodiscard]] double segment() const { return scratch_ / 4; }
  [[nodiscard]] double workers() const { return scratch_ / 8; }

  /// How many workers fit, if each needs so many bytes.
  [[nodiscard]] std::int64_t max_workers(double bytes) const {
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(std::min(workers() / bytes, 1e6)));
  }

  [[noreturn]] void refuse(const std::string& what, const Message& other_remedies = {}) const {
    std::ostringstream size;
    size << budget_;
    throw ErrorWith<MemoryLimitError>(what + " do not fit in a " + option("memory_budget") + " of " + size.str() +
                                      " bytes; raise it" + other_remedies);
  }

 private:
  double budget_;
  double scratch_;
};

}  // namespace parlearn::detail
