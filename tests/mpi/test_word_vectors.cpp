#include <algorithm>
#include <array>
#include <vector>

#include "job.hpp"
#include "parlearn/mpi_word_rank.hpp"
#include "topic_corpus.hpp"

namespace parlearn::test {
namespace {

TEST(word_vectors_of_ranks_find_the_topics_of_one_process) {
  on_comm(3, [](MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const std::array<int, 4> cuts{0, 0, 100, kTopicSentences};
    const Corpus part = topic_corpus(cuts[rank], cuts[rank + 1]);
    WordRankOptions options;
    options.n_factors = 16;
    const RunContext one_thread{1, {}, {}};
    const WordRank found = mpi::fit_word_rank(comm, part, options, one_thread);
    const WordRank expected = fit_word_rank(topic_corpus(), options, one_thread);
    CHECK(found.n_tokens() == expected.n_tokens() && found.n_pairs_kept() == expected.n_pairs_kept());
    for (std::int32_t word = 0; word < expected.words().size(); ++word) {
      CHECK(found.words().text(word) == expected.words().text(word));
      CHECK(found.counts()[word] == expected.counts()[word]);
    }
    CHECK(topic_purity(expected) > 0.99 && topic_purity(found) > 0.99);

    const MatrixView<const float> vectors = found.vectors();
    std::vector<float> of_first(vectors.data(), vectors.row(vectors.rows()));
    MPI_Bcast(of_first.data(), static_cast<int>(of_first.size()), MPI_FLOAT, 0, comm);
    CHECK(std::equal(of_first.begin(), of_first.end(), vectors.data()));

    options.window = 1 + rank;
    CHECK_THROWS(std::invalid_argument, "window", mpi::fit_word_rank(comm, part, options));
  });
}

}  // namespace
}  // namespace parlearn::test
