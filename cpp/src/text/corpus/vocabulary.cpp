#include "text/corpus/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include "ranks/ranks.hpp"
#include "support/message.hpp"
#include "text/corpus/alltoall_bytes.hpp"

namespace parlearn::detail {
namespace {

constexpr double kBytesPerWord = 96;

// Words travel between ranks as a count, a length and the letters.
void pack_word(std::string_view word, std::int64_t count, Bytes& bytes) {
  const std::array<std::int64_t, 2> head{count, static_cast<std::int64_t>(word.size())};
  const char* first = reinterpret_cast<const char*>(head.data());
  bytes.insert(bytes.end(), first, first + sizeof(head));
  bytes.insert(bytes.end(), word.begin(), word.end());
}

template <class Visit>
void unpack_words(const Bytes& bytes, Run& run, const Visit& visit) {
  for (std::size_t at = 0; at < bytes.size();) {
    std::array<std::int64_t, 2> head{};
    std::memcpy(head.data(), &bytes[at], sizeof(head));
    visit(std::string_view(&bytes[at + sizeof(head)], head[1]), head[0]);
    at += sizeof(head) + head[1];
    run.check_interrupt();
  }
}

// The words that may be kept, of those offered so far with their full counts.
class VocabularyCandidates {
 public:
  VocabularyCandidates(const CorpusOptions& options, const MemoryPlan& plan, Run& run)
      : min_count_(options.min_count), max_words_(options.max_words.value_or(INT32_MAX)), plan_(plan), run_(run) {}

  [[nodiscard]] std::int64_t highest_count() const { return highest_; }

  void offer(std::string_view word, std::int64_t count) {
    highest_ = std::max(highest_, count);
    if (count < min_count_) return;
    words_.push_back({std::string(word), count});
    bytes_ += kBytesPerWord + static_cast<double>(word.size());
    if (bytes_ <= 1.5 * plan_.vocabulary() && static_cast<std::int64_t>(words_.size()) / 2 < max_words_) return;
    trim();
  }

  void offer(const WordTable& table) {
    for (std::int32_t index = 0; index < table.size(); ++index) offer(table.word(index), table.count(index));
    run_.check_interrupt();
  }

  // Collective: every rank gets all the lists.
  void allgather() {
    trim();
    Bytes own;
    for (const WordCount& entry : std::exchange(words_, {})) pack_word(entry.word, entry.count, own);
    bytes_ = 0;
    unpack_words(run_.ranks().allgatherv<char>(own), run_,
                 [&](std::string_view word, std::int64_t count) { offer(word, count); });
  }

  Vocabulary sorted() {
    trim();
    std::sort(words_.begin(), words_.end(), MoreFrequent{*this});
    Vocabulary vocabulary;
    vocabulary.words.reserve(words_.size());
    vocabulary.counts.reserve(words_.size());
    for (WordCount& entry : words_) {
      vocabulary.words.push_back(std::move(entry.word));
      vocabulary.counts.push_back(entry.count);
    }
    return vocabulary;
  }

 private:
  struct WordCount {
    std::string word;
    std::int64_t count;
  };
  struct MoreFrequent {
    bool operator()(const WordCount& left, const WordCount& right) const {
      if (++list.comparisons_ % (1U << 16U) == 0) list.run_.check_interrupt();
      return left.count != right.count ? left.count > right.count : left.word < right.word;
    }
    VocabularyCandidates& list;
  };

  void trim() {
    if (static_cast<std::int64_t>(words_.size()) > max_words_) {
      std::nth_element(words_.begin(), words_.begin() + max_words_, words_.end(), MoreFrequent{*this});
      for (; static_cast<std::int64_t>(words_.size()) > max_words_; words_.pop_back()) {
        bytes_ -= kBytesPerWord + static_cast<double>(words_.back().word.size());
      }
    }
    if (bytes_ <= plan_.vocabulary()) return;
    plan_.refuse(std::to_string(words_.size()) + " or more words",
                 " or " + option("min_count") + ", or lower " + option("max_words"));
  }

