// Hamming and Jaccard distances, from the number of columns in which two rows differ. A value becomes a code: for
// Hamming its place among the column's distinct values, and for Jaccard whether it is not 0. Bit b of 32 columns' codes
// is one word of plane b, so the columns that differ are the OR over the planes of an XOR.
#include <cmath>

#include "core/feature_rows.hpp"
#include "kernels/dispatch.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

using kernels::kBitBlock;

class BitSearch final : public Searcher {
 public:
  BitSearch(const StoredPoints& points, Run& run)
      : is_jaccard_(points.metric == NeighborMetric::kJaccard),
        rows_(points.rows),
        cols_(points.cols),
        n_words_((cols_ + 31) / 32),
        n_blocks_((rows_ + kBitBlock - 1) / kBitBlock),
        sizes_(n_blocks_ * kBitBlock) {
    const FeatureMatrix matrix = points.view();
    if (!is_jaccard_) list_values(points, run);
    require_memory(4 * static_cast<double>(sizes_.size()) * static_cast<double>(width()), "the points' bits");
    codes_ = Buffer<std::uint32_t>(sizes_.size() * width());
    run.for_ranges(rows_, feature_grain(matrix, 8), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      RowReader reader(matrix);
      Coded coded;
      for (std::int64_t row = begin; row < end; ++row) {
        encode(reader, row, coded);
        sizes_[row] = static_cast<std::int32_t>(coded.size);
        std::uint32_t* words = &codes_[(row / kBitBlock * kBitBlock * width()) + (row % kBitBlock)];
        for (std::int64_t at = 0; at < width(); ++at) words[at * kBitBlock] = coded.words[at];
      }
    });
  }

  void search(const Request& request, Run& run) const override {
    // A batch of queries is compared with 32 KB of codes at a time, which then stays in cache.
    const std::int64_t stripe = 1 + (128 / width());
    const std::int64_t count = request.queries.rows();
    const std::int64_t batch =
        std::max(1 + ((1 << 19) / codes_.size()), std::min<std::int64_t>(32, count / run.threads() / 2));
    run.for_ranges(count, batch, [&](std::int64_t begin, std::int64_t end, int thread) {
      RowReader reader(request.queries);
      std::vector<Coded> queries(end - begin);
      std::vector<BestMatches> best(end - begin);
      for (std::int64_t at = 0; at < end - begin; ++at) {
        encode(reader, begin + at, queries[at]);
        best[at].start(request, begin + at);
      }
      for (std::int64_t first = 0; first < n_blocks_; first += stripe) {
        for (std::int64_t at = 0; at < end - begin; ++at) {
          scan(queries[at], first, std::min(n_blocks_, first + stripe), best[at]);
        }
        if (run.stopping(thread)) return;
      }
      for (std::int64_t at = 0; at < end - begin; ++at) request.deliver(begin + at, best[at].sorted());
    });
  }

 private:
  struct Coded {
    std::vector<std::uint32_t> words;   // n_words x n_planes
    std::vector<std::uint32_t> unseen;  // the columns whose value no point has
    std::int64_t size = 0;              // the values that are not 0
    std::vector<double> values;
  };

  [[nodiscard]] std::int64_t width() const { return n_words_ * n_planes_; }

  // The place of the last value that is not above `value`, or 0. It has no branch to mispredict.
  static std::size_t place_among(const double* values, std::size_t count, double value) {
    std::size_t place = 0;
    for (; count > 1; count -= count / 2) place += values[place + (count / 2)] <= value ? count / 2 : 0;
    return place;
  }

  void list_values(const StoredPoints& points, Run& run) {
    const std::int64_t grain = std::max<std::int64_t>(16, (1 << 17) / rows_);  // at least a cache line's worth
    values_.resize(cols_);
    run.for_ranges(cols_, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      std::vector<std::size_t> n_sorted(end - begin);
      for (std::int64_t row = 0; row < rows_ && (row % 4096 != 0 || !run.stopping(thread)); ++row) {
        for (std::int64_t col = begin; col < end; ++col) {
          const std::int64_t at = (row * cols_) + col;
          const double value = points.floats.empty() ? points.doubles[at] : points.floats[at];
          std::vector<double>& seen = values_[col];
          std::size_t& sorted = n_sorted[col - begin];
          if (sorted == 0 || seen[place_among(seen.data(), sorted, value)] != value) seen.push_back(value);
          // Repeats are dropped whenever the list has doubled, so that a few values cost one pass.
          if (seen.size() <= 2 * sorted && row + 1 < rows_) continue;
          std::sort(seen.begin(), seen.end());
          seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
          sorted = seen.size();
        }
      }
    });
    for (const std::vector<double>& seen : values_) {
      while (seen.size() > std::size_t{1} << n_planes_) ++n_planes_;
    }
  }

  void encode(RowReader& reader, std::int64_t row, Coded& coded) const {
    coded.words.assign(width(), 0);
    coded.unseen.assign(n_words_, 0);
    coded.size = 0;
    if (is_jaccard_) {
      reader.for_each(row, [&](std::int64_t col, double value) {
        coded.words[col / 32] |= static_cast<std::uint32_t>(value != 0) << (col % 32);
        coded.size += static_cast<int>(value != 0);
      });
      return;
    }
    coded.values.assign(cols_, 0);
    reader.for_each(row, [&](std::int64_t col, double value) { coded.values[col] = value; });
    for (std::int64_t col = 0; col < cols_; ++col) {
      const std::vector<double>& seen = values_[col];
      const std::size_t code = place_among(seen.data(), seen.size(), coded.values[col]);
      if (seen[code] != coded.values[col]) coded.unseen[col / 32] |= 1U << (col % 32);
      for (std::int64_t plane = 0; plane < n_planes_; ++plane) {
        coded.words[(col / 32 * n_planes_) + plane] |= static_cast<std::uint32_t>((code >> plane) & 1U) << (col % 32);
      }
    }
  }

  // With x columns that differ, Hamming is x / cols. Jaccard is 2 x / (a + b + x) for sizes a and b, so it is at most t
  // where x <= (a + b) t / (2 - t).
  void scan(const Coded& query, std::int64_t block, std::int64_t end, BestMatches& best) const {
    constexpr double kSlack = 1 + 0x1p-20;
    kernels::BitHits hits{};
    for (;; ++block) {
      // Rows come in order, so none can win a tie with a full list.
      const bool is_full = best.cutoff().row < rows_;
      if (is_full && best.cutoff().key == 0) return;
      const double key = std::min(best.cutoff().key, 1.0);
      const double slope = is_jaccard_ ? kSlack * key / (2 - key) : 0;
      const double base = is_jaccard_ ? slope * static_cast<double>(query.size)
                                      : (kSlack * key * static_cast<double>(cols_)) - (is_full ? 0.5 : 0);
      block = kernels::active().neighbors->next_bit_block(
          {query.words.data(), query.unseen.data(), codes_.data(), sizes_.data(), n_words_, n_planes_,
           static_cast<float>(base), static_cast<float>(slope)},
          block, end, hits);
      if (block == end) return;
      for (std::uint64_t near = hits.near; near != 0; near &= near - 1) {
        const int slot = __builtin_ctzll(near);
        const std::int64_t row = (block * kBitBlock) + slot;
        if (row >= rows_) break;
        const std::int64_t count = hits.counts[slot];
        const std::int64_t whole = is_jaccard_ ? (query.size + sizes_[row] + count) / 2 : cols_;
        const double distance = count == 0 ? 0 : static_cast<double>(count) / static_cast<double>(whole);
        best.offer({distance, static_cast<std::int32_t>(row)});
      }
    }
  }

  bool is_jaccard_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t n_words_;
  std::int64_t n_planes_ = 1;
  std::int64_t n_blocks_;
  std::vector<std::vector<double>> values_;  // for Hamming, each column's distinct values, ascending
  Buffer<std::int32_t> sizes_;
  Buffer<std::uint32_t> codes_;  // blocks x n_words x n_planes x kBitBlock
};

}  // namespace

std::unique_ptr<const Searcher> make_bit_scan(const StoredPoints& points, Run& run) {
  return std::make_unique<BitSearch>(points, run);
}

}  // namespace parlearn::detail
