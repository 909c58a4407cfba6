// The dense signals of a block of queries go through select_best together. The rest is done query by query.
#include <algorithm>
#include <memory>
#include <vector>

#include "recommenders/base/select_best.hpp"
#include "recommenders/blend/query_signals.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kReferenceRank = 20;    // margins are measured from the unseen item at this rank
constexpr std::int64_t kDenseCandidates = 40;  // the fewest candidates that each dense signal proposes

class QueryBlockSignals {
 public:
  QueryBlockSignals(const SignalIndex& index, const BlendBatch& batch, std::int64_t begin, std::int64_t size, Run& run)
      : queries(size),
        results(size),
        index_(index),
        batch_(batch),
        begin_(begin),
        vectors_(size * kDenseSignals, index.factors.cols()) {
    run.for_ranges(size, 64, [&](std::int64_t first, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = first; at < end; ++at) encode(at);
    });
    for (int dense = 0; dense < index.n_dense(); ++dense) search(dense, run);
  }

  std::vector<BlendQuery> queries;
  std::vector<DenseResults> results;

 private:
  void encode(std::int64_t at) {
    const BlendQuery& query = queries[at] = batch_.query(begin_ + at);
    float* folded = vectors_.row(at * kDenseSignals);
    float* encoded = vectors_.row((at * kDenseSignals) + 1);
    if (query.factors == nullptr) index_.fold_in(query.history, folded);
    if (!index_.signals.sequence.empty()) index_.signals.sequence.encode(query.history, encoded);
    results[at][kFactorProducts].vector = query.factors == nullptr ? folded : query.factors;
    results[at][kSequenceProducts].vector = encoded;
  }

  void search(int dense, Run& run) {
    const bool is_filtered = batch_.among[dense] != nullptr || !batch_.excluded.empty() || batch_.masked;
    const std::int64_t n_candidates = batch_.n == 0 ? 0 : std::max(kDenseCandidates, batch_.n);
    Selection selection;
    selection.n_queries = static_cast<std::int64_t>(queries.size());
    selection.n = std::max(kReferenceRank, is_filtered ? 0 : n_candidates);
    selection.query = [&](std::int64_t at) { return Query{results[at][dense].vector, queries[at].history.items, {}}; };
    selection.deliver = [&](std::int64_t at, Span<const std::int32_t> items, Span<const float> scores) {
      DenseResult& result = results[at][dense];
      result.candidates.assign(items.begin(), items.end());
      result.top_unseen.assign(items.begin(), items.begin() + std::min(kReferenceRank, items.size()));
      result.best = scores.empty() ? 0 : scores[0];
      result.reference_score = scores.empty() ? 0 : scores[std::min(kReferenceRank, scores.size()) - 1];
    };
    select_best(index_.packed[dense], selection, run);
    if (!is_filtered) return;

    std::vector<std::vector<std::int32_t>> masks(batch_.masked ? queries.size() : 0);
    selection.n = n_candidates;
    selection.excluded = batch_.excluded;
    selection.query = [&](std::int64_t at) {
      const Span<const std::int32_t> seen = queries[at].history.items;
      if (masks.empty()) return Query{results[at][dense].vector, seen, {}};
      const Span<const std::int32_t> others = batch_.masked(begin_ + at);
      masks[at].assign(seen.begin(), seen.end());
      masks[at].insert(masks[at].end(), others.begin(), others.end());
      return Query{results[at][dense].vector, masks[at], {}};
    };
    selection.deliver = [&](std::int64_t at, Span<const std::int32_t> items, Span<const float> /*scores*/) {
      results[at][dense].candidates.assign(items.begin(), items.end());
    };
    select_best(batch_.among[dense] != nullptr ? *batch_.among[dense] : index_.packed[dense], selection, run);
  }

  const SignalIndex& index_;
  const BlendBatch& batch_;
  std::int64_t begin_;
  Matrix vectors_;
};

}  // namespace

void for_each_query(const SignalIndex& index, const BlendBatch& batch, Run& run,
                    const std::function<void(std::int64_t, QuerySignals&, int)>& visit) {
  const std::int64_t block_size = 1 + (std::int64_t{run.threads()} << 16) / std::max(kDenseCandidates, batch.n);
  std::vector<std::shared_ptr<QuerySignals>> workers(run.threads());
  workers[0] = std::atomic_exchange(&index.cached_workspace, {});
  for (std::int64_t begin = 0; begin < batch.size; begin += block_size) {
    const std::int64_t size = std::min(block_size, batch.size - begin);
    const QueryBlockSignals block(index, batch, begin, size, run);
    run.for_each(size, [&](std::int64_t at, int thread) {
      if (!workers[thread]) workers[thread] = std::make_shared<QuerySignals>(index);
      workers[thread]->load(block.queries[at], block.results[at]);
      visit(begin + at, *workers[thread], thread);
    });
  }
  std::atomic_store(&index.cached_workspace, workers[0]);
}

}  // namespace parlearn::detail
