#include "cluster/center_scan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {

using kernels::kBlockRows;

namespace {

// Costs for one row, in distances of the float32 tile, estimated from profiles with AVX2 on 128 and 768 columns.
constexpr double kPackingCost = 25;
constexpr double kScreenSetupCost = 30;
constexpr double kScreenedCenterCost = 0.4;
constexpr std::int64_t kMinScreenedCenters = 72;
constexpr std::int64_t kMinScreenedCols = 48;
constexpr std::int64_t kCentersPerSurvivor = 8;  // a distance on its own costs about five of the tile's
constexpr int kBlocksBetweenTrials = 31;

float* sums_for(const CenterList& list, CenterScan::Scratch& scratch) {
  const auto size = (list.size() + kernels::kTileRows) * kBlockRows;
  if (scratch.sums.size() < size) scratch.sums = Buffer<float>(size);
  scratch.masks.resize(list.size());
  return scratch.sums.data();
}

bool takes_screen(const CenterList& list, CenterScan::Scratch& scratch) {
  if (!list.bytes.is_current) return false;
  if (scratch.unscreened_blocks == 0) return true;
  --scratch.unscreened_blocks;
  return false;
}

// Fills scratch.sums and scratch.nearest, from 8-bit products or from float32 ones.
void find_sums(const kernels::PackedBlock& packed, const CenterList& list, bool screens, CenterScan::Scratch& scratch) {
  if (!screens)
    return kernels::active().centers->nearest_two(packed, list.view(), sums_for(list, scratch), scratch.nearest);
  if (scratch.rounded_rows.empty()) {
    scratch.rounded_rows = Buffer<float>(kBlockRows * ((packed.cols / 4) + 1 + list.bytes.view.n_chunks));
  }
  kernels::active().centers->nearest_two_bytes(packed, list.view(), list.bytes.view, scratch.rounded_rows.data(),
                                               sums_for(list, scratch), scratch.nearest);
}

// Marks the screened sums that exceed their row's limit. Returns false if the float32 tile is quicker than those.
bool mark_survivors(const CenterList& list, const float* limits, CenterScan::Scratch& scratch) {
  const std::int64_t count =
      kernels::active().centers->sums_above(scratch.sums.data(), list.size(), limits, scratch.masks.data());
  if (count * kCentersPerSurvivor <= kBlockRows * list.size()) return true;
  scratch.unscreened_blocks = kBlocksBetweenTrials;
  return false;
}

}  // namespace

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
  list.bytes.is_current = false;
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

double CenterScan::screen_speedup(std::int64_t n_centers) const {
  if (kernels::active().centers->nearest_two_bytes == nullptr) return 1;
  if (n_centers < kMinScreenedCenters || points_.cols() < kMinScreenedCols) return 1;
  const auto count = static_cast<double>(n_centers);
  return (count + kPackingCost) / ((kScreenedCenterCost * count) + kPackingCost + kScreenSetupCost);
}

void CenterScan::quantize(CenterList& list) const {
  if (screen_speedup(list.size()) == 1) return;
  CenterList::Bytes& bytes = list.bytes;
  const auto count = static_cast<std::int64_t>(list.starts.size());
  const std::int64_t n_chunks = (points_.cols() + kernels::kByteChunk - 1) / kernels::kByteChunk;
  if (bytes.lengths.size() < 2 * count) {
    bytes.values = Buffer<std::int8_t>(count * list.rows.stride());
    bytes.chunks = Buffer<kernels::ByteChunk>(count * n_chunks);
    bytes.lengths = Buffer<float>(2 * count);
  }
  bytes.view = {bytes.values.data(), bytes.chunks.data(), n_chunks, bytes.lengths.data()};
  run_.for_ranges(count, grain_for(points_.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    kernels::active().centers->round_centers(list.view(), begin, end - begin, bytes.view);
  });
  bytes.is_current = true;
}

kernels::PackedBlock CenterScan::pack(const kernels::DenseRows& rows, const RowList& block, Scratch& scratch) const {
  kernels::active().distance->pack_rows(rows, block, frame_.shift(), scratch.shifted.row(0), scratch.panels.data(),
                                        scratch.norms.data());
  return {scratch.panels.data(),   scratch.norms.data(), rows.cols,
          frame_.relative_slack(), frame_.slack(0),      kLargestNorm};
}

