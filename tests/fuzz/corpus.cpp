#include <algorithm>
#include <map>
#include <sstream>
#include <string>

#include "targets.hpp"
#include "text/cooccurrences.hpp"

namespace parlearn::fuzz {

Outcome corpus(std::string_view bytes) {
  if (bytes.size() < 3) return Outcome::kRefused;
  const auto choice = [&](int at) { return static_cast<std::uint8_t>(bytes[at]); };
  const std::size_t piece = 1 + choice(0);
  // The least budget makes chunks of 8 kB, which a few repeats of the text cross.
  const CorpusOptions options{1 + (choice(1) % 8), 1 + (choice(1) / 128), std::nullopt, 1e6};
  std::string text;
  for (int repeat = 0; repeat <= choice(2) % 16; ++repeat) text += bytes.substr(3);

  std::map<std::string, std::int64_t> counts;
  std::int64_t n_tokens = 0;
  std::istringstream words(text);
  for (std::string word; words >> word; ++n_tokens) ++counts[word];

  const auto in_pieces = [&](CorpusSink& sink) {
    for (std::size_t at = 0; at < text.size(); at += piece) sink.add_text(text.substr(at, piece));
  };
  const RunContext context = brief_run();
  detail::Run run(context);
  detail::Cooccurrences found;
  if (attempt([&] { found = detail::count_cooccurrences(in_pieces, options, run); }) != Outcome::kUsed) {
    return Outcome::kRefused;
  }
  const detail::Vocabulary& vocabulary = found.vocabulary;
  const auto n_common =
      std::count_if(counts.begin(), counts.end(), [&](const auto& word) { return word.second >= options.min_count; });
  check_invariant(vocabulary.n_tokens == n_tokens && found.pairs.rows == n_common,
                  "the words are those of a plain split");
  for (std::size_t word = 0; word < vocabulary.words.size(); ++word) {
    check_invariant(counts[vocabulary.words[word]] == vocabulary.counts[word], "each word has its count");
  }
  for (const std::int32_t word : found.pairs.indices)
    check_invariant(word >= 0 && word < n_common, "contexts are words");
  return Outcome::kUsed;
}

}  // namespace parlearn::fuzz
