#pragma once
// A corpus whose sentences each draw on the words of one topic. A word's first letter names its topic.
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "parlearn/word_rank.hpp"

namespace parlearn::test {

inline constexpr int kTopics = 6;
inline constexpr int kTopicWords = 10;
inline constexpr int kTopicSentences = 600;

/// The sentences from `begin` up to `end`.
inline Corpus topic_corpus(int begin = 0, int end = kTopicSentences) {
  return [=](CorpusSink& sink) {
    for (int sentence = begin; sentence < end; ++sentence) {
      std::mt19937 random(sentence);
      const std::string topic(1, static_cast<char>('a' + (sentence % kTopics)));
      std::vector<std::string> words(12);
      for (std::string& word : words) word = topic + std::to_string(random() % kTopicWords);
      sink.add_sentence(words);
    }
  };
}

/// The share of the words' nearest others that are of their own topic.
inline double topic_purity(const WordRank& model) {
  int same = 0;
  for (std::int32_t word = 0; word < model.words().size(); ++word) {
    for (const SimilarWord& other : model.most_similar({word}, {}, {kTopicWords - 1, {}})) {
      same += model.words().text(other.word)[0] == model.words().text(word)[0] ? 1 : 0;
    }
  }
  return same / (model.words().size() * (kTopicWords - 1.0));
}

}  // namespace parlearn::test
