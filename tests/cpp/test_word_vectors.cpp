#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include "check.hpp"
#include "parlearn/errors.hpp"
#include "support/random.hpp"
#include "text/word_rank_state.hpp"
#include "topic_corpus.hpp"

namespace parlearn::test {
namespace {

using WordRows = std::vector<std::vector<float>>;

WordRank model_of(const std::vector<std::string>& words, const WordRows& rows) {
  detail::WordRankState state;
  state.words = IdMap(words);
  state.counts.assign(words.size(), 5);
  state.n_tokens = std::int64_t{5} * state.words.size();
  state.settings.n_factors = static_cast<std::int64_t>(rows[0].size());
  state.vectors = detail::Matrix(state.words.size(), state.settings.n_factors);
  for (int row = 0; row < state.words.size(); ++row) {
    std::copy(rows[row].begin(), rows[row].end(), state.vectors.row(row));
  }
  return detail::WordRankAccess::publish(std::move(state));
}

double plain_cosine(const std::vector<double>& left, const std::vector<double>& right) {
  const auto dot = [](const auto& x, const auto& y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); };
  return dot(left, right) / std::sqrt(dot(left, left) * dot(right, right));
}

struct ScratchFile {
  std::filesystem::path path = std::filesystem::temp_directory_path() / ("parlearn-words-" + std::to_string(getpid()));
  ~ScratchFile() {
    std::error_code absent;
    std::filesystem::remove(path, absent);
  }
  [[nodiscard]] std::string content() const {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
};

TEST(word_vectors_answer_analogies_as_a_plain_scan_does) {
  constexpr int kWords = 300;
  constexpr int kFactors = 21;
  detail::Random random(1, detail::Stream::kSynthetic);
  std::vector<std::string> words;
  WordRows rows(kWords, std::vector<float>(kFactors));
  std::vector<std::vector<double>> units;
  for (std::vector<float>& row : rows) {
    words.push_back(std::to_string(words.size()));
    const double scale = std::exp(3 * random.normal());
    for (float& value : row) value = static_cast<float>(scale * random.normal());
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& value : units.emplace_back(row.begin(), row.end())) value /= length;
  }
  const WordRank model = model_of(words, rows);
  CHECK_NEAR(model.similarity(3, 8), plain_cosine(units[3], units[8]), 1e-9);

  std::vector<Analogy> questions(100);
  for (Analogy& question : questions) {
    for (std::int32_t& word : question) word = static_cast<std::int32_t>(random.below(kWords));
  }
  for (const int candidates : {kWords, 70}) {
    const auto lists = model.analogies(questions, {3, candidates}, {3, {}, {}});
    for (std::size_t at = 0; at < questions.size(); ++at) {
      const auto [a, b, c] = questions[at];
      std::vector<double> target(kFactors);
      for (int col = 0; col < kFactors; ++col) target[col] = units[b][col] - units[a][col] + units[c][col];
      std::vector<double> cosines(candidates);
      for (int word = 0; word < candidates; ++word) {
        cosines[word] = word == a || word == b || word == c ? -2 : plain_cosine(target, units[word]);
      }
      CHECK(lists[at].size() == 3);
      CHECK(model.most_similar({b, c}, {a}, {1, candidates})[0].cosine == lists[at][0].cosine);
      for (const SimilarWord& found : lists[at]) {
        const auto best = std::max_element(cosines.begin(), cosines.end());
        CHECK(found.word == best - cosines.begin());
        CHECK_NEAR(found.cosine, std::exchange(*best, -2), 1e-5);
      }
    }
  }
}

TEST(word_vectors_break_ties_by_order_and_refuse_unknown_words) {
  const WordRank model = model_of({"a", "b", "c", "d", "e"}, {{-1, 0}, {0, 0}, {4, 0}, {1, 0}, {2, 0}});
  std::vector<std::int32_t> order;
  for (const SimilarWord& found : model.most_similar({3})) order.push_back(found.word);
  CHECK(order == std::vector<std::int32_t>{2, 4, 1, 0});
  CHECK(model.most_similar({}, {3})[0].word == 0);
  CHECK(model.similarity(1, 2) == 0);
  CHECK(model.analogies({}).empty());
  CHECK_THROWS(std::invalid_argument, "unknown", model.most_similar({model.words().find("z")}));
  CHECK_THROWS(std::invalid_argument, "outside 0 to 4", model.analogies({{0, 1, 5}}));
  CHECK_THROWS(std::invalid_argument, "at least one word", model.most_similar({}));
  CHECK_THROWS(std::invalid_argument, "n must", model.most_similar({0}, {}, {0, {}}));
}

TEST(word_vectors_are_written_in_word2vec_formats) {
  const ScratchFile file;
  const WordRank model = model_of({"é", "1"}, {{0.1F, -FLT_MAX}, {1, FLT_MIN}});
  save_word2vec(model, file.path);
  CHECK(file.content() == "2 2\né 0.1 -3.4028235e+38\n1 1 1.1754944e-38\n");
  save_word2vec(model_of({"x"}, {{1, -2}}), file.path, {true});
  const std::string binary("1 2\nx \0\0\x80\x3f\0\0\0\xc0\n", 15);
  CHECK(file.content() == binary);
  CHECK_THROWS(std::invalid_argument, R"("a\tb")", save_word2vec(model_of({"x", "a\tb"}, {{1}, {2}}), file.path));
  CHECK(file.content() == binary);
}

TEST(word_vectors_learn_topics_and_survive_a_file) {
  WordRankOptions options;
  options.n_factors = 12;
  const WordRank model = fit_word_rank(topic_corpus(), options);
  CHECK(model.words().size() == kTopics * kTopicWords);
  CHECK(std::accumulate(model.counts().begin(), model.counts().end(), std::int64_t{0}) == model.n_tokens());
  CHECK(topic_purity(model) > 0.99);

  const ScratchFile file;
  save(model, file.path);
  const auto loaded = load<WordRank>(file.path);
  CHECK(loaded.settings().max_iter == model.settings().max_iter && loaded.settings().max_iter);
  CHECK(loaded.history().size() == model.history().size() && loaded.n_pairs_kept() == model.n_pairs_found());
  for (std::int32_t word = 0; word < model.words().size(); ++word) {
    CHECK(loaded.words().text(word) == model.words().text(word));
    CHECK(std::equal(model.vectors().row(word), model.vectors().row(word) + 12, loaded.vectors().row(word)));
  }
}

TEST(word_vectors_refuse_bad_options_before_reading) {
  const Corpus unread = [](CorpusSink& /*sink*/) { CHECK(false); };
  WordRankOptions options;
  options.loss = "square";
  CHECK_THROWS(std::invalid_argument, "loss", fit_word_rank(unread, options));
  options = {};
  options.n_factors = 2'000'000'000;
  CHECK_THROWS(MemoryLimitError, "", fit_word_rank(unread, options));
  CHECK_THROWS(std::invalid_argument, "corpus", fit_word_rank({}));
}

}  // namespace
}  // namespace parlearn::test
