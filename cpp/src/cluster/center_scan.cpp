#include "cluster/center_scan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {

using kernels::kBlockRows;

// Shifting moves the row and the centre by a rounding of their lengths, and |c| <= |x| + |x - c|.
// Each lane then adds up at most stride / 4 squares.
DistanceError::DistanceError(const Frame& frame, std::int64_t stride, float norm)
    : relative_(static_cast<float>(stride + 96) * 0x1p-27F),
      absolute_(norm < kLargestNorm ? (0x1p-22F * std::sqrt(norm)) + std::sqrt(frame.slack(0)) : kNoBound) {}

CenterScan::CenterScan(const Points& points, Run& run)
    : points_(points), run_(run), frame_(points.dense(), points.rows()), scratch_(run.threads()) {}

std::int64_t CenterScan::grain(std::int64_t n_centers) const {
  const std::int64_t block_cost = kBlockRows * (points_.cols() + 8) * (n_centers + 48);
  return kBlockRows * (1 + ((std::int64_t{1} << 22) / block_cost));
}

CenterScan::Scratch& CenterScan::scratch(int thread) {
  std::unique_ptr<Scratch>& own = scratch_[thread];
  if (!own) {
    own = std::make_unique<Scratch>();
    own->shifted = Matrix(kernels::kPanelRows, points_.cols());
    own->panels = Buffer<float>(kBlockRows * points_.cols());
    own->row.resize(points_.cols());
  }
  own->places.resize(centers_->slots() + 4);
  own->distances.resize(centers_->slots() + (2 * kRowPadding));
  own->candidates.resize(own->distances.size());
  return *own;
}

bool CenterScan::prepare(const Centers& centers, CenterList& list) {
  centers_ = &centers;
  const std::int64_t whole_tiles = (list.size() + kernels::kTileRows - 1) / kernels::kTileRows * kernels::kTileRows;
  if (list.rows.rows() < whole_tiles) list.rows = Matrix(whole_tiles, centers.cols);
  list.starts.assign(whole_tiles, -kNoBound);
  const kernels::DenseRows rows = dense_rows(centers.view());
  const RowList slots = list_of(list.slots);
  const auto shift = [&] {
    run_.for_ranges(list.size(), grain_for(centers.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      kernels::active().distance->shift_rows(rows, part_of(slots, begin, end), frame_.shift(), list.rows.row(begin),
                                             list.rows.stride(), &list.starts[begin]);
    });
  };
  shift();
  const auto is_covered = [](float norm) { return norm < kLargestNorm; };
  const bool reframed = !std::all_of(list.starts.begin(), list.starts.end(), is_covered) && frame_.cover(rows, slots);
  if (reframed) shift();
  for (std::int64_t place = 0; place < list.size(); ++place) {
    list.starts[place] = centers.active[list.slots[place]] != 0 ? -frame_.half_norm(list.starts[place]) : -kNoBound;
  }
  std::fill(list.rows.row(list.size()), list.rows.row(whole_tiles), 0.0F);
  return reframed;
}

kernels::PackedBlock CenterScan::pack(const kernels::DenseRows& rows, const RowList& block, Scratch& scratch) const {
  kernels::active().distance->pack_rows(rows, block, frame_.shift(), scratch.shifted.row(0), scratch.panels.data(),
                                        scratch.norms.data());
  return {scratch.panels.data(),   scratch.norms.data(), rows.cols,
          frame_.relative_slack(), frame_.slack(0),      kLargestNorm};
}

void CenterScan::bound(const kernels::DenseRows& rows, const RowList& block, const CenterList& list, Scratch& scratch,
                       const kernels::GroupScan* groups) const {
  kernels::active().centers->nearest_two(pack(rows, block, scratch), list.view(), groups, scratch.nearest);
}

void CenterScan::bound(const RowList& block, const kernels::RoundedCenters& centers, Scratch& scratch) const {
  kernels::active().centers->nearest_two_rounded(pack(points_.dense(), block, scratch), centers, scratch.nearest);
}

void CenterScan::find_nearest(const RowList& block, const CenterList& list, Scratch& scratch) const {
  bound(points_.dense(), block, list, scratch);
  for (std::int64_t at = 0; at < block.count; ++at) {
    if (scratch.nearest.upper[at] >= scratch.nearest.others[at]) resolve_near_tie(row_at(block, at), list, at, scratch);
  }
}

void CenterScan::resolve_near_tie(std::int64_t row, const CenterList& list, std::int64_t at, Scratch& scratch) const {
  const DistanceError error = load(row, scratch);
  std::iota(scratch.places.begin(), scratch.places.begin() + list.size(), 0);
  const float* shifted = scratch.shifted.row(0);
  float* distances = scratch.distances.data();
  kernels::PrefetchRange nothing{};
  kernels::active().centers->distances(shifted, list.view(), scratch.places.data(), list.size(), nothing, distances);
  const std::int64_t place = exact_nearest(row, list, list.size(), error, scratch);
  scratch.nearest.place[at] = static_cast<std::int32_t>(place);
  scratch.nearest.upper[at] = error.upper(distances[place]);
  distances[place] = kNoBound;
  scratch.nearest.others[at] = error.lower(*std::min_element(distances, distances + list.size()));
}

DistanceError CenterScan::load(std::int64_t row, Scratch& scratch) const {
  float norm = 0;
  kernels::active().distance->shift_rows(points_.dense(), {nullptr, row, 1}, frame_.shift(), scratch.shifted.row(0),
                                         scratch.shifted.stride(), &norm);
  return {frame_, scratch.shifted.stride(), norm};
}

std::int64_t CenterScan::exact_nearest(std::int64_t row, const CenterList& list, std::int64_t count,
                                       const DistanceError& error, Scratch& scratch) const {
  const kernels::CenterKernels& table = *kernels::active().centers;
  float* distances = scratch.distances.data();
  std::fill_n(distances + count, kRowPadding, kNoBound);
  const float limit = error.candidate_radius(table.least(distances, padded(count)));
  const std::int64_t n_candidates = table.within(distances, padded(count), limit, scratch.candidates.data());
  std::int64_t best = scratch.candidates[0];
  if (n_candidates == 1) return best;

  points_.read(row, scratch.row.data());
  std::pair<double, std::int32_t> winner{std::numeric_limits<double>::infinity(), 0};
  for (const std::int64_t at : Span<const std::int32_t>(scratch.candidates.data(), std::min(n_candidates, count))) {
    const std::int32_t slot = list.slots[scratch.places[at]];
    const std::pair candidate{table.ordered_squares(scratch.row.data(), centers_->row(slot), centers_->cols), slot};
    if (candidate >= winner) continue;
    winner = candidate;
    best = at;
  }
  return best;
}

}  // namespace parlearn::detail
