#include "decomposition/lda/occurrences.hpp"

#include <numeric>
#include <stdexcept>
#include <string>

#include "core/memory.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail::lda {
namespace {

// Text has 1 to 3 occurrences for each nonzero. Far beyond that, as in pixels or gene counts, occurrences get heavier,
// so that time and memory stay linear in the nonzeros.
constexpr double kOccurrencesPerNonzero = 16;
constexpr double kOccurrencesAlwaysAllowed = 1 << 20;
constexpr double kMostUnits = 1 << 14;  // in an occurrence, whose weight has 15 bits
constexpr double kCountLimit = 2e9;

}  // namespace

CountSummary summarize_counts(const FeatureMatrix& counts, Run& run) {
  if (counts.rows() == 0) return {};
  const std::int64_t grain = feature_grain(counts);
  std::vector<CountSummary> parts((counts.rows() + grain - 1) / grain);
  std::vector<std::string> faults(parts.size());
  run.for_ranges(counts.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(counts);
    CountSummary part;
    std::string& fault = faults[begin / grain];
    for (std::int64_t row = begin; row < end; ++row) {
      reader.for_each(row, [&](std::int64_t col, double value) {
        if (value < 0 && fault.empty()) fault = "row " + std::to_string(row) + ", column " + std::to_string(col);
        part.sum += value;
        part.nonzeros += value > 0 ? 1 : 0;
        part.is_whole = part.is_whole && value == std::rint(value);
      });
    }
    parts[begin / grain] = part;
  });
  CountSummary all;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (!faults[part].empty()) {
      throw std::invalid_argument("Negative values in data passed to LatentDirichletAllocation, first at " +
                                  faults[part] + " of X; pass counts of words");
    }
    all = {all.sum + parts[part].sum, all.nonzeros + parts[part].nonzeros, all.is_whole && parts[part].is_whole};
  }
  return all;
}

OccurrenceCounts count_occurrences(const FeatureMatrix& counts, double earlier_count, Run& run) {
  Ranks& ranks = run.ranks();
  const CountSummary own = summarize_counts(counts, run);
  const double allowed = std::max(kOccurrencesAlwaysAllowed, kOccurrencesPerNonzero * ranks.sum(own.nonzeros));
  OccurrenceCounts found;
  found.sum = ranks.sum(own.sum);
  while (found.sum / found.grain > allowed) found.grain *= 2;

  const std::int64_t n_words = counts.cols();
  require_memory(8 * (static_cast<double>(n_words) * (run.threads() + 1) + static_cast<double>(counts.rows())),
                 "the counts of X's words");
  found.of_document.resize(counts.rows());
  std::vector<std::vector<std::int64_t>> by_thread(run.threads());
  if (counts.rows() > 0) {
    run.for_ranges(counts.rows(), feature_grain(counts), [&](std::int64_t begin, std::int64_t end, int thread) {
      RowReader reader(counts);
      by_thread[thread].resize(n_words);
      for (std::int64_t row = begin; row < end; ++row) {
        reader.for_each(row, [&](std::int64_t col, double value) {
          const std::int64_t count = found.count_of(value);
          found.of_document[row] += count;
          by_thread[thread][col] += count;
        });
      }
    });
  }
  found.of_word.resize(n_words);
  for (const std::vector<std::int64_t>& part : by_thread) {
    for (std::size_t word = 0; word < part.size(); ++word) found.of_word[word] += part[word];
  }
  ranks.sum(found.of_word.data(), n_words);
  found.local_total = std::accumulate(found.of_document.begin(), found.of_document.end(), std::int64_t{0});
  found.total = ranks.sum(found.local_total);

  std::int64_t most = *std::max_element(found.of_word.begin(), found.of_word.end());
  for (const std::int64_t length : found.of_document) most = std::max(most, length);
  const double largest = (static_cast<double>(ranks.max(most)) * found.grain) + earlier_count;
  if (largest / found.grain > kCountLimit) {
    throw std::invalid_argument("a word or a document has more than 2e9 occurrences; drop the commonest words");
  }
  found.unit = found.grain;
  if (ranks.any(!own.is_whole) || found.grain > 1 || earlier_count > 0) {
    while (found.grain / found.unit < kMostUnits && 2 * largest / found.unit <= kCountLimit) found.unit /= 2;
  }
  return found;
}

}  // namespace parlearn::detail::lda
