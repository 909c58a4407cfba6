#include "text/corpus/tokens.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

namespace parlearn::detail {
namespace {

constexpr std::size_t kMaxWordBytes = 1'000'000;
constexpr std::int32_t kMaxTableSize = std::numeric_limits<std::int32_t>::max() / TokenDictionary::kTables;
// What a worker may need for a byte of text, if all words are short and differ.
constexpr double kScratchPerByte = 16;

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

void check_word_length(std::size_t bytes) {
  if (bytes <= kMaxWordBytes) return;
  throw std::invalid_argument("the corpus has a word of more than " + std::to_string(kMaxWordBytes) +
                              " bytes; put spaces between words");
}

// Whole words, for one task.
struct Chunk {
  std::string text;
  std::vector<std::size_t> inner_spaces;  // where white space is part of a word, ascending
};

// A thread's scratch. Words are first counted within the chunk, so that each takes the dictionary's lock only once.
struct alignas(64) ChunkWords {
  void split(const Chunk& chunk) {
    table.clear();
    ids.clear();
    const std::string_view text = chunk.text;
    auto inner = chunk.inner_spaces.begin();
    for (std::size_t begin = 0, end = 0; end < text.size(); begin = ++end) {
      for (;; ++end, ++inner) {
        while (!is_space(text[end])) ++end;  // a chunk ends in a space
        if (inner == chunk.inner_spaces.end() || *inner != end) break;
      }
      if (end > begin) {
        check_word_length(end - begin);
        const std::string_view word = text.substr(begin, end - begin);
        ids.push_back(table.add(word, hash_of_word(word), 1));
      }
      if (text[end] == '\n' && (ids.empty() || ids.back() != kSentenceBreak)) ids.push_back(kSentenceBreak);
    }
  }

  WordTable table;
  std::vector<std::int32_t> ids;
  std::vector<std::int32_t> dictionary_ids;  // of the table's words
};

// Gathers chunks until there are enough for the threads.
class TokenSink final : public CorpusSink {
 public:
  TokenSink(const MemoryPlan& plan, Spool& spool, Run& run)
      : plan_(plan),
        spool_(spool),
        run_(run),
        chunk_bytes_(static_cast<std::size_t>(std::clamp(plan.workers() / (8 * kScratchPerByte), 0x1p12, 0x1p18))),
        batch_size_(std::min<std::int64_t>(8 * run.threads(), plan.max_workers(kScratchPerByte * chunk_bytes_))),
        scratch_(run.threads()) {}

  void add_text(std::string_view piece) override {
    run_.check_interrupt();
    while (!piece.empty()) {
      // A chunk ends at the first space past its size.
      std::size_t end = std::min(piece.size(), chunk_bytes_ - std::min(chunk_bytes_, current_chunk_.text.size()));
      for (; end < piece.size() && !is_space(piece[end]); ++end) {
        check_word_length(current_chunk_.text.size() + end - chunk_bytes_);
      }
      const bool is_full = end < piece.size();
      current_chunk_.text += piece.substr(0, end);
      piece.remove_prefix(end);
      if (is_full) close_chunk();
    }
  }

  void add_sentence(const std::vector<std::string>& words) override {
    run_.check_interrupt();
    current_chunk_.text += '\n';
    for (const std::string& word : words) {
      if (word.empty()) throw std::invalid_argument("a sentence of the corpus has an empty word");
      check_word_length(word.size());
      for (std::size_t at = 0; at < word.size(); ++at) {
        if (is_space(word[at])) current_chunk_.inner_spaces.push_back(current_chunk_.text.size() + at);
      }
      (current_chunk_.text += word) += ' ';
      if (current_chunk_.text.size() >= chunk_bytes_) close_chunk();
    }
    add_text("\n");
  }

  Tokens finish() {
    close_chunk();
    read_batch();
    return std::move(tokens_);
  }

 private:
  void close_chunk() {
    current_chunk_.text += ' ';
    batch_.push_back(std::exchange(current_chunk_, {}));
    if (batch_.size() >= batch_size_) read_batch();
  }

  void read_batch() {
    const std::size_t first = tokens_.blocks.size();
    tokens_.blocks.resize(first + batch_.size());
    run_.for_each(static_cast<std::int64_t>(batch_.size()), [&](std::int64_t chunk, int thread) {
      ChunkWords& words = scratch_[thread];
      words.split(batch_[chunk]);
      merge_into_dictionary(words);
      tokens_.blocks[first + chunk] = spool_.put(words.ids.data(), words.ids.size() * sizeof(std::int32_t));
    });
    batch_.clear();
    tokens_.count = count_;
    if (tokens_.dictionary.bytes() > plan_.dictionary()) {
      plan_.refuse("the distinct words among the corpus's first " + std::to_string(tokens_.count) + " tokens");
    }
    if (const int millions = millions_of_tokens(tokens_.count); millions > reported_) {
      reported_ = millions;
      run_.report({"read", millions, 0, run_.seconds(), 0, {}});
    }
  }

  // Adds a chunk's words to the dictionary, and replaces the chunk's local ids with the dictionary's.
  void merge_into_dictionary(ChunkWords& words) {
    std::int64_t count = 0;
    words.dictionary_ids.resize(words.table.size());
    for (std::int32_t own = 0; own < words.table.size(); ++own) {
      const std::string_view word = words.table.word(own);
      const std::uint64_t hash = hash_of_word(word);
      const int table = TokenDictionary::table_of(hash);
      const std::lock_guard lock(locks_[table].mutex);
      const std::int32_t index = tokens_.dictionary.tables[table].add(word, hash, words.table.count(own));
      if (index >= kMaxTableSize) throw std::invalid_argument("the corpus has over two billion distinct words");
      words.dictionary_ids[own] = TokenDictionary::id_of(table, index);
      count += words.table.count(own);
    }
    count_ += count;
    for (std::int32_t& id : words.ids) {
      if (id != kSentenceBreak) id = words.dictionary_ids[id];
    }
  }

  struct alignas(64) Lock {
    std::mutex mutex;
  };

  const MemoryPlan& plan_;
  Spool& spool_;
  Run& run_;
  std::size_t chunk_bytes_;
  std::size_t batch_size_;
  std::vector<ChunkWords> scratch_;
  std::vector<Lock> locks_ = std::vector<Lock>(TokenDictionary::kTables);
  Chunk current_chunk_;
  std::vector<Chunk> batch_;
  Tokens tokens_;
  std::atomic<std::int64_t> count_{0};
  int reported_ = 0;
};

}  // namespace

Tokens read_tokens(const Corpus& corpus, const MemoryPlan& plan, Spool& spool, Run& run) {
  TokenSink sink(plan, spool, run);
  if (corpus) corpus(sink);
  return sink.finish();
}

}  // namespace parlearn::detail
