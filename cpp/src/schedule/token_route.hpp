#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

namespace parlearn::detail {

/// A sum and its number of terms, which each visit returns and each epoch adds up.
struct EpochTotals {
  double sum = 0;
  double count = 0;

  EpochTotals& operator+=(const EpochTotals& other) {
    sum += other.sum;
    count += other.count;
    return *this;
  }
};

/// A token's route around a ring of P nodes (the ranks that have rows), which is sent with it. An epoch is any P
/// visits.
///
/// For load balancing, a token may skip an overloaded node, so fast nodes get more visits. Equal step sizes would then
/// reweight the objective. So a visit's weight is the number of epochs since the token's last visit to that node, at
/// most 2, and every node's weights add up to the same total. The last epoch skips no node, so that the totals end
/// within one epoch of each other.
class TokenRoute {
 public:
  TokenRoute() = default;
  TokenRoute(int nodes, int first) : last_visit_(nodes) {
    for (int node = 0; node < nodes; ++node) {
      last_visit_[node] = ((node + nodes - first) % nodes) - nodes;
    }
  }

  [[nodiscard]] int epoch() const { return static_cast<int>(log_.visits / nodes()); }
  [[nodiscard]] bool at_epoch_boundary() const { return log_.visits % nodes() == 0; }
  [[nodiscard]] double weight(int node) const { return static_cast<double>(visits_since(node)) / nodes(); }
  /// Of the present epoch.
  [[nodiscard]] EpochTotals& totals() { return log_.totals; }

  void leave(int node) { last_visit_[node] = log_.visits++; }

  /// The node after `node`, which may be itself, in a run of `epochs`.
  template <class IsOverloaded>
  [[nodiscard]] int next(int node, int epochs, const IsOverloaded& overloaded) const {
    for (int step = 1; step < nodes(); ++step) {
      const int candidate = (node + step) % nodes();
      if (epoch() + 1 >= epochs || visits_since(candidate) > nodes() + 1 || !overloaded(candidate)) return candidate;
    }
    return node;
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
    EpochTotals totals;
  };

  [[nodiscard]] int nodes() const { return static_cast<int>(last_visit_.size()); }
  [[nodiscard]] std::int64_t visits_since(int node) const { return log_.visits - last_visit_[node]; }
  [[nodiscard]] std::size_t visit_bytes() const { return last_visit_.size() * sizeof(std::int64_t); }

  Log log_;
  std::vector<std::int64_t> last_visit_;
};

}  // namespace parlearn::detail
