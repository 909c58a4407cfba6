// The sizes here are chosen for 32 KB of first-level cache and 512 KB of second.
#include "linalg/affine_map.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/feature_rows.hpp"
#include "linalg/data/access.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {
namespace affine {

// Columns are summed in chunks of this many bytes, so that four rows of coefficients stay in the first-level cache.
constexpr std::int64_t kChunkBytes = 4096;
// From this many outputs on, multiplying takes longer than reading, and aligned copies of the operands pay.
constexpr std::int64_t kManyOutputs = 16;
// Rows that fill whole tiles on every instruction set.
constexpr std::int64_t kTileRows = 12;
// Multiplications that are worth a task.
constexpr std::int64_t kTaskWork = 1 << 19;
// With fewer outputs, a pass over sparse rows for each is quicker than one pass over padded blocks.
constexpr std::int64_t kSparseBlockOutputs = 4;

std::int64_t rows_in(const ScoredRows& rows) {
  return std::visit([](const auto& table) { return table.rows(); }, rows);
}

std::int64_t cols_in(const ScoredRows& rows) {
  return std::visit([](const auto& table) { return table.cols(); }, rows);
}

const SparseView* sparse_in(const ScoredRows& rows) {
  const auto* matrix = std::get_if<FeatureMatrix>(&rows);
  return matrix != nullptr ? std::get_if<SparseView>(&matrix->view()) : nullptr;
}

void check_rows(const ScoredRows& rows, std::int64_t n_features, Run& run) {
  if (const auto* matrix = std::get_if<FeatureMatrix>(&rows)) return check_features(*matrix, n_features, "X", run);
  const DenseMatrix<double> copy(rows_in(rows), cols_in(rows));
  std::get<ColumnTable>(rows).copy_to<double>(copy, run);
  check_features(MatrixView<double>(copy), n_features, "X", run);
}

template <class Real>
bool all_below(MatrixView<const Real> values, double limit) {
  const auto kernel = strip_kernels<Real>().all_below;
  if (values.stride() == values.cols()) return kernel(values.data(), values.rows() * values.cols(), Real(limit));
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    if (!kernel(values.row(row), values.cols(), Real(limit))) return false;
  }
  return true;
}

// Applies the scales, and returns whether the scores are finite.
template <class Sum>
bool finish(const AffineMap& map, MatrixView<Sum> scores) {
  for (std::int64_t row = 0; !map.scales.empty() && row < scores.rows(); ++row) {
    for (std::int64_t col = 0; col < scores.cols(); ++col) scores(row, col) = Sum(map.scales[col] * scores(row, col));
  }
  return all_below(as_input(scores), HUGE_VAL);
}

void multiply_rows(const kernels::RowDots<float, double>& dots) { kernels::active().dense->float_dots(dots); }
void multiply_rows(const kernels::RowDots<double, double>& dots) { kernels::active().dense->double_dots(dots); }
void multiply_rows(const kernels::RowDots<float, float>& dots) { kernels::active().dense->single_precision_dots(dots); }

// One thread's scorer of dense rows.
template <class Sum>
class DenseScorer {
 public:
  static constexpr std::int64_t kChunk = kChunkBytes / sizeof(Sum);

  DenseScorer(const AffineMap& map, const ScoredRows& rows) : map_(map), rows_(rows) {}

  /// Would a strip be read where it lies, rather than packed?
  [[nodiscard]] bool reads_in_place() const {
    const auto* matrix = std::get_if<FeatureMatrix>(&rows_);
    const bool narrows = matrix != nullptr && std::is_same_v<Sum, float> && !DataMatrix(*matrix).holds_floats();
    return matrix != nullptr && !narrows && map_.center.empty() && map_.coef.rows < kManyOutputs;
  }
  /// With one output, columns are multiplied as they lie, since transposing them would take longer.
  [[nodiscard]] bool sums_columns() const {
    return std::is_same_v<Sum, double> && std::holds_alternative<ColumnTable>(rows_) && map_.coef.rows == 1 &&
           map_.center.empty() && !map_.intercept.empty();
  }
  /// Might any row so far have had a bad value?
  [[nodiscard]] bool has_doubts() const { return has_doubts_; }

