// With weights X'A and G = X X', a point is [G A; intercepts; A], and a gradient X'R is [R; the intercepts'; 0].
// Their plain dot product is then that of the weights, and conjugate gradients take the steps that they would there.
#include "core/memory.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/logistic_api.hpp"
#include "linear/logistic/space.hpp"

namespace parlearn::detail::logistic {
namespace {

using kernels::kSliceOutputs;

constexpr std::int64_t kLeastWeights = 100'000;
constexpr std::int64_t kColumnsPerCall = 256;
constexpr std::int64_t kMaxParts = 32;
constexpr double kRowVectorsInUse = 18;

// G A in one pass over the columns for each slice of the outputs, never storing X'A.
class RowProducts {
 public:
  RowProducts(const DataMatrix& matrix, std::int64_t width, Run& run)
      : storage_(matrix.transposed(run)),
        columns_(std::get<SparseView>(storage_.features().view())),
        rows_(matrix.rows()),
        width_(width),
        n_slices_((width + kSliceOutputs - 1) / kSliceOutputs),
        n_parts_(std::clamp<std::int64_t>(matrix.stored() / (32 * rows_), 1, 1 + (2 * kMaxParts / n_slices_))),
        run_(run) {
    require_memory(static_cast<double>(n_slices_ * (n_parts_ + 1) * rows_) * kSliceOutputs * sizeof(double),
                   "the threads' partial sums");
    in_ = DenseMatrix<double>(n_slices_ * rows_, kSliceOutputs);
    sums_ = DenseMatrix<double>(n_slices_ * n_parts_ * rows_, kSliceOutputs);
  }

  [[nodiscard]] const DataMatrix& transposed() const { return storage_; }

  template <class Entry>
  void multiply(const Entry& entry, double* out) {
    const auto place_row = [&](std::int64_t row) {
      for (std::int64_t at = 0; at < width_; ++at) {
        in_((at / kSliceOutputs * rows_) + row, at % kSliceOutputs) = entry(row, at);
      }
    };
    visit_all(rows_, run_, place_row, 4 * width_);
    run_.for_each(n_slices_ * n_parts_, [&](std::int64_t task, int thread) { add_part(task, thread); });
    const auto merge_row = [&](std::int64_t row) {
      for (std::int64_t at = 0; at < width_; ++at) {
        const double* first = &sums_((at / kSliceOutputs * n_parts_ * rows_) + row, at % kSliceOutputs);
        double total = 0;
        for (std::int64_t part = 0; part < n_parts_; ++part) total += first[part * rows_ * kSliceOutputs];
        out[(row * width_) + at] = total;
      }
    };
    visit_all(rows_, run_, merge_row, n_parts_ * width_);
  }

 private:
  [[nodiscard]] std::int64_t first_column(std::int64_t part) const {
    const std::int64_t* offsets = columns_.offsets.int64s();
    return std::lower_bound(offsets, offsets + columns_.rows, offsets[columns_.rows] * part / n_parts_) - offsets;
  }

  void add_part(std::int64_t task, int thread) {
    const std::int64_t* offsets = columns_.offsets.int64s();
    double* sums = sums_.row(task * rows_);
    std::fill_n(sums, rows_ * kSliceOutputs, 0.0);
    StopPoll poll(run_, thread);
    const std::int64_t end = first_column((task % n_parts_) + 1);
    for (std::int64_t first = first_column(task % n_parts_); first < end; first += kColumnsPerCall) {
      const std::int64_t count = std::min(kColumnsPerCall, end - first);
      kernels::active().logistic->add_row_products({offsets + first, count, columns_.indices.int32s(),
                                                    columns_.values.floats(), columns_.values.doubles(),
                                                    in_.row(task / n_parts_ * rows_), sums});
      if (poll.after(offsets[first + count] - offsets[first])) return;
    }
  }

  DataMatrix storage_;
  SparseView columns_;
  std::int64_t rows_;
  std::int64_t width_;
  std::int64_t n_slices_;
  std::int64_t n_parts_;
  Run& run_;
  DenseMatrix<double> in_;
  DenseMatrix<double> sums_;
};

class RowSpace final : public Space {
 public:
  RowSpace(const Design& design, Loss& loss, double l2, Run& run)
      : design_(design),
        loss_(loss),
        l2_(l2),
        run_(run),
        width_(loss.width()),
        n_scores_(loss.rows() * width_),
        intercept_square_(design.constant * std::accumulate(design.squares.begin(), design.squares.end() - 1, 0.0) /
                          100),
        products_(design.matrix, width_, run),
        row_sums_(width_, loss.rows(), [&](std::int64_t /*row*/) { return 4.0 * static_cast<double>(width_); }) {
    require_memory(kRowVectorsInUse * sizeof(double) * static_cast<double>(n_scores_), "the solver's vectors");
  }

  [[nodiscard]] std::int64_t size() const override { return (2 * n_scores_) + width_; }
  [[nodiscard]] std::int64_t first_intercept() const override { return n_scores_; }

  double evaluate(const Vector& point, Vector& gradient) override {
    return pull_back(point, gradient,
                     [&](std::int64_t row, double* scores) { return loss_.visit(row, {scores, 1, width_}); }) +
           penalty(point);
  }

  double penalty(const Vector& point) override {
    const double* coefficients = coefficients_of(point);
    return l2_ / 2 * sum_over(n_scores_, run_, [&](std::int64_t at) { return point[at] * coefficients[at]; });
  }

