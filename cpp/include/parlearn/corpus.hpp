#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parlearn {

/// Takes a corpus in. No window reaches from one sentence into the next.
class CorpusSink {
 public:
  /// UTF-8 text, with a sentence on each line and ASCII white space between words. Pieces may be cut anywhere.
  virtual void add_text(std::string_view piece) = 0;
  /// One sentence, whose words are kept exactly. None may be empty. It ends any open line of text.
  virtual void add_sentence(const std::vector<std::string>& words) = 0;

 protected:
  ~CorpusSink() = default;
};

/// Writes a whole corpus to the sink. It is called once, on the calling thread.
using Corpus = std::function<void(CorpusSink&)>;

/// How a corpus becomes counts: X_wc adds 1 / distance for each time that c stands within the window of w.
struct CorpusOptions {
  int window = 20;                        ///< Words on each side, once the rare ones are taken out.
  std::int64_t min_count = 5;             ///< Rarer words are left out.
  std::optional<std::int64_t> max_words;  ///< Only so many of the commonest words are kept.
  double memory_budget = 2e9;             ///< Bytes for counting, on each rank.
};

}  // namespace parlearn
