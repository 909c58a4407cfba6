#pragma once
#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "parlearn/views.hpp"
#include "ranks/rank_ranges.hpp"
#include "ranks/transport.hpp"

namespace parlearn::detail {

/// The processes of one call, like an MPI communicator. With a single process, every collective returns its input.
///
/// All ranks must call the same collectives in the same order, on the calling thread and inside collective_scope().
/// Each gives the same bits on every rank, so ranks may branch on what it returns. Each begins with an allgather of
/// every rank's status. A rank that throws joins the next such allgather to report its failure, so that no rank is left
/// waiting.
class Ranks {
 public:
  /// Null stands for a single process.
  explicit Ranks(Transport* transport) : transport_(transport) {}

  [[nodiscard]] bool is_single() const { return transport_ == nullptr || transport_->size() == 1 || is_local_; }
  [[nodiscard]] int rank() const { return is_single() ? 0 : transport_->rank(); }
  [[nodiscard]] int size() const { return is_single() ? 1 : transport_->size(); }

  /// Runs the collective call `name` on every rank. If it throws on one, it throws on all: there the same exception,
  /// and elsewhere one of its kind with its message. The ranks can then go on to other calls.
  void collective_scope(std::string_view name, const std::function<void()>& work);

  [[nodiscard]] bool in_collective_scope() const { return in_collective_scope_; }

  /// Runs work that is this rank's own: meanwhile is_single() holds.
  template <class Work>
  auto local_scope(const Work& work) {
    struct Restore {
      bool& flag;
      bool before;
      ~Restore() { flag = before; }
    } const restore{is_local_, std::exchange(is_local_, true)};
    return work();
  }

  /// Throws, to be caught by collective_scope(), if another rank has failed. Run::check_interrupt calls it.
  void check_remote_failure();

  /// MPI_Allgather of one small value, which is sent along with the status.
  template <class T>
  std::vector<T> allgather(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= kPayloadBytes && !std::is_same_v<T, bool>);
    if (is_single()) return {value};
    std::vector<T> values(size(), value);
    synchronize(kAllgather, sizeof(T), &value);
    for (int other = 0; other < size(); ++other)
      std::memcpy(&values[other], statuses_[other].payload.data(), sizeof(T));
    return values;
  }
  template <class T>
  T sum(T value) {
    const std::vector<T> values = allgather(value);
    return std::accumulate(values.begin() + 1, values.end(), values[0]);
  }
  template <class T>
  T max(T value) {
    const std::vector<T> values = allgather(value);
    return *std::max_element(values.begin(), values.end());
  }
  bool any(bool holds) { return sum(holds ? 1 : 0) > 0; }
  /// The weighted mean of the ranks' values. A value of weight 0 may be NaN.
  double mean(double value, double weight);
  /// The ranges that result if each rank has `count` things, in the order of the ranks.
  RankRanges ranges(std::int64_t count) { return RankRanges(allgather(count)); }
  /// MPI_Exscan: the sum of `count` over the lower ranks.
  std::int64_t exclusive_scan(std::int64_t count) { return ranges(count).begin(rank()); }
  /// Throws std::invalid_argument on every rank, naming `what` and two values, unless all give the same text.
  void require_same(std::string_view what, std::string_view value);

  /// MPI_Allreduce in place: replaces each value by its sum over the ranks.
  template <class T>
  void sum(T* values, std::int64_t count) {
    if (!is_single()) allreduce(values, count, sizeof(T), number_type(values));
  }

  /// `rows` has shares.total() rows of `width` values. Each rank has filled its own share, and gets the others'.
  template <class T>
  void allgatherv_in_place(T* rows, const RankRanges& shares, std::int64_t width = 1) {
    if (!is_single()) allgatherv_bytes(reinterpret_cast<char*>(rows), shares, width * sizeof(T));
  }
  /// Every rank's values, in the order of the ranks. `whose`, if given, gets their ranges.
  template <class T>
  std::vector<T> allgatherv(Span<const T> own, RankRanges* owners = nullptr) {
    const RankRanges owned = ranges(own.size());
    std::vector<T> all(owned.total());
    std::copy(own.begin(), own.end(), all.begin() + owned.begin(rank()));
    allgatherv_in_place(all.data(), owned);
    if (owners != nullptr) *owners = owned;
    return all;
  }
  template <class T>
  void broadcast(T* values, std::int64_t count, int root = 0) {
    std::vector<std::int64_t> sizes(size());
    sizes[root] = count;
    allgatherv_in_place(values, RankRanges(sizes));
  }

  /// The ranges in which this rank will receive, if every rank sends its `outgoing` ones.
  RankRanges receive_ranges(const RankRanges& outgoing);
  /// MPI_Alltoallv: sends rank r its range of the rows at `from`. The rows that rank r sends fill its range at `to`.
  template <class T>
  void alltoallv(const T* from, const RankRanges& outgoing, T* to, const RankRanges& incoming, std::int64_t width = 1) {
    alltoallv_bytes(reinterpret_cast<const char*>(from), outgoing, reinterpret_cast<char*>(to), incoming,
                    width * sizeof(T));
  }

  /// Point-to-point messages, unless is_single(). They never block, and those from one sender arrive in order. They
  /// progress only while both ends make these calls, so poll often, and poll Run::stopping too.
  void send(int to, Bytes bytes);
  [[nodiscard]] std::optional<RankMessage> receive() { return transport_->receive(kDataTag); }

  /// This rank's cost of communication.
  struct Costs {
    double seconds_waiting = 0;  ///< Collectives add theirs. A schedule adds its workers' mean idle time.
    std::int64_t bytes_sent = 0;
  };
  [[nodiscard]] Costs& costs() { return costs_; }

 private:
  static constexpr std::size_t kPayloadBytes = 112;
  enum Tag : std::uint8_t { kDataTag, kFailureTag };
  enum Operation : std::uint8_t { kAllgather, kAllreduce, kAllgatherv, kAlltoallv, kEnd, kFailed, kStopped };
  /// What each rank announces before a collective.
  struct RankStatus {
    std::int64_t operation;
    std::int64_t extent;  ///< The same on all ranks, or they are out of step.
    std::array<char, kPayloadBytes> payload;
  };

  static NumberType number_type(float* /*values*/) { return NumberType::kFloat; }
  static NumberType number_type(double* /*values*/) { return NumberType::kDouble; }
  static NumberType number_type(std::int32_t* /*values*/) { return NumberType::kInt32; }
  static NumberType number_type(std::int64_t* /*values*/) { return NumberType::kInt64; }

  void allgather_status(Operation operation, std::int64_t extent, const void* payload, std::size_t payload_bytes);
  void synchronize(Operation operation, std::int64_t extent, const void* payload = nullptr);
  void wait_for_transfer();
  [[nodiscard]] bool any_rank_failed() const;
  [[noreturn]] void propagate_failure(const std::exception_ptr& own);
  void allreduce(void* values, std::int64_t count, std::int64_t bytes_each, NumberType type);
  void allgatherv_bytes(char* rows, const RankRanges& shares, std::int64_t row_bytes);
  void alltoallv_bytes(const char* from, const RankRanges& outgoing, char* to, const RankRanges& incoming,
                       std::int64_t row_bytes);

  Transport* transport_;
  bool is_local_ = false;
  bool in_collective_scope_ = false;
  std::vector<RankStatus> statuses_;  ///< From the last allgather_status().
  Costs costs_;
};

}  // namespace parlearn::detail
