#include "text/corpus/pair_counts.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "ranks/ranks.hpp"
#include "text/corpus/alltoall_bytes.hpp"

namespace parlearn::detail {
namespace {

// Work is counted in additions to X. A band's target is the larger of kMinBandWork and the total over kMaxBands.
constexpr double kMinBandWork = 0x1p19;
constexpr double kMaxBands = 8192;
constexpr double kBytesPerAddition = 4;
// Bounds the list of parts, and the temporary file.
constexpr std::size_t kMaxParts = 32;

// The scale is lcm(1, ..., min(window, 16)), times 16 for wider windows. So 1 / distance is exact up to a distance of
// 16, and within 0.05% at the widest window. A small scale gives shorter varints.
std::int64_t unit_for(int window) {
  std::int64_t unit = 1;
  for (std::int64_t distance = 2; distance <= std::min(window, 16); ++distance) unit = std::lcm(unit, distance);
  return window <= 16 ? unit : 16 * unit;
}

}  // namespace

PairCounts::PairCounts(const std::vector<std::int64_t>& word_counts, int window, const MemoryPlan& plan, Spool& spool,
                       Run& run)
    : window_(window),
      unit_(unit_for(window)),
      n_ranks_(run.ranks().size()),
      plan_(plan),
      spool_(spool),
      run_(run),
      band_of_(word_counts.size()) {
  const double all_work = 2.0 * window * std::accumulate(word_counts.begin(), word_counts.end(), 0.0);
  const double band_work = std::max(kMinBandWork, all_work / kMaxBands);
  for (int owner = 0; owner < n_ranks_; ++owner) {
    double work = band_work;
    for (std::int64_t word = owner; word < n_words(); word += n_ranks_) {
      const double more = 2.0 * window * static_cast<double>(word_counts[word]);
      work += more;
      if (work > band_work) {
        bands_.push_back({owner, row_of(static_cast<std::int32_t>(word)), 0, {}});
        work = more;
      }
      ++bands_.back().n_rows;
      band_of_[word] = static_cast<std::int32_t>(bands_.size()) - 1;
    }
  }
  n_workers_ = plan.max_workers((RowPacker::kBytesPerColumn * n_words()) + (kBytesPerAddition * band_work));
}

void PairCounts::for_each_band(const std::function<void(std::int64_t, int)>& task) const {
  const auto n_bands = static_cast<std::int64_t>(bands_.size());
  std::atomic<std::int64_t> next{0};
  run_.team(std::min(n_workers_, n_bands), [&](int thread, int /*team_size*/) {
    for (std::int64_t band = next++; band < n_bands && !run_.stopping(thread); band = next++) task(band, thread);
  });
}

void PairCounts::add_parts(const std::function<bool(std::int64_t, RowPacker&, int)>& pack) {
  {
    std::vector<std::optional<RowPacker>> packers(run_.threads());
    for_each_band([&](std::int64_t band, int thread) {
      if (!packers[thread]) packers[thread].emplace(n_words());
      if (pack(band, *packers[thread], thread)) bands_[band].parts.push_back(packers[thread]->flush_to(spool_));
    });
  }
  merge_parts(kMaxParts);
}

void PairCounts::merge_parts(std::size_t more_than) {
  const auto has_more = [&](const RowBand& band) { return band.parts.size() > more_than; };
  if (std::none_of(bands_.begin(), bands_.end(), has_more)) return;
  add_parts([&](std::int64_t index, RowPacker& packer, int thread) {
    RowBand& band = bands_[index];
    if (!has_more(band)) return false;
    // A part is held from its first row to its last, so those of a single long row are held one at a time.
    std::vector<Bytes> held(band.parts.size());
    std::vector<const char*> next(band.parts.size());
    for (std::int32_t row_in_band = 0; row_in_band < band.n_rows; ++row_in_band) {
      RowPacker::Row row = packer.begin_row();
      for (std::size_t part = 0; part < held.size(); ++part) {
        if (row_in_band == 0) {
          if (run_.stopping(thread)) return false;
          held[part] = spool_.take(band.parts[part].bytes);
          next[part] = held[part].data();
        }
        next[part] = unpack_row(next[part], [&](std::int32_t column, std::int64_t value) { row.add(column, value); });
        if (row_in_band + 1 == band.n_rows) held[part] = Bytes();
      }
      packer.end_row(row);
    }
    band.parts.clear();
    return true;
  });
}

// A part travels as its band, its number of pairs, its size and its bytes.
void PairCounts::send_to_owners() {
  Ranks& ranks = run_.ranks();
  using Header = std::array<std::int64_t, 3>;
  // The data in transit is held three times: packed, concatenated and received. -max(-x) is the minimum over ranks.
  const double buffer_bytes = -ranks.max(-std::min(plan_.workers() / 3, 32e6)) / n_ranks_;
  const auto is_foreign = [&](const RowBand& band) { return band.owner != ranks.rank() && !band.parts.empty(); };
  while (ranks.any(std::any_of(bands_.begin(), bands_.end(), is_foreign))) {
    std::vector<Bytes> send_buffers(n_ranks_);
    for (std::size_t index = 0; index < bands_.size(); ++index) {
      RowBand& band = bands_[index];
      Bytes& buffer = send_buffers[band.owner];
      for (; is_foreign(band) && static_cast<double>(buffer.size()) < buffer_bytes; band.parts.pop_back()) {
        PackedRows& part = band.parts.back();
        const Header header{static_cast<std::int64_t>(index), part.n_pairs, part.bytes.size};
        const char* first = reinterpret_cast<const char*>(header.data());
        buffer.insert(buffer.end(), first, first + sizeof(header));
        const Bytes bytes = spool_.take(part.bytes);
        buffer.insert(buffer.end(), bytes.begin(), bytes.end());
      }
    }
    const Bytes received = alltoall_bytes(std::move(send_buffers), ranks);
    for (std::size_t at = 0; at < received.size();) {
      Header header{};
      std::memcpy(header.data(), &received[at], sizeof(header));
      const auto [index, n_pairs, size] = header;
      bands_[index].parts.push_back({spool_.put(&received[at + sizeof(header)], size), n_pairs});
      at += sizeof(header) + size;
    }
    run_.check_interrupt();
  }
}

void PairCounts::finish() {
  merge_parts(1);
  send_to_owners();
  merge_parts(1);
}

}  // namespace parlearn::detail
