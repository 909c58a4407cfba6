// Times latent Dirichlet allocation on generated documents.
#include "parlearn/lda.hpp"

#include <random>

#include "common/harness.hpp"

namespace parlearn::bench {
namespace {

void time_lda(const Flags& flags) {
  const std::int64_t n_documents = flags.number("--documents");
  const std::int64_t n_words = flags.number("--words");
  const std::int64_t length = flags.number("--length");
  LatentDirichletAllocationOptions options;
  options.n_components = flags.number("--topics");
  options.max_iter = flags.number<int>("--max-iter");
  if (std::min({n_documents, n_words, length, options.n_components}) < 1 || 1.0 * n_documents * length > 1e9) {
    throw std::invalid_argument("the corpus must have from 1 to 1e9 tokens, and at least one word and one topic");
  }

  // A document has three topics. Each is Zipf's law, from a first word of its own.
  std::mt19937_64 random(flags.number("--seed"));
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> indices;
  for (std::int64_t document = 0; document < n_documents; ++document) {
    std::uint64_t first_word = 0;
    for (std::int64_t token = 0; token < length; ++token) {
      if (token % ((length + 2) / 3) == 0)
        first_word = random() % options.n_components * n_words / options.n_components;
      const auto rank = static_cast<std::uint64_t>(std::pow(n_words, static_cast<double>(random() >> 11U) * 0x1p-53));
      indices.push_back(static_cast<std::int32_t>((first_word + rank) % n_words));
    }
    offsets.push_back(static_cast<std::int64_t>(indices.size()));
  }
  const std::vector<float> ones(indices.size(), 1);
  const SparseView counts{n_documents, n_words, offsets, indices, ones};

  double loss = 0;
  const double seconds =
      flags.median_seconds([&] { loss = fit_lda(counts, options, flags.context()).history().back().loss; });
  std::cout << "median " << seconds << " s, " << 1e-6 * static_cast<double>(ones.size()) * *options.max_iter / seconds
            << "M tokens a second, log-likelihood " << -loss << " a token\n";
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  return parlearn::bench::run_on("generated documents", argc, argv,
                                 {{"--documents", "20000"},
                                  {"--words", "30000"},
                                  {"--length", "120"},
                                  {"--topics", "50"},
                                  {"--max-iter", "100"},
                                  {"--seed", "0"}},
                                 parlearn::bench::time_lda);
}
