#include <stdexcept>

#include "job.hpp"
#include "zipf_corpus.hpp"

namespace parlearn::test {
namespace {

using detail::Cooccurrences;
using detail::count_cooccurrences;
using detail::Run;

TEST(cooccurrences_of_ranks_are_those_of_one_process) {
  const Sentences sentences = zipf_sentences(2000, 60, 3000);
  const CorpusOptions options{10, 5, 250, 1e6};
  const Cooccurrences whole = count_alone(corpus_of(sentences), options, 1);
  CHECK(whole.n_pairs_kept == whole.n_pairs_found);
  on_ranks(3, 2, [&](Run& run) {
    const int rank = run.ranks().rank();
    const Corpus part = rank == 0 ? Corpus() : corpus_of(sentences, rank - 1, 2);
    check_same_counts(count_cooccurrences(part, options, run), whole, rank, 3);
  });
}

TEST(cooccurrences_allow_more_ranks_than_words) {
  // No rank by itself sees a word often enough.
  const Sentences sentences(job_size(), {"a", "b", "a"});
  const CorpusOptions options{2, job_size(), {}, 2e9};
  on_ranks(job_size(), 1, [&](Run& run) {
    const int rank = run.ranks().rank();
    check_same_counts(count_cooccurrences(corpus_of(sentences, rank, job_size()), options, run),
                      count_alone(corpus_of(sentences), options, 1), rank, job_size());
  });
}

TEST(cooccurrences_are_thinned_alike_on_all_ranks) {
  const Sentences sentences = zipf_sentences(2000, 60, 1500);
  on_ranks(2, 1, [&](Run& run) {
    const int rank = run.ranks().rank();
    const CorpusOptions options{10, 1, {}, rank == 0 ? 1e6 : 2e9};
    const Cooccurrences found = count_cooccurrences(corpus_of(sentences, rank, 2), options, run);
    CHECK(found.n_pairs_kept < found.n_pairs_found && found.pairs.size() < 1e6 / 8);
    const float least = *std::min_element(found.pairs.values.begin(), found.pairs.values.end());
    CHECK(least > 0.2 && run.ranks().max(least) == least);
  });
}

TEST(cooccurrences_fail_on_all_ranks) {
  on_transport(3, [](detail::Transport& transport) {
    const RunContext context;
    Run run(context, &transport);
    const int rank = transport.rank();
    const Corpus fails_on_one = [rank](CorpusSink& sink) { sink.add_sentence({"a", rank == 2 ? "" : "b"}); };
    CHECK_THROWS(std::invalid_argument, "empty word", count_cooccurrences(fails_on_one, {}, run));
    const Corpus short_text = [](CorpusSink& sink) { sink.add_text("a b"); };
    CHECK_THROWS(std::invalid_argument, "a count of 3", count_cooccurrences(short_text, {}, run));
    CHECK_THROWS(std::invalid_argument, "window", count_cooccurrences(short_text, {1 + rank, 1, {}, 2e9}, run));
  });
}

}  // namespace
}  // namespace parlearn::test
