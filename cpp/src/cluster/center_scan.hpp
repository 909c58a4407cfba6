#pragma once
// The nearest centre of dense rows by Euclidean distance: float32 where its error bounds decide, else float64.
// Distances here are not squared, and are in the frame's units.
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"
#include "core/dense.hpp"
#include "distance/frame.hpp"
#include "kernels/centers_api.hpp"

namespace parlearn::detail {

inline constexpr float kNoBound = std::numeric_limits<float>::infinity();
/// Factors that outweigh one float32 rounding.
inline constexpr float kRoundUp = 1 + 0x1p-22F;
inline constexpr float kRoundDown = 1 - 0x1p-22F;

/// Some slots' centres, shifted into the frame. A centre's `place` is its index in `slots`.
struct CenterList {
  std::vector<std::int32_t> slots;
  Matrix rows;
  std::vector<float> starts;
  /// The same centres in 8 bits, after CenterScan::quantize.
  struct Bytes {
    Buffer<std::int8_t> values;
    Buffer<kernels::ByteChunk> chunks;
    Buffer<float> lengths;
    kernels::ByteCenters view{};
    bool is_current = false;
  } bytes{};

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(slots.size()); }
  [[nodiscard]] kernels::ShiftedCenters view() const { return {rows.row(0), rows.stride(), starts.data(), size()}; }
};

/// Bounds on a true distance, from what the `distances` kernel gave for a row with this squared norm.
class DistanceError {
 public:
  DistanceError(const Frame& frame, std::int64_t stride, float norm);
  [[nodiscard]] float lower(float distance) const {
    const float bound = (distance * (1 - relative_)) - absolute_;
    return bound > 0 ? bound : 0;  // also for a row beyond the frame, which gives NaN
  }
  [[nodiscard]] float upper(float distance) const {
    const float bound = (distance * (1 + relative_)) + absolute_;
    return bound < kNoBound ? bound : kNoBound;
  }
  /// A centre whose computed distance exceeds this is certainly farther than one computed at `distance`.
  [[nodiscard]] float candidate_radius(float distance) const {
    return (upper(distance) + absolute_) * (1 + (2 * relative_));
  }

 private:
  float relative_;
  float absolute_;
};

class CenterScan {
 public:
  /// One thread's working memory.
  struct Scratch {
    Matrix shifted;  ///< kPanelRows rows.
    Buffer<float> panels;
    std::array<float, kernels::kBlockRows> norms;
    kernels::NearestTwo nearest;
    std::vector<std::int32_t> places;
    std::vector<float> distances;  ///< Room for every slot, as in `places`.
    std::vector<std::int32_t> candidates;
    std::vector<double> row;
    Buffer<float> sums;  ///< The tile's, kBlockRows for each centre.
    Buffer<float> rounded_rows;
    std::vector<std::uint64_t> masks;  ///< For each centre, a bit for each row of the block.
    std::array<std::vector<std::int32_t>, kernels::kBlockRows> shortlists;
    int unscreened_blocks = 0;  ///< Blocks that are to skip the 8-bit screen, since it lately ruled out too little.
  };

  CenterScan(const Points& points, Run& run);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  /// How many rows make a task, against this many centres.
  [[nodiscard]] std::int64_t grain(std::int64_t n_centers) const;
  Scratch& scratch(int thread);

  /// Fills in a list whose `slots` are set. The centres must last, unchanged, for as long as it is used.
  /// Returns true if the frame had to change, which invalidates earlier bounds and lists.
  bool prepare(const Centers& centers, CenterList& list);

  /// How many times quicker than the float32 tile an 8-bit screen of this many centres is, on data that suits it.
  /// It is 1 where there is no screen.
  [[nodiscard]] double screen_speedup(std::int64_t n_centers) const;
  /// Readies a prepared list for the screen, if that is quicker.
  void quantize(CenterList& list) const;

  /// Bounds for up to kBlockRows rows, which may be the centres themselves, in scratch.nearest.
  void bound(const kernels::DenseRows& rows, const RowList& block, const CenterList& list, Scratch& scratch,
             const kernels::GroupScan* groups = nullptr) const;
  /// Looser bounds for the data's rows, from 16-bit centres.
  void bound(const RowList& block, const kernels::RoundedCenters& centers, Scratch& scratch) const;
  /// Finds each row's exact nearest centre (`place`), with bounds on the distance to it (`upper`) and to the rest
  /// (`others`).
  void find_nearest(const RowList& block, const CenterList& list, Scratch& scratch) const;

  /// Finds `place` and `upper` as find_nearest does, computing in float32 only what the 8-bit screen leaves open.
  /// Returns false, with no result, if the list is not quantized or the screen leaves too much.
  bool screen_nearest(const RowList& block, const CenterList& list, Scratch& scratch,
                      const kernels::GroupScan* groups = nullptr) const;
  /// Marks in scratch.masks every centre whose squared distance to a row, in the data's units, may be below `costs`.
  void mark_nearer(const RowList& block, const CenterList& list, const double* costs, Scratch& scratch) const;
  /// Bounds each row's distance to the groups, less its `excluded` place, which is list.size() for none.
  void bound_others(const RowList& block, const CenterList& list, const std::int32_t* excluded,
                    const kernels::GroupScan& groups, Scratch& scratch) const;
  /// Sets `place` to each row's centre of least factors[place] * squared distance, other than `excluded`. It goes by
  /// the screen's or the tile's bounds alone, so it may be wrong.
  void guess_nearest_other(const RowList& block, const CenterList& list, const std::int32_t* excluded,
                           const float* factors, Scratch& scratch) const;

  /// Shifts a row into scratch.shifted.
  DistanceError load(std::int64_t row, Scratch& scratch) const;
  /// Returns the index of the nearest among the first `count` of scratch.places, given scratch.distances. Near ties are
  /// recomputed in float64, and the lowest slot wins an exact tie.
  std::int64_t exact_nearest(std::int64_t row, const CenterList& list, std::int64_t count, const DistanceError& error,
                             Scratch& scratch) const;

 private:
  kernels::PackedBlock pack(const kernels::DenseRows& rows, const RowList& block, Scratch& scratch) const;
  [[nodiscard]] float least_sum(float norm, float square) const;
  void resolve_shortlist(std::int64_t row, const CenterList& list, std::int64_t at, Scratch& scratch) const;
  void resolve_near_tie(std::int64_t row, const CenterList& list, std::int64_t at, Scratch& scratch) const;

  const Points& points_;
  Run& run_;
  Frame frame_;
  const Centers* centers_ = nullptr;
  std::vector<std::unique_ptr<Scratch>> scratch_;
};

}  // namespace parlearn::detail
