#include "linalg/lanczos/sparse_operator.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "kernels/dispatch.hpp"
#include "linalg/sorted_rows.hpp"

namespace parlearn::detail::lanczos {
namespace {

constexpr std::int64_t kRowCost = 6;  // in entries
constexpr std::int64_t kPartCost = 1 << 14;
constexpr std::int64_t kPartsPerThread = 2;

// Lists the rows breadth-first (Cuthill and McKee, 1969), and gives each row's place in that list.
Buffer<std::int32_t> number_by_breadth(const Buffer<std::int64_t>& offsets, const Buffer<std::int32_t>& indices,
                                       Buffer<std::int32_t>& order, Run& run) {
  constexpr std::int32_t kRowsAhead = 8;
  const auto size = static_cast<std::int32_t>(order.size());
  Buffer<std::int32_t> places(size);
  std::fill(places.begin(), places.end(), -1);
  std::int32_t n_listed = 0;
  const auto visit = [&](std::int32_t row) {
    if (places[row] >= 0) return;
    places[row] = n_listed;
    order[n_listed++] = row;
    __builtin_prefetch(&offsets[row]);
  };
  for (std::int32_t next = 0, root = 0; next < size && n_listed < size; ++next) {
    while (next == n_listed) visit(root++);
    if (next % 1024 == 0) run.check_interrupt();
    if (n_listed - next > kRowsAhead) __builtin_prefetch(&indices[offsets[order[next + kRowsAhead]]]);
    std::for_each(&indices[offsets[order[next]]], &indices[offsets[order[next] + 1]], visit);
  }
  return places;
}

}  // namespace

SparseOperator::SparseOperator(const FeatureMatrix& matrix, Run& run)
    : order_(matrix.rows()), offsets_(size() + 1), diagonal_(size()), radii_(size()), cuts_{0} {
  const SortedRows given(matrix, run);
  const Buffer<std::int64_t>& offsets = given.offsets;
  const Buffer<std::int32_t> places = number_by_breadth(offsets, given.indices, order_, run);

  for (std::int64_t row = 0; row < size(); ++row) {
    offsets_[row + 1] = offsets_[row] + offsets[order_[row] + 1] - offsets[order_[row]];
    const std::int64_t cost = offsets_[row + 1] - offsets_[cuts_.back()] + (kRowCost * (row + 1 - cuts_.back()));
    if (cost >= kPartCost || row + 1 == size()) cuts_.push_back(row + 1);
  }
  indices_ = Buffer<std::int32_t>(n_entries() + kernels::kIndicesAhead);
  values_ = Buffer<double>(n_entries());
  for_parts(run, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      diagonal_[row] = given.diagonal[order_[row]];
      for (std::int64_t to = offsets_[row], from = offsets[order_[row]]; to < offsets_[row + 1]; ++to, ++from) {
        indices_[to] = places[given.indices[from]];
        values_[to] = given.values[from];
        radii_[row] += std::abs(values_[to]);
      }
    }
  });
}

void SparseOperator::for_parts(Run& run,
                               const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& work) const {
  // Each thread works through a share of its own, and then helps with the next ones.
  struct alignas(64) Share {
    std::atomic<std::int64_t> taken{0};
  };
  const std::int64_t n_shares = std::clamp<std::int64_t>(n_parts() / kPartsPerThread, 1, run.threads());
  std::vector<Share> shares(n_shares);
  run.team(n_shares, [&](int thread, int /*team_size*/) {
    for (std::int64_t turn = 0; turn < n_shares; ++turn) {
      const std::int64_t share = (thread + turn) % n_shares;
      const std::int64_t first = n_parts() * share / n_shares;
      const std::int64_t last = n_parts() * (share + 1) / n_shares;
      std::atomic<std::int64_t>& taken = shares[share].taken;
      if (first + taken.load() >= last) continue;
      for (std::int64_t part = first + taken++; part < last; part = first + taken++) {
        if (run.stopping(thread)) return;
        work(part, cuts_[part], cuts_[part + 1]);
      }
    }
  });
}

void SparseOperator::apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const {
  const kernels::SplitProduct product{rows(), in.data(), in.stride(), out.data(), out.stride(), in.cols()};
  for_parts(run, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    kernels::active().krylov->split_product(product, begin, end);
  });
}

}  // namespace parlearn::detail::lanczos