  /// Scores the rows from `begin` for some of the outputs, whose intercepts may be null.
  void score(std::int64_t begin, MatrixView<const Sum> coef, const Sum* intercept, MatrixView<Sum> out, Run& run,
             int thread) {
    for (std::int64_t first = 0; first < coef.cols(); first += kChunk) {
      if (first > 0 && out.rows() > 1 && run.stopping(thread)) return;
      const std::int64_t count = std::min(kChunk, coef.cols() - first);
      if constexpr (std::is_same_v<Sum, double>) {
        if (sums_columns()) {
          const auto strip = std::get<ColumnTable>(rows_).strip(begin, begin + out.rows(), first, count, nullptr);
          has_doubts_ |= !kernels::active().dense->column_dots(strip, coef.data() + first,
                                                               first > 0 ? nullptr : intercept, kMaxValue, out.data());
          continue;
        }
      }
      with_chunk(begin, begin + out.rows(), first, count, [&](auto values) {
        using Value = std::remove_const_t<std::remove_pointer_t<decltype(values.data())>>;
        if constexpr (sizeof(Value) <= sizeof(Sum)) {
          multiply_rows(kernels::RowDots<Value, Sum>{values.data(), values.stride(), out.rows(), coef.data() + first,
                                                     coef.stride(), coef.rows(), count, out.data(), out.stride(),
                                                     first > 0 ? out.data() : intercept, first > 0 ? out.stride() : 0});
        }
      });
    }
  }

 private:
  // Calls use(centred values), and checks the stored ones while they are in the cache.
  template <class Use>
  void with_chunk(std::int64_t begin, std::int64_t end, std::int64_t first, std::int64_t count, const Use& use) {
    const double* center = map_.center.empty() ? nullptr : map_.center.data() + first;
    const bool packs = !reads_in_place();
    if (packs && packed_.rows() < end - begin) {
      // An odd number of cache lines keeps a column from falling into a few cache sets.
      constexpr std::int64_t kLine = kernels::kLineValues<Sum>;
      packed_ = DenseMatrix<Sum>(end - begin, (data::ceil_div(std::min(kChunk, map_.coef.cols), kLine) | 1) * kLine);
    }
    const auto read_rows = [&](auto stored) {
      const auto values = columns_of(rows_of(stored, begin, end), first, count);
      if (packs) {
        kernels::DenseData chunk = data::dense_rows(DataMatrix(values), 0, end - begin, 0, count);
        chunk.center = center;
        data::block_kernels<Sum>().pack(chunk, nullptr, packed_.data(), packed_.stride());
      } else {
        use(values);
      }
      has_doubts_ |= !all_below(values, kMaxValue);
    };
    if (const auto* table = std::get_if<ColumnTable>(&rows_)) {
      has_doubts_ |= !strip_kernels<Sum>().pack_columns(table->strip(begin, end, first, count, center), kMaxValue,
                                                        packed_.data(), packed_.stride());
    } else if (const auto* floats = std::get_if<MatrixView<const float>>(&std::get<FeatureMatrix>(rows_).view())) {
      read_rows(*floats);
    } else {
      read_rows(std::get<MatrixView<const double>>(std::get<FeatureMatrix>(rows_).view()));
    }
    if (packs) use(MatrixView<const Sum>(packed_.data(), end - begin, count, packed_.stride()));
  }

  const AffineMap& map_;
  const ScoredRows& rows_;
  DenseMatrix<Sum> packed_;
  bool has_doubts_ = false;
};

template <class Sum>
struct alignas(64) DenseWorker {
  DenseScorer<Sum> scorer;
  std::vector<Sum> scratch{};
  bool is_finite = true;
};

// A strip that is read in place is checked from the first-level cache, and a packed one is reused from the second.
template <class Sum>
std::int64_t strip_height(const AffineMap& map, const DenseScorer<Sum>& scorer) {
  if (scorer.sums_columns()) return kernels::kColumnDotRows;
  const std::int64_t row_bytes = std::min<std::int64_t>(kChunkBytes, map.coef.cols * sizeof(Sum));
  const std::int64_t for_values = (scorer.reads_in_place() ? 4 : 48) * kChunkBytes / row_bytes;
  const std::int64_t for_scores = std::max<std::int64_t>(48, (1 << 14) / map.coef.rows);
  return kTileRows * std::clamp<std::int64_t>(std::min(for_values, for_scores) / kTileRows, 1, 20);
}

