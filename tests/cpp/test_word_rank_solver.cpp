#include <algorithm>
#include <cmath>
#include <vector>

#include "check.hpp"
#include "text/final_vectors.hpp"
#include "text/pair_sampler.hpp"
#include "text/pair_weights.hpp"

namespace parlearn::test {
namespace {

template <class ValueOf>
detail::Csr full_pairs(std::int32_t n_words, const ValueOf& value_of) {
  detail::Csr pairs(n_words, n_words, std::int64_t{n_words} * n_words);
  for (std::int32_t word = 0; word < n_words; ++word) {
    pairs.offsets[word + 1] = pairs.offsets[word] + n_words;
    for (std::int32_t context = 0; context < n_words; ++context) {
      pairs.indices[pairs.offsets[word] + context] = context;
      pairs.values[pairs.offsets[word] + context] = static_cast<float>(value_of(word, context));
    }
  }
  return pairs;
}

TEST(the_passes_give_each_pair_its_weight_on_average) {
  const RunContext context{};
  detail::Run run(context);
  constexpr int kWords = 9;
  constexpr int kPasses = 2000;
  const auto weight_of = [](int word, int other) { return word == 4 ? 0 : std::pow(0.4, (word + (2 * other)) % 7); };
  const detail::PairSampler sampler(full_pairs(kWords, weight_of), 0.25, 1, run);
  std::vector<std::vector<double>> sums(kWords, std::vector<double>(kWords));
  for (int pass = 0; pass < kPasses; ++pass) {
    const detail::Csr targets = sampler.sample(pass);
    for (int word = 0; word < kWords; ++word) {
      for (std::int64_t at = targets.offsets[word]; at < targets.offsets[word + 1]; ++at) {
        sums[word][targets.indices[at]] += targets.values[at];
      }
    }
  }
  for (int word = 0; word < kWords; ++word) {
    // Independent draws would be off by up to 22.
    for (int other = 0; other < kWords; ++other)
      CHECK_NEAR(sums[word][other], kPasses * weight_of(word, other) / 0.25, 4);
  }
}

TEST(a_pair_weighs_what_it_has_beyond_chance) {
  const RunContext context{};
  detail::Run run(context);
  // Chance gives each pair 1,000 counts, and each word is a quarter of the text.
  detail::Csr pairs = full_pairs(4, [](int word, int other) { return word / 2 == other / 2 ? 1900 : 100; });
  detail::weigh_pairs(pairs, detail::totals_by_word(pairs, run), run);
  const double related = std::pow((1900 - 1500) * (2e-5 / 0.25) / 100, 0.75);
  CHECK_NEAR(pairs.values[1], related, 1e-5 * related);
  CHECK(pairs.values[0] > 0 && pairs.values[0] < 1e-2 * related);  // a word with itself
  CHECK(pairs.values[2] > 0 && pairs.values[2] < 1e-3 * related);
}

TEST(final_vectors_are_centred_sums_with_evener_variances) {
  const RunContext context{};
  detail::Run run(context);
  detail::Factors factors{detail::Matrix(4, 2), detail::Matrix(4, 2)};
  for (int word = 0; word < 4; ++word) {
    factors.users.row(word)[0] = word % 2 == 0 ? 9 : 1;  // a variance of 16
    factors.items.row(word)[1] = word / 2 == 0 ? 1 : -1;
  }
  const detail::Matrix vectors = detail::final_vectors(std::move(factors), {1, 1, 1, 1}, run);
  const float* first = vectors.row(0);
  const double added = 0.1 * (16 + 1) / 2;
  CHECK_NEAR(std::hypot(first[0], first[1]), 1, 1e-5);
  CHECK_NEAR(std::max(std::abs(first[0] / first[1]), std::abs(first[1] / first[0])),
             4 * std::pow((1 + added) / (16 + added), 0.25), 1e-4);
  for (int at = 0; at < 2; ++at) CHECK_NEAR(vectors.row(3)[at], -first[at], 1e-5);
}

}  // namespace
}  // namespace parlearn::test
