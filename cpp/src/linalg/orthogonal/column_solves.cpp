#include "linalg/orthogonal/column_solves.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "linalg/orthogonal/reflection.hpp"
#include "linalg/orthogonal/stacked_qr.hpp"

namespace parlearn::detail::orthogonal {
namespace {

// A QR factorisation of some chosen columns, with Q' applied to all the rest.
class ActiveSetQr {
 public:
  ActiveSetQr(MatrixView<double> columns, Run& run)
      : columns_(columns), run_(run), order_(columns.rows()), remainders_(columns.rows()) {
    std::iota(order_.begin(), order_.end(), 0);
    for_others([&](std::int64_t place) { measure(place); });
  }

  // The chosen columns have the first places. The targets keep theirs.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t number(std::int64_t place) const { return order_[place]; }
  [[nodiscard]] double* column(std::int64_t place) const { return columns_.row(order_[place]); }
  // The distance from the span of the chosen columns.
  [[nodiscard]] double remainder(std::int64_t place) const { return remainders_[order_[place]]; }

  template <class Task>
  void for_others(const Task& task) const {
    const std::int64_t grain = grain_for(64 + columns_.cols() - count_);
    run_.for_ranges(columns_.rows() - count_, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = begin; at < end; ++at) task(count_ + at);
    });
  }

  void choose(std::int64_t place) {
    std::swap(order_[count_], order_[place]);
    double* own = column(count_);
    const std::int64_t head = count_++;
    const Reflection reflection = Reflection::onto_head(own[head], own + count_, columns_.cols() - count_);
    for_others([&](std::int64_t other) {
      reflection.apply(column(other)[head], column(other) + count_);
      measure(other);
    });
    std::fill(own + count_, own + columns_.cols(), 0.0);
    run_.check_interrupt();
  }

  void release(std::int64_t place) {
    std::rotate(order_.begin() + place, order_.begin() + place + 1, order_.begin() + count_);
    --count_;
    std::vector<PlaneRotation> rotations;
    const auto rotate = [&](double* values) {
      for (std::size_t at = 0; at < rotations.size(); ++at)
        rotations[at].apply(values[place + at], values[place + at + 1]);
    };
    for (std::int64_t at = place; at < count_; ++at) {
      double* values = column(at);
      rotate(values);
      values[at] = rotations.emplace_back(values[at], values[at + 1]).length;
      values[at + 1] = 0;
    }
    for_others([&](std::int64_t other) {
      rotate(column(other));
      measure(other);
    });
  }

  // Overwrites the first count() values of a column by its coefficients on the chosen ones.
  void express(double* values) const {
    for (std::int64_t place = count_ - 1; place >= 0; --place) {
      values[place] /= column(place)[place];
      add_multiple(values, -values[place], column(place), place);
    }
  }

 private:
  void measure(std::int64_t place) {
    remainders_[order_[place]] = norm(column(place) + count_, columns_.cols() - count_);
  }

  MatrixView<double> columns_;
  Run& run_;
  std::vector<std::int64_t> order_;
  std::vector<double> remainders_;
  std::int64_t count_ = 0;
};

// The dependent columns are the chosen ones times E, and the targets are fitted by coefficients x on those alone.
// Coefficients z on the former then leave x - E z on the latter, so z minimises |x - E z|^2 + |z|^2.
void minimize_solution_norm(const ActiveSetQr& chosen, MatrixView<double> solutions, Run& run) {
  const std::int64_t rank = chosen.count();
  const std::int64_t size = solutions.cols() - rank;
  const StackedQr::WriteRows write = [&](std::int64_t begin, std::int64_t end, MatrixView<double> to) {
    for (std::int64_t col = 0; col < to.cols(); ++col) {
      for (std::int64_t row = begin; row < end; ++row) to(row - begin, col) = chosen.column(rank + col)[row];
    }
  };
  StackedQr shares = StackedQr::of(rank, size, solutions.rows(), write, run);
  shares.add_diagonal(1, run);
  const MatrixView<double> triangle = shares.rows();
  run.for_ranges(solutions.rows(), grain_for(1 + (size * solutions.cols())), [&](auto begin, auto end, int /*thread*/) {
    std::vector<double> own(size);
    for (std::int64_t target = begin; target < end; ++target) {
      for (std::int64_t at = size - 1; at >= 0; --at) {
        const double known = dot(triangle.row(at) + at + 1, own.data() + at + 1, size - at - 1);
        own[at] = (triangle(at, size + target) - known) / triangle(at, at);
        solutions(target, chosen.number(rank + at)) = own[at];
        add_multiple(chosen.column(solutions.cols() + target), -own[at], chosen.column(rank + at), rank);
      }
    }
  });
}