  Step newton_step(const Vector& /*point*/, const Vector& gradient, const Accuracy& accuracy) override {
    const auto apply_hessian = [&](std::int64_t row, double* change) {
      loss_.apply_hessians<double>(row, {change, 1, width_});
      return 0.0;
    };
    const auto hessian = [&](const Vector& in, Vector& out) { pull_back(in, out, apply_hessian); };
    const auto precondition = [&](const Vector& in, Vector& out) {
      multiply(in.data(), out.data());
      for (std::int64_t at = n_scores_; at < n_scores_ + width_; ++at) out[at] = intercept_square_ * in[at];
      subtract_mean(&out[n_scores_], width_);
      visit_all(n_scores_, run_, [&](std::int64_t at) { out[n_scores_ + width_ + at] = in[at]; });
    };
    // Without a division by the penalty, the residual's square is that much less than the decrease that it bounds.
    Accuracy scaled = accuracy;
    scaled.negligible *= l2_;
    return minimize_quadratic(hessian, precondition, gradient, scaled, run_);
  }

  double gap(const Vector& /*point*/, const Vector& gradient) override {
    Vector product(n_scores_);
    multiply(gradient.data(), product.data());
    return dot(product, gradient, run_) / (2 * l2_);
  }

  bool use_double_precision() override { return false; }

  Vector weights_at(Vector point) override {
    const std::int64_t n_features = design_.n_features();
    require_memory(static_cast<double>(n_features * width_) * sizeof(double), "the weights");
    Vector weights = large_zeros((n_features + 1) * width_, run_);
    // The centred X'A is the stored X' (I - s 1') A.
    const double* coefficients = coefficients_of(point);
    const Vector totals = totals_of(coefficients);
    Vector centered(n_scores_);
    visit_all(n_scores_, run_, [&](std::int64_t at) {
      centered[at] = coefficients[at] - (loss_.weights()[at / width_] * totals[at % width_]);
    });
    products_.transposed().multiply<double>({centered.data(), loss_.rows(), width_},
                                            {weights.data(), n_features, width_}, run_);
    std::copy_n(&point[n_scores_], width_, &weights[n_features * width_]);
    return weights;
  }

 private:
  [[nodiscard]] const double* coefficients_of(const Vector& point) const { return &point[n_scores_ + width_]; }

  // The constant times each output's sum over the rows, which are weighted if `weights` is not null.
  [[nodiscard]] Vector totals_of(const double* table, const double* weights = nullptr) const {
    Vector totals(width_);
    const auto add_rows = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        const double weight = design_.constant * (weights != nullptr ? weights[row] : 1);
        for (std::int64_t at = 0; at < width_; ++at) sums[at] += weight * table[(row * width_) + at];
      }
      return 0.0;
    };
    row_sums_.add_up(add_rows, totals.data(), run_);
    return totals;
  }

  // Centring on the mean X's makes G = (I - 1 s') X X' (I - s 1').
  void multiply(const double* in, double* out) {
    const Vector& weights = loss_.weights();
    const Vector totals = totals_of(in);
    products_.multiply(
        [&](std::int64_t row, std::int64_t at) { return in[(row * width_) + at] - (weights[row] * totals[at]); }, out);
    const Vector means = totals_of(out, weights.data());
    const auto center_row = [&](std::int64_t row) {
      for (std::int64_t at = 0; at < width_; ++at) out[(row * width_) + at] -= means[at];
    };
    visit_all(loss_.rows(), run_, center_row, 4 * width_);
  }

  // The gradient step(scores) + l2 A.
  template <class RowStep>
  double pull_back(const Vector& point, Vector& out, const RowStep& step) {
    const auto step_row = [&](std::int64_t row) {
      const std::int64_t first = row * width_;
      for (std::int64_t at = 0; at < width_; ++at) out[first + at] = point[first + at] + point[n_scores_ + at];
      return step(row, &out[first]);
    };
    const double total = sum_over(loss_.rows(), run_, step_row, 10 * width_);
    std::copy_n(totals_of(out.data()).begin(), width_, &out[n_scores_]);
    const double* coefficients = coefficients_of(point);
    visit_all(n_scores_, run_, [&](std::int64_t at) {
      out[at] += l2_ * coefficients[at];
      out[n_scores_ + width_ + at] = 0;
    });
    return total;
  }

  const Design& design_;
  Loss& loss_;
  double l2_;
  Run& run_;
  std::int64_t width_;
  std::int64_t n_scores_;
  double intercept_square_;  // steps treat the intercept as a feature of this mean square
  RowProducts products_;
  PartialSums row_sums_;
};

}  // namespace

bool suits_row_space(const Design& design, const Loss& loss, Penalty penalty, Run& run) {
  if (!run.ranks().is_single() || !design.matrix.is_sparse() || loss.width() == 1 || penalty.l1 > 0 ||
      penalty.l2 == 0) {
    return false;
  }
  // Features cannot be rescaled in the span, so none may outweigh the others, or be far from 0.
  const auto end = design.squares.end() - 1;
  const bool is_even =
      *std::max_element(design.squares.begin(), end) < std::accumulate(design.squares.begin(), end, 0.0) / 4;
  return is_even && design.suits_floats && design.n_features() >= 2 * loss.rows() &&
         design.n_features() * loss.width() >= kLeastWeights;
}

std::unique_ptr<Space> row_space(const Design& design, Loss& loss, double l2, Run& run) {
  return std::make_unique<RowSpace>(design, loss, l2, run);
}

}  // namespace parlearn::detail::logistic