// Threads divide the strips; or if there is only one, the outputs, whose coefficients are then read a panel at a time.
template <class Sum>
bool score_dense(const AffineMap& map, const ScoredRows& rows, Run& run, const TakeScores<Sum>& take) {
  const std::int64_t n_rows = rows_in(rows);
  const std::int64_t n_outputs = map.coef.rows;
  const std::int64_t n_features = map.coef.cols;
  std::vector<Sum> intercept(map.intercept.begin(), map.intercept.end());
  const auto intercept_from = [&](std::int64_t output) { return intercept.empty() ? nullptr : &intercept[output]; };
  std::vector<DenseWorker<Sum>> workers;
  workers.reserve(run.threads());
  for (int thread = 0; thread < run.threads(); ++thread) workers.push_back({DenseScorer<Sum>(map, rows)});
  const auto hand_over = [&](std::int64_t first, MatrixView<Sum> scores, int thread) {
    workers[thread].is_finite &= finish(map, scores);
    take(first, scores);
  };
  const std::int64_t height = strip_height<Sum>(map, workers[0].scorer);
  const std::int64_t stride = n_outputs % 64 == 0 ? n_outputs + 16 : n_outputs;  // spreads a column over cache sets
  if (n_rows <= height) {
    Buffer<Sum> storage(n_rows * stride);
    const MatrixView<Sum> scores(storage.data(), n_rows, n_outputs, stride);
    const std::int64_t panel = 4 * std::max((1 << 13) / n_features, n_rows);
    const std::int64_t grain = panel * (1 + (kTaskWork / (panel * n_features * (n_rows + 3))));
    run.for_ranges(n_outputs, grain, [&](std::int64_t first, std::int64_t end, int thread) {
      for (DenseWorker<Sum>& own = workers[thread]; first < end; first += panel) {
        const MatrixView<const Sum> coef = map.coef.read(first, std::min(end, first + panel), own.scratch);
        own.scorer.score(0, coef, intercept_from(first), columns_of(scores, first, coef.rows()), run, thread);
      }
    });
    run.for_each(1, [&](std::int64_t /*task*/, int thread) { hand_over(0, scores, thread); });  // flushes denormals
  } else {
    std::vector<Sum> converted;
    MatrixView<const Sum> coef = map.coef.read(0, n_outputs, converted);
    const bool aligns = n_outputs >= kManyOutputs && n_rows >= 16 * height;
    const DenseMatrix<Sum> aligned = aligns ? copy_as<Sum>(coef, run) : DenseMatrix<Sum>();
    if (aligns) coef = as_input<Sum>(aligned);
    const std::int64_t grain = height * (1 + (kTaskWork / (height * n_features * (n_outputs + 3))));
    run.for_ranges(n_rows, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      DenseWorker<Sum>& own = workers[thread];
      own.scratch.resize(height * stride);
      for (; begin < end; begin += height) {
        const MatrixView<Sum> scores(own.scratch.data(), std::min(height, end - begin), n_outputs, stride);
        own.scorer.score(begin, coef, intercept_from(0), scores, run, thread);
        hand_over(begin, scores, thread);
      }
    });
  }
  if (std::any_of(workers.begin(), workers.end(), [](const auto& own) { return own.scorer.has_doubts(); })) {
    check_rows(rows, n_features, run);
  }
  return std::all_of(workers.begin(), workers.end(), [](const auto& own) { return own.is_finite; });
}

// intercept - coef center, since sparse rows cannot be centred.
std::vector<double> sparse_offsets(const AffineMap& map, Run& run) {
  std::vector<double> offsets(map.intercept.begin(), map.intercept.end());
  offsets.resize(map.coef.rows);
  if (map.center.empty()) return offsets;
  const FeatureMatrix center(MatrixView<const double>(map.center.data(), 1, map.coef.cols));
  score_dense<double>({map.coef}, center, run, [&](std::int64_t /*first*/, MatrixView<double> scores) {
    std::transform(offsets.begin(), offsets.end(), scores.data(), offsets.begin(), std::minus<>());
  });
  return offsets;
}

// The coefficients of `count` columns, where place i has column column_at(i): as a row for each place, or unless
// `transposes`, for each output.
template <class ColumnAt>
DenseMatrix<double> gather_columns(const Coefficients& coef, std::int64_t count, const ColumnAt& column_at,
                                   bool transposes, Run& run) {
  constexpr std::int64_t kLine = kernels::kLineValues<double>;
  DenseMatrix<double> gathered(transposes ? count : coef.rows, transposes ? coef.rows : count);
  const std::int64_t place_stride = transposes ? gathered.stride() : 1;
  const std::int64_t output_stride = transposes ? 1 : gathered.stride();
  run.for_ranges(count, 64 + grain_for(coef.rows), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t top = 0; top < coef.rows; top += kLine) {
      for (std::int64_t place = begin; place < end; ++place) {
        const std::int64_t column = column_at(place);
        for (std::int64_t output = top; output < std::min(coef.rows, top + kLine); ++output) {
          gathered.data()[(place * place_stride) + (output * output_stride)] = coef[(output * coef.cols) + column];
        }
      }
    }
  });
  return gathered;
}

