#include "codecs/word2vec_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/run.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::string_view kWordSeparators = " \t\n\v\f\r";
constexpr std::string_view kSeparatorEscapes = " tnvfr";
constexpr std::int64_t kChunksPerBatch = 64;  // Bounds the text in memory, with work for every thread. Not tuned.

std::string quoted_word(std::string_view word) {
  std::string text = "\"";
  for (const char letter : word) {
    const std::size_t kind = kWordSeparators.find(letter);
    if (letter != ' ' && kind != std::string_view::npos) {
      text += {'\\', kSeparatorEscapes[kind]};
    } else {
      text += letter;
    }
  }
  return text + '"';
}

void append_word2vec_row(std::string_view word, Span<const float> vector, bool binary, std::string& text) {
  text += word;
  if (binary) {
    text += ' ';
    text.append(reinterpret_cast<const char*>(vector.data()), vector.size() * sizeof(float));
  } else {
    std::array<char, 32> number{' '};
    for (const float value : vector) {
      text.append(number.data(), std::to_chars(number.data() + 1, number.data() + number.size(), value).ptr);
    }
  }
  text += '\n';
}

}  // namespace

void check_word2vec_words(const WordRank& model) {
  for (std::int32_t index = 0; index < model.words().size(); ++index) {
    const std::string_view word = model.words().text(index);
    if (word.empty() || word.find_first_of(kWordSeparators) != std::string_view::npos) {
      throw std::invalid_argument("word2vec's formats cannot hold the word " + quoted_word(word) +
                                  ", since white space ends a word in them. Join a phrase with \"_\" before fitting, "
                                  "or use save, which keeps any word");
    }
  }
}

void write_word2vec(const WordRank& model, const Word2VecOptions& options, const ByteSink& sink,
                    const RunContext& context) {
  Run run(context);
  const MatrixView<const float> vectors = model.vectors();
  sink(std::to_string(vectors.rows()) + ' ' + std::to_string(vectors.cols()) + '\n');
  const std::int64_t grain = grain_for(4 * vectors.cols());
  for (std::int64_t first = 0; first < vectors.rows(); first += grain * kChunksPerBatch) {
    const std::int64_t count = std::min(grain * kChunksPerBatch, vectors.rows() - first);
    std::vector<std::string> texts((count + grain - 1) / grain);
    run.for_ranges(count, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::string text;
      for (auto word = static_cast<std::int32_t>(first + begin); word < first + end; ++word) {
        append_word2vec_row(model.words().text(word), {vectors.row(word), vectors.cols()}, options.binary, text);
      }
      texts[begin / grain] = std::move(text);
    });
    for (const std::string& text : texts) sink(text);
  }
}

}  // namespace detail

void save_word2vec(const WordRank& model, const std::filesystem::path& path, const Word2VecOptions& options,
                   const RunContext& context) {
  detail::check_word2vec_words(model);
  detail::replace_file(path,
                       [&](const detail::ByteSink& sink) { detail::write_word2vec(model, options, sink, context); });
}

}  // namespace parlearn