void CenterScan::bound(const kernels::DenseRows& rows, const RowList& block, const CenterList& list, Scratch& scratch,
                       const kernels::GroupScan* groups) const {
  const kernels::CenterKernels& table = *kernels::active().centers;
  const kernels::PackedBlock packed = pack(rows, block, scratch);
  float* sums = groups != nullptr ? sums_for(list, scratch) : nullptr;
  table.nearest_two(packed, list.view(), sums, scratch.nearest);
  if (groups != nullptr) table.bound_groups(packed, sums, *groups, scratch.nearest);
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

// Every centre within this squared distance of a row with this squared norm has a greater sum. NaN rules out none.
float CenterScan::least_sum(float norm, float square) const {
  if (!(norm < kLargestNorm)) return std::numeric_limits<float>::quiet_NaN();
  return frame_.half_norm(norm) - (0.5F * (1 + 0x1p-20F) * (square + frame_.slack(0)));
}

bool CenterScan::screen_nearest(const RowList& block, const CenterList& list, Scratch& scratch,
                                const kernels::GroupScan* groups) const {
  if (!takes_screen(list, scratch)) return false;
  const kernels::CenterKernels& table = *kernels::active().centers;
  const kernels::PackedBlock packed = pack(points_.dense(), block, scratch);
  find_sums(packed, list, true, scratch);
  kernels::NearestTwo& nearest = scratch.nearest;
  std::array<float, kBlockRows> limits;
  limits.fill(kNoBound);
  for (std::int64_t at = 0; at < block.count; ++at) {
    const DistanceError error = load(row_at(block, at), scratch);
    kernels::PrefetchRange nothing{};
    table.distances(scratch.shifted.row(0), list.view(), &nearest.place[at], 1, nothing, scratch.distances.data());
    // After a tie the screen's place is arbitrary, and may be an inactive centre, whose distance bounds nothing.
    const bool is_active = list.starts[nearest.place[at]] != -kNoBound;
    const float upper = nearest.upper[at] = is_active ? error.upper(scratch.distances[0]) : kNoBound;
    if (upper >= nearest.others[at]) limits[at] = least_sum(scratch.norms[at], upper * upper);
    scratch.shortlists[at].clear();
  }
  if (!mark_survivors(list, limits.data(), scratch)) return false;
  for (std::int32_t place = 0; place < list.size(); ++place) {
    if (scratch.masks[place] == 0 || list.starts[place] == -kNoBound) continue;
    for (std::uint64_t rows = scratch.masks[place]; rows != 0; rows &= rows - 1) {
      scratch.shortlists[__builtin_ctzll(rows)].push_back(place);
    }
  }
  for (std::int64_t at = 0; at < block.count; ++at) {
    if (!scratch.shortlists[at].empty()) resolve_shortlist(row_at(block, at), list, at, scratch);
  }
  if (groups != nullptr) table.bound_groups(packed, scratch.sums.data(), *groups, nearest);
  return true;
}

// Chooses among the centres that the screen left, and replaces their sums by tight ones.
void CenterScan::resolve_shortlist(std::int64_t row, const CenterList& list, std::int64_t at, Scratch& scratch) const {
  const std::vector<std::int32_t>& places = scratch.shortlists[at];
  const auto count = static_cast<std::int64_t>(places.size());
  const DistanceError error = load(row, scratch);
  std::copy(places.begin(), places.end(), scratch.places.begin());
  kernels::PrefetchRange nothing{};
  kernels::active().centers->distances(scratch.shifted.row(0), list.view(), places.data(), count, nothing,
                                       scratch.distances.data());
  const std::int64_t best = exact_nearest(row, list, count, error, scratch);
  scratch.nearest.place[at] = places[best];
  scratch.nearest.upper[at] = error.upper(scratch.distances[best]);
  for (std::int64_t near = 0; near < count; ++near) {
    const float lower = error.lower(scratch.distances[near]);
    scratch.sums[(places[near] * kBlockRows) + at] = 0.5F * (scratch.norms[at] - ((1 - 0x1p-20F) * lower * lower));
  }
}

void CenterScan::mark_nearer(const RowList& block, const CenterList& list, const double* costs,
                             Scratch& scratch) const {
  const kernels::CenterKernels& table = *kernels::active().centers;
  const kernels::PackedBlock packed = pack(points_.dense(), block, scratch);
  std::array<float, kBlockRows> limits;
  limits.fill(kNoBound);
  for (std::int64_t at = 0; at < block.count; ++at) {
    const double square = costs[at] * frame_.scale() * frame_.scale();
    limits[at] = least_sum(scratch.norms[at], square < 0x1p127 ? static_cast<float>(square) : kNoBound);
  }
  if (takes_screen(list, scratch)) {
    find_sums(packed, list, true, scratch);
    if (mark_survivors(list, limits.data(), scratch)) return;
  }
  find_sums(packed, list, false, scratch);
  table.sums_above(scratch.sums.data(), list.size(), limits.data(), scratch.masks.data());
}

void CenterScan::bound_others(const RowList& block, const CenterList& list, const std::int32_t* excluded,
                              const kernels::GroupScan& groups, Scratch& scratch) const {
  const kernels::PackedBlock packed = pack(points_.dense(), block, scratch);
  find_sums(packed, list, takes_screen(list, scratch), scratch);
  std::copy_n(excluded, block.count, scratch.nearest.place);
  kernels::active().centers->bound_groups(packed, scratch.sums.data(), groups, scratch.nearest);
}

void CenterScan::guess_nearest_other(const RowList& block, const CenterList& list, const std::int32_t* excluded,
                                     const float* factors, Scratch& scratch) const {
  const kernels::PackedBlock packed = pack(points_.dense(), block, scratch);
  find_sums(packed, list, list.bytes.is_current, scratch);
  for (std::int64_t at = 0; at < block.count; ++at) scratch.sums[(excluded[at] * kBlockRows) + at] = -kNoBound;
  kernels::active().centers->least_weighted(packed, scratch.sums.data(), list.size(), factors, scratch.nearest.place);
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