bool score_sparse(const AffineMap& map, SparseView sparse, Run& run, const TakeScores<double>& take) {
  const std::int64_t n_outputs = map.coef.rows;
  const std::int64_t stored = sparse.offsets[sparse.rows];
  const bool uses_blocks = n_outputs >= kSparseBlockOutputs;
  DenseMatrix<double> gathered;
  std::vector<double> converted;
  std::vector<std::int32_t> places;
  if (stored < map.coef.cols / (uses_blocks ? 2 : 8)) {
    // Few entries are each given a column of their own, so that the rest of the model is never read.
    gathered = gather_columns(map.coef, stored, [&](std::int64_t at) { return sparse.indices[at]; }, uses_blocks, run);
    places.resize(stored + 1);
    std::iota(places.begin(), places.end(), 0);
    sparse.indices = places;
  } else if (uses_blocks) {
    gathered = gather_columns(map.coef, map.coef.cols, [](std::int64_t at) { return at; }, true, run);
  }
  const MatrixView<const double> coef =
      uses_blocks || !places.empty() ? as_input<double>(gathered) : map.coef.read(0, n_outputs, converted);
  const std::vector<double> offsets = sparse_offsets(map, run);
  const DataMatrix matrix(sparse);
  const std::int64_t width = uses_blocks ? gathered.stride() : n_outputs;
  const std::int64_t height = std::min(sparse.rows, 1 + ((1 << 13) / (width + 7)));
  const std::int64_t grain = height * (1 + (feature_grain(sparse, 1 + (n_outputs / 4)) / height));
  std::atomic<bool> is_finite{true};
  run.for_ranges(sparse.rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Buffer<double> storage(height * (width + 1));
    double* column = &storage[height * width];
    for (; begin < end; begin += height) {
      const MatrixView<double> scores(storage.data(), std::min(height, end - begin), n_outputs, width);
      const kernels::SparseData strip = data::sparse_rows(matrix, begin, begin + scores.rows());
      if (uses_blocks) {
        data::block_kernels<double>().gather(strip, coef.data(), width, width, scores.data());
        for (std::int64_t row = 0; row < scores.rows(); ++row) {
          std::transform(offsets.begin(), offsets.end(), scores.row(row), scores.row(row), std::plus<>());
        }
      }
      for (std::int64_t output = 0; !uses_blocks && output < n_outputs; ++output) {
        kernels::active().data->sparse_dots(strip, coef.row(output), column);
        for (std::int64_t row = 0; row < scores.rows(); ++row) scores(row, output) = column[row] + offsets[output];
      }
      if (!finish(map, scores)) is_finite = false;
      take(begin, scores);
    }
  });
  return is_finite;
}

// Checks all but the values of dense rows, and returns whether there is anything to score.
bool check_shapes(const AffineMap& map, const ScoredRows& rows, Run& run) {
  const auto fits = [](Span<const double> values, std::int64_t size) {
    return values.empty() || values.size() == size;
  };
  if (!fits(map.intercept, map.coef.rows) || !fits(map.scales, map.coef.rows) || !fits(map.center, map.coef.cols)) {
    throw std::invalid_argument("the model's arrays have sizes that do not agree");
  }
  const bool is_usual = cols_in(rows) == map.coef.cols && std::min({rows_in(rows), cols_in(rows), map.coef.rows}) > 0 &&
                        std::max(rows_in(rows), cols_in(rows)) < std::numeric_limits<std::int32_t>::max();
  if (!is_usual || sparse_in(rows) != nullptr) check_rows(rows, map.coef.cols, run);
  return map.coef.rows > 0;
}

}  // namespace affine
}  // namespace

bool score_strips(const AffineMap& map, const ScoredRows& rows, Run& run, const TakeScores<double>& take) {
  if (!affine::check_shapes(map, rows, run)) return true;
  const SparseView* sparse = affine::sparse_in(rows);
  return sparse != nullptr ? affine::score_sparse(map, *sparse, run, take) : affine::score_dense(map, rows, run, take);
}

template <class Real>
bool write_scores(const AffineMap& map, const ScoredRows& rows, MatrixView<Real> out, Run& run) {
  if (out.rows() != affine::rows_in(rows) || out.cols() != map.coef.rows) {
    throw std::invalid_argument("out must have " + std::to_string(affine::rows_in(rows)) + " rows and " +
                                std::to_string(map.coef.rows) + " columns");
  }
  const auto write = [&](std::int64_t first, auto scores) {
    if (scores.stride() == out.cols() && out.stride() == out.cols()) {
      std::copy_n(scores.data(), scores.rows() * out.cols(), out.row(first));
    } else {
      copy_matrix(scores, rows_of(out, first, first + scores.rows()));
    }
  };
  if (!map.sums_in_float || affine::sparse_in(rows) != nullptr) return score_strips(map, rows, run, write);
  return !affine::check_shapes(map, rows, run) || affine::score_dense<float>(map, rows, run, write);
}

template bool write_scores(const AffineMap&, const ScoredRows&, MatrixView<float>, Run&);
template bool write_scores(const AffineMap&, const ScoredRows&, MatrixView<double>, Run&);

}  // namespace parlearn::detail
