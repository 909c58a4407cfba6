#include <cstdlib>
#include <limits>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

#include "parlearn/errors.hpp"
#include "zipf_corpus.hpp"

namespace parlearn::test {
namespace {

using detail::Cooccurrences;

Corpus in_pieces(const std::string& text, std::size_t piece = std::string::npos) {
  return [text, piece = std::min(piece, text.size())](CorpusSink& sink) {
    for (std::size_t at = 0; at < text.size(); at += piece) sink.add_text(std::string_view(text).substr(at, piece));
  };
}

std::string text_of(const Sentences& sentences) {
  std::string text;
  for (const std::vector<std::string>& words : sentences) {
    for (const std::string& word : words) text += word + (text.size() % 7 == 0 ? " \t" : " ");
    text += "\r\n";
  }
  return text;
}

CorpusOptions counting(int window, std::int64_t min_count, double memory_budget = 2e9) {
  return {window, min_count, std::nullopt, memory_budget};
}

void check_against_definition(const Sentences& sentences, const CorpusOptions& options) {
  const Cooccurrences found = count_alone(corpus_of(sentences), options);
  std::map<std::string, std::int64_t> counts;
  for (const std::vector<std::string>& words : sentences) {
    for (const std::string& word : words) ++counts[word];
  }
  std::vector<std::pair<std::int64_t, std::string>> kept;
  for (const auto& [word, count] : counts) {
    if (count >= options.min_count) kept.emplace_back(-count, word);
  }
  std::sort(kept.begin(), kept.end());
  const int size = std::min<int>(kept.size(), options.max_words.value_or(kept.size()));
  CHECK(found.pairs.rows == size && found.pairs.cols == size);
  std::map<std::string, int> numbers;
  for (int word = 0; word < size; ++word) {
    CHECK(found.vocabulary.words[word] == kept[word].second && found.vocabulary.counts[word] == -kept[word].first);
    numbers[kept[word].second] = word;
  }
  std::vector<double> dense(size * size);
  for (const std::vector<std::string>& words : sentences) {
    std::vector<int> before;
    for (const std::string& word : words) {
      const auto number = numbers.find(word);
      if (number == numbers.end()) continue;
      for (int distance = 1; distance <= std::min<int>(options.window, before.size()); ++distance) {
        dense[(number->second * size) + before.end()[-distance]] += 1.0 / distance;
        dense[(before.end()[-distance] * size) + number->second] += 1.0 / distance;
      }
      before.push_back(number->second);
    }
  }
  std::int64_t at = 0;
  for (int cell = 0; cell < size * size; ++cell) {
    if (cell % size == 0) CHECK(found.pairs.offsets[cell / size] == at);
    if (dense[cell] == 0) continue;
    CHECK(at < found.pairs.size() && found.pairs.indices[at] == cell % size);
    CHECK_NEAR(found.pairs.values[at++] / dense[cell], 1, options.window <= 16 ? 1e-7 : 1e-4);
  }
  CHECK(found.pairs.size() == at && found.n_pairs_found == at && found.n_pairs_kept == at);
}

TEST(cooccurrences_follow_the_definition) {
  const Sentences sentences = zipf_sentences(600, 60, 1000);
  check_against_definition(sentences, counting(1, 1));
  check_against_definition(sentences, counting(10, 5));
  check_against_definition(sentences, {10'000, 2, 37, 2e9});
  check_against_definition({{"a b", "\n", "a", std::string(1, '\0'), "a b"}, {}, {"\xff\t", "a", " "}}, counting(2, 1));
}

TEST(cooccurrences_of_long_sentences_cross_segments) {
  const Sentences sentences = zipf_sentences(2, 200'000, 200);
  check_against_definition(sentences, counting(7, 200, 1e6));
  check_against_definition(sentences, {40, 1, 2, 1e6});
}

TEST(cooccurrences_do_not_depend_on_threads_pieces_or_budget) {
  const Sentences sentences = zipf_sentences(3000, 60, 250);
  const std::string text = text_of(sentences);
  const Cooccurrences expected = count_alone(corpus_of(sentences), counting(10, 5), 1);
  for (const auto& [threads, piece] : {std::pair{2, 1}, {3, 4096}, {16, 77'777}, {64, 1 << 30}}) {
    check_same_counts(count_alone(in_pieces(text, piece), counting(10, 5), threads), expected);
    check_same_counts(count_alone(in_pieces(text, piece), counting(10, 5, 1e6), threads), expected);
  }
}

TEST(cooccurrences_of_many_segments_add_up) {
  std::string text;
  for (int line = 0; line < 400'000; ++line) text += "a b\n";
  const Cooccurrences found = count_alone(in_pieces(text), counting(1, 1, 1e6));
  CHECK(found.vocabulary.n_tokens == 800'000 && found.pairs.size() == 2);
  CHECK(found.pairs.values[0] == 400'000 && found.pairs.values[1] == 400'000);
}

TEST(cooccurrences_end_an_open_line_at_a_sentence) {
  const Corpus mixed = [](CorpusSink& sink) {
    sink.add_text("a b");
    sink.add_sentence({"c", "a"});
    sink.add_text("b c");
  };
  check_same_counts(count_alone(mixed, counting(5, 1)), count_alone(in_pieces("a b\nc a\nb c\n"), counting(5, 1)));
}

TEST(cooccurrences_are_thinned_to_the_budget_without_bias) {
  const Sentences sentences = zipf_sentences(2000, 60, 1500);
  const Cooccurrences full = count_alone(corpus_of(sentences), counting(10, 1));
  const Cooccurrences thin = count_alone(corpus_of(sentences), counting(10, 1, 1e6));
  check_same_counts(count_alone(corpus_of(sentences), counting(10, 1, 1e6), 16), thin);
  CHECK(thin.n_pairs_found == full.pairs.size() && thin.n_pairs_kept == thin.pairs.size());
  CHECK(thin.n_pairs_kept < full.pairs.size() / 3 && thin.n_pairs_kept > 50'000 && thin.n_pairs_kept < 1e6 / 8);

  const auto weight_of_rows = [](const detail::Csr& pairs, int begin, int end) {
    double total = 0;
    for (std::int64_t at = pairs.offsets[begin]; at < pairs.offsets[end]; ++at) {
      total += std::min(1.0, std::pow(pairs.values[at] / 100.0, 0.75));
    }
    return total;
  };
  for (const auto& [begin, end] : {std::pair{0, 50}, {50, 500}, {500, full.pairs.rows}}) {
    CHECK_NEAR(weight_of_rows(thin.pairs, begin, end) / weight_of_rows(full.pairs, begin, end), 1, 0.03);
  }
  const auto heavy =
      [least = *std::min_element(thin.pairs.values.begin(), thin.pairs.values.end())](const detail::Csr& pairs) {
        std::vector<float> values;
        for (const float value : pairs.values) {
          if (value > least) values.push_back(value);
        }
        return values;
      };
  CHECK(!heavy(thin.pairs).empty() && heavy(thin.pairs) == heavy(full.pairs));
}

TEST(cooccurrences_name_what_is_wrong) {
  using Invalid = std::invalid_argument;
  CHECK_THROWS(Invalid, "empty", count_alone(Corpus(), {}));
  CHECK_THROWS(Invalid, "empty", count_alone(in_pieces(" \n\n"), {}));
  CHECK_THROWS(Invalid, "min_count=5 times or more: the commonest has a count of 2",
               count_alone(in_pieces("a b a"), {}));
  CHECK_THROWS(Invalid, "only one word", count_alone(in_pieces("a b a"), counting(5, 2)));
  CHECK_THROWS(Invalid, "share a sentence", count_alone(in_pieces("a\nb\n"), counting(5, 1)));
  CHECK_THROWS(Invalid, "empty word", count_alone(corpus_of({{"a", ""}}), {}));
  const std::string longest(1'000'000, 'x');
  CHECK(count_alone(in_pieces("a " + longest, 999), counting(1, 1, 1e7)).vocabulary.words[1] == longest);
  CHECK_THROWS(Invalid, "1000000 bytes", count_alone(in_pieces(longest + "x"), {}));
  const Corpus endless_word = [](CorpusSink& sink) {
    while (true) sink.add_text("xxxxxxxx");
  };
  CHECK_THROWS(Invalid, "1000000 bytes", count_alone(endless_word, {}));

  const Corpus text = in_pieces("a b");
  CHECK_THROWS(Invalid, "window", count_alone(text, counting(0, 1)));
  CHECK_THROWS(Invalid, "window must be from 1 to 10000", count_alone(text, counting(10'001, 1)));
  CHECK_THROWS(Invalid, "min_count", count_alone(text, counting(1, 0)));
  CHECK_THROWS(Invalid, "max_words", count_alone(text, {1, 1, 1, 2e9}));
  CHECK_THROWS(Invalid, "bytes", count_alone(text, counting(1, 1, 2)));
  CHECK_THROWS(Invalid, "memory_budget", count_alone(text, counting(1, 1, std::numeric_limits<double>::quiet_NaN())));
  CHECK(count_alone(text, counting(1, 1, 1e300)).pairs.size() == 2);
}

TEST(cooccurrences_refuse_more_words_than_the_budget_holds) {
  const auto distinct = [](int n_words) -> Corpus {
    return [n_words](CorpusSink& sink) {
      for (int word = 0; word < n_words; ++word) sink.add_text(std::to_string(word) + " ");
    };
  };
  CHECK_THROWS(MemoryLimitError, "distinct words", count_alone(distinct(1 << 30), counting(1, 1, 1e6)));
  CHECK_THROWS(MemoryLimitError, "max_words", count_alone(distinct(5000), counting(1, 1, 1e6)));
  CHECK(count_alone(distinct(5000), {1, 1, 2000, 1e6}).pairs.rows == 2000);
}

TEST(cooccurrences_name_a_temporary_folder_that_they_cannot_use) {
  struct Restore {
    const char* given = std::getenv("TMPDIR");
    std::string before = given != nullptr ? given : "";
    ~Restore() { given != nullptr ? setenv("TMPDIR", before.c_str(), 1) : unsetenv("TMPDIR"); }
  } const restore;
  setenv("TMPDIR", "/no/such/folder", 1);
  const Sentences sentences = zipf_sentences(3000, 60, 100);
  CHECK(count_alone(corpus_of(sentences), counting(1, 1)).pairs.rows == 99);
  CHECK_THROWS(std::system_error, "/no/such/folder", count_alone(corpus_of(sentences), counting(1, 1, 1e6)));
}

TEST(cooccurrences_report_progress_and_can_be_stopped) {
  std::vector<Progress> reports;
  RunContext context;
  context.on_progress = [&](const Progress& progress) { reports.push_back(progress); };
  detail::Run run(context);
  (void)detail::count_cooccurrences(in_pieces("a b"), counting(1, 1), run);
  CHECK(reports.size() == 2 && reports[0].stage == "read" && reports[0].max_iterations == 0);
  CHECK(reports[1].stage == "count" && reports[1].iteration == 1 && reports[1].max_iterations == 1);

  context.should_stop = [] { return true; };
  const Corpus endless = [](CorpusSink& sink) {
    while (true) sink.add_text("a b c\n");
  };
  CHECK_THROWS(Interrupted, "", detail::count_cooccurrences(endless, {}, run));
}

}  // namespace
}  // namespace parlearn::test
