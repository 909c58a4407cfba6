#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

namespace parlearn::detail {

/// Sums that visits return, and a lap adds up.
struct Tally {
  double sum = 0;
  double count = 0;

  Tally& operator+=(const Tally& other) {
    sum += other.sum;
    count += other.count;
    return *this;
  }
};

/// A token's way round a ring of P stations, which travels with it. A lap is any P visits.
///
/// It may pass a crowded station by, so fast stations get more visits. Equal steps would then reweight the objective.
/// So a visit's weight is the laps since the token was last at that station, at most 2: every station's weights add
/// up to the same time. The last lap passes none by, so that all those sums end within a lap of each other.
class Itinerary {
 public:
  Itinerary() = default;
  Itinerary(int stations, int first) : last_visit_(stations) {
    for (int station = 0; station < stations; ++station) {
      last_visit_[station] = ((station + stations - first) % stations) - stations;
    }
  }

  [[nodiscard]] int lap() const { return static_cast<int>(log_.visits / stations()); }
  [[nodiscard]] bool between_laps() const { return log_.visits % stations() == 0; }
  [[nodiscard]] double weight(int station) const { return static_cast<double>(absence(station)) / stations(); }
  /// Of the present lap.
  [[nodiscard]] Tally& tally() { return log_.tally; }

  void leave(int station) { last_visit_[station] = log_.visits++; }

  /// The station after `station`, which may be itself, in a run of `laps`.
  template <class Crowded>
  [[nodiscard]] int next(int station, int laps, const Crowded& crowded) const {
    for (int step = 1; step < stations(); ++step) {
      const int candidate = (station + step) % stations();
      if (lap() + 1 >= laps || absence(candidate) > stations() + 1 || !crowded(candidate)) return candidate;
    }
    return station;
  }

  [[nodiscard]] std::int64_t bytes() const { return static_cast<std::int64_t>(sizeof log_ + visit_bytes()); }
  void write(char* to) const {
    std::memcpy(to, &log_, sizeof log_);
    std::memcpy(to + sizeof log_, last_visit_.data(), visit_bytes());
  }
  void read(const char* from) {
    std::memcpy(&log_, from, sizeof log_);
    std::memcpy(last_visit_.data(), from + sizeof log_, visit_bytes());
  }

 private:
  struct Log {
    std::int64_t visits = 0;
    Tally tally;
  };

  [[nodiscard]] int stations() const { return static_cast<int>(last_visit_.size()); }
  [[nodiscard]] std::int64_t absence(int station) const { return log_.visits - last_visit_[station]; }
  [[nodiscard]] std::size_t visit_bytes() const { return last_visit_.size() * sizeof(std::int64_t); }

  Log log_;
  std::vector<std::int64_t> last_visit_;
};

}  // namespace parlearn::detail