// Moves towards the chosen columns' own best fit, and releases each one whose coefficient reaches 0 on the way.
void move_within_bounds(ActiveSetQr& chosen, const double* target, double* solution) {
  for (;;) {
    std::vector<double> best(target, target + chosen.count());
    chosen.express(best.data());
    double step = 1;
    std::int64_t blocker = -1;
    for (std::int64_t place = 0; place < chosen.count(); ++place) {
      const double now = solution[chosen.number(place)];
      if (best[place] >= 0 || now / (now - best[place]) > step) continue;
      step = now / (now - best[place]);
      blocker = place;
    }
    for (std::int64_t place = 0; place < chosen.count(); ++place) {
      double& value = solution[chosen.number(place)];
      value = place == blocker ? 0 : std::max(0.0, ((1 - step) * value) + (step * best[place]));
    }
    if (blocker < 0) return;
    chosen.release(blocker);
  }
}

}  // namespace

// QR with column pivoting (Businger and Golub, 1965), in units of each column's noise.
std::int64_t solve_shortest(MatrixView<double> columns, Span<const double> noise, MatrixView<double> solutions,
                            Run& run) {
  const std::int64_t size = solutions.cols();
  std::vector<double> lengths(size);
  for (std::int64_t col = 0; col < size; ++col) lengths[col] = norm(columns.row(col), columns.cols());
  ActiveSetQr chosen(columns, run);
  for (;;) {
    std::int64_t best = -1;
    double most = 1;
    for (std::int64_t place = chosen.count(); place < size; ++place) {
      const double ratio = chosen.remainder(place) / (noise[chosen.number(place)] + 1e-150);
      if (ratio > most) most = ratio, best = place;
    }
    if (best < 0) break;
    chosen.choose(best);
  }
  const std::int64_t rank = chosen.count();
  chosen.for_others([&](std::int64_t place) {
    double* values = chosen.column(place);
    chosen.express(values);
    // Rounding must not tie a dependent column to one in far smaller units, whose coefficient is huge.
    for (std::int64_t at = 0; place < size && at < rank; ++at) {
      if (std::abs(values[at]) * lengths[chosen.number(at)] < 1e-14 * lengths[chosen.number(place)]) values[at] = 0;
    }
  });
  if (rank < size) minimize_solution_norm(chosen, solutions, run);
  for (std::int64_t target = 0; target < solutions.rows(); ++target) {
    for (std::int64_t at = 0; at < rank; ++at) solutions(target, chosen.number(at)) = columns(size + target, at);
  }
  return rank;
}

// Lawson and Hanson, Solving Least Squares Problems (1974), chapter 23.
bool solve_nonnegative(MatrixView<double> columns, Span<const double> noise, double* solution, Run& run) {
  const std::int64_t size = columns.rows() - 1;
  const double* target = columns.row(size);
  const double least_gain = 1e-14 * norm(target, columns.cols());
  std::fill_n(solution, size, 0.0);
  ActiveSetQr chosen(columns, run);
  std::vector<double> slopes(size + 1);
  for (std::int64_t round = 0; round < 10 * (size + 10); ++round) {
    const std::int64_t count = chosen.count();
    chosen.for_others([&](std::int64_t place) {
      const double slope = dot(chosen.column(place) + count, target + count, columns.cols() - count);
      const bool is_new = place < size && chosen.remainder(place) > noise[chosen.number(place)];
      slopes[place] = is_new && slope > least_gain * chosen.remainder(place) ? slope : 0;
    });
    const auto steepest = std::max_element(slopes.begin() + count, slopes.end());
    if (*steepest == 0) return true;
    chosen.choose(steepest - slopes.begin());
    move_within_bounds(chosen, target, solution);
  }
  return false;
}

}  // namespace parlearn::detail::orthogonal
