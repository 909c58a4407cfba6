#pragma once
// Tokenisation, which is the only pass over the caller's corpus. Later stages read the token ids that it stores.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/corpus.hpp"
#include "text/corpus/memory_plan.hpp"
#include "text/corpus/spool.hpp"
#include "text/corpus/word_table.hpp"

namespace parlearn::detail {

/// Stands between the ids of two sentences.
inline constexpr std::int32_t kSentenceBreak = -1;

/// Every distinct token of this rank, in hash tables that are locked separately (lock striping). Token ids depend on
/// the threads' timing, so no result may depend on their values.
struct TokenDictionary {
  static constexpr int kTables = 256;
  static int table_of(std::uint64_t hash) { return static_cast<int>(hash >> 56U); }
  static std::int32_t id_of(int table, std::int32_t index) { return (index * kTables) + table; }

  [[nodiscard]] double bytes() const {
    double total = 0;
    for (const WordTable& table : tables) total += static_cast<double>(table.bytes());
    return total;
  }

  std::vector<WordTable> tables = std::vector<WordTable>(kTables);
};

struct Tokens {
  TokenDictionary dictionary;
  /// The corpus as 32-bit ids, in order. A sentence may run on from one block into the next.
  std::vector<SpoolBlock> blocks;
  std::int64_t count = 0;
};

/// Progress is in millions of tokens, from 1.
inline int millions_of_tokens(std::int64_t count) { return static_cast<int>(1 + ((count - 1) / 1'000'000)); }

Tokens read_tokens(const Corpus& corpus, const MemoryPlan& plan, Spool& spool, Run& run);

}  // namespace parlearn::detail