  std::int64_t min_count_;
  std::int64_t max_words_;
  const MemoryPlan& plan_;
  Run& run_;
  std::vector<WordCount> words_;
  double bytes_ = 0;
  std::int64_t highest_ = 0;
  std::uint32_t comparisons_ = 0;
};

// Collective. Each word of the tables from `begin` to `end` goes to the rank that its hash names, to be added up.
WordTable total_counts(const TokenDictionary& dictionary, std::int64_t begin, std::int64_t end, Run& run) {
  Ranks& ranks = run.ranks();
  std::vector<Bytes> send_buffers(ranks.size());
  for (std::int64_t at = begin; at < end; ++at) {
    const WordTable& table = dictionary.tables[at];
    for (std::int32_t index = 0; index < table.size(); ++index) {
      const std::uint64_t owner = (hash_of_word(table.word(index)) >> 32U) % send_buffers.size();
      pack_word(table.word(index), table.count(index), send_buffers[owner]);
    }
    run.check_interrupt();
  }
  WordTable totals;
  unpack_words(alltoall_bytes(std::move(send_buffers), ranks), run,
               [&](std::string_view word, std::int64_t count) { totals.add(word, hash_of_word(word), count); });
  return totals;
}

void check_enough_words(const Vocabulary& vocabulary, std::int64_t highest_count, std::int64_t min_count) {
  if (vocabulary.n_tokens == 0) throw std::invalid_argument("the corpus is empty: it has no words");
  const Message min_count_text = option("min_count", std::to_string(min_count)) + " times or more";
  const Message remedy = "; lower " + option("min_count") + " or give more text";
  if (vocabulary.words.empty()) {
    throw OptionError("no word occurs " + min_count_text + ": the commonest has a count of " +
                      std::to_string(highest_count) + ", among " + std::to_string(vocabulary.n_tokens) + " tokens" +
                      remedy);
  }
  if (vocabulary.words.size() == 1) {
    throw OptionError("only one word occurs " + min_count_text + ", and at least two are needed" + remedy);
  }
}

}  // namespace

Vocabulary choose_vocabulary(const Tokens& tokens, const CorpusOptions& options, const MemoryPlan& plan, Run& run) {
  Ranks& ranks = run.ranks();
  VocabularyCandidates list(options, plan, run);
  if (ranks.is_single()) {
    for (const WordTable& table : tokens.dictionary.tables) list.offer(table);
  } else {
    // A few tables at a time, since a word is held about three more times on its way.
    constexpr std::int64_t kTables = TokenDictionary::kTables;
    const double wanted = std::ceil(3 * tokens.dictionary.bytes() / plan.workers());
    const std::int64_t rounds = ranks.max(static_cast<std::int64_t>(std::min<double>(wanted, kTables)));
    for (std::int64_t round = 0; round < rounds; ++round) {
      list.offer(total_counts(tokens.dictionary, kTables * round / rounds, kTables * (round + 1) / rounds, run));
    }
    list.allgather();
  }
  Vocabulary vocabulary = list.sorted();
  vocabulary.n_tokens = ranks.sum(tokens.count);
  check_enough_words(vocabulary, ranks.max(list.highest_count()), options.min_count);
  return vocabulary;
}

std::vector<std::int32_t> vocabulary_indices(const TokenDictionary& dictionary, const Vocabulary& vocabulary,
                                             Run& run) {
  std::int32_t longest = 0;
  for (const WordTable& table : dictionary.tables) longest = std::max(longest, table.size());
  std::vector<std::int32_t> numbers(TokenDictionary::id_of(0, longest), kRareWord);
  const auto n_words = static_cast<std::int64_t>(vocabulary.words.size());
  run.for_ranges(n_words, grain_for(8), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t number = begin; number < end; ++number) {
      const std::uint64_t hash = hash_of_word(vocabulary.words[number]);
      const int table = TokenDictionary::table_of(hash);
      const std::int32_t index = dictionary.tables[table].find(vocabulary.words[number], hash);
      if (index != WordTable::kAbsent)
        numbers[TokenDictionary::id_of(table, index)] = static_cast<std::int32_t>(number);
    }
  });
  return numbers;
}

double bytes_of(const Vocabulary& vocabulary) {
  double bytes = 0;
  for (const std::string& word : vocabulary.words) bytes += kBytesPerWord + static_cast<double>(word.size());
  return bytes;
}

}  // namespace parlearn::detail
