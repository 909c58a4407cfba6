#pragma once
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Strings as Arrow holds them: string s is bytes[offsets[s]] up to bytes[offsets[s + 1]].
struct SortedTexts {
  std::vector<std::int64_t> offsets;
  std::vector<std::uint8_t> bytes;
  std::vector<std::int32_t> places;  ///< For each code, its string's place in this order.
};

/// Dictionary encoding of a column that several threads read in blocks. It keeps each distinct string once, so a
/// block can be freed as soon as it is encoded. Codes depend on the threads' timing; their sorted places do not.
class TextDictionary {
 public:
  TextDictionary();
  ~TextDictionary();

  /// Writes the code of each string of a block. Threads may call it at once.
  void encode(Span<const std::int32_t> offsets, const std::uint8_t* bytes, std::int32_t* codes);

  /// Gives the distinct strings in the order of their bytes, which for UTF-8 is that of their code points.
  /// It empties the dictionary.
  [[nodiscard]] SortedTexts take_sorted(Run& run);

 private:
  class Shard;
  std::vector<Shard> shards_;
  std::atomic<std::int64_t> size_{0};
  std::atomic<std::size_t> calls_{0};
};

}  // namespace parlearn::detail
