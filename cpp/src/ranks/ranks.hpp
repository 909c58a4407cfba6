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

/// The processes of one call. With a single process, every collective only hands back what it was given.
///
/// All ranks must call the same collectives in the same order, on the calling thread and inside collective_scope().
/// Each gives the same bits on every rank, so ranks may branch on what it returns. Each begins with a meeting at which
/// ranks tell whether they are well. A rank that throws attends the next meeting to say so, and so none is left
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

  /// Every rank's small value.
  template <class T>
  std::vector<T> allgather(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= kNoteBytes && !std::is_same_v<T, bool>);
    if (is_single()) return {value};
    std::vector<T> values(size(), value);
    meet(kEach, sizeof(T), &value);
    for (int other = 0; other < size(); ++other) std::memcpy(&values[other], cards_[other].note.data(), sizeof(T));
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
  /// How many things the ranks before this one have.
  std::int64_t before(std::int64_t count) { return ranges(count).begin(rank()); }
  /// Throws std::invalid_argument on every rank, naming `what` and two values, unless all give the same text.
  void require_same(std::string_view what, std::string_view value);

  /// Replaces each value by its sum over the ranks.
  template <class T>
  void sum(T* values, std::int64_t count) {
    if (!is_single()) sum_numbers(values, count, sizeof(T), number_type(values));
  }

  /// `rows` has shares.total() rows of `width` values. Each rank has filled its own share, and gets the others'.
  template <class T>
  void gather_in_place(T* rows, const RankRanges& shares, std::int64_t width = 1) {
    if (!is_single()) gather_bytes(reinterpret_cast<char*>(rows), shares, width * sizeof(T));
  }
  /// Every rank's values, in the order of the ranks. `whose`, if given, gets their ranges.
  template <class T>
  std::vector<T> gather(Span<const T> own, RankRanges* whose = nullptr) {
    const RankRanges owned = ranges(own.size());
    std::vector<T> all(owned.total());
    std::copy(own.begin(), own.end(), all.begin() + owned.begin(rank()));
    gather_in_place(all.data(), owned);
    if (whose != nullptr) *whose = owned;
    return all;
  }
  template <class T>
  void broadcast(T* values, std::int64_t count, int root = 0) {
    std::vector<std::int64_t> sizes(size());
    sizes[root] = count;
    gather_in_place(values, RankRanges(sizes));
  }

  /// The ranges in which this rank will receive, if every rank sends its `outgoing` ones.
  RankRanges incoming(const RankRanges& outgoing);
  /// Sends rank r its range of the rows at `from`. The rows that rank r sends fill its range at `to`.
  template <class T>
  void exchange(const T* from, const RankRanges& outgoing, T* to, const RankRanges& incoming, std::int64_t width = 1) {
    exchange_bytes(reinterpret_cast<const char*>(from), outgoing, reinterpret_cast<char*>(to), incoming,
                   width * sizeof(T));
  }

  /// Letters are for ranks that are not is_single(). They never block, and those from one sender arrive in order.
  /// They move only while both ends call in here, so ask often, and Run::stopping too.
  void send(int to, Bytes bytes);
  [[nodiscard]] std::optional<Letter> receive() { return transport_->receive(kPost); }

  /// What this rank has spent on the others.
  struct Costs {
    double seconds_waiting = 0;  ///< Collectives add theirs. A schedule adds its workers' mean idle time.
    std::int64_t bytes_sent = 0;
  };
  [[nodiscard]] Costs& costs() { return costs_; }

 private:
  static constexpr std::size_t kNoteBytes = 112;
  enum Tag : std::uint8_t { kPost, kAlarm };
  enum Purpose : std::uint8_t { kEach, kSum, kGather, kExchange, kEnd, kFailed, kStopped };
  /// What a rank brings to a meeting.
  struct Card {
    std::int64_t purpose;
    std::int64_t extent;  ///< The same on all ranks, or they are out of step.
    std::array<char, kNoteBytes> note;
  };

  static NumberType number_type(float* /*values*/) { return NumberType::kFloat; }
  static NumberType number_type(double* /*values*/) { return NumberType::kDouble; }
  static NumberType number_type(std::int32_t* /*values*/) { return NumberType::kInt32; }
  static NumberType number_type(std::int64_t* /*values*/) { return NumberType::kInt64; }

  void show_cards(Purpose purpose, std::int64_t extent, const void* note, std::size_t note_bytes);
  void meet(Purpose purpose, std::int64_t extent, const void* note = nullptr);
  void await();
  [[nodiscard]] bool cards_show_failure() const;
  [[noreturn]] void share_failure(const std::exception_ptr& own);
  void sum_numbers(void* values, std::int64_t count, std::int64_t bytes_each, NumberType type);
  void gather_bytes(char* rows, const RankRanges& shares, std::int64_t row_bytes);
  void exchange_bytes(const char* from, const RankRanges& outgoing, char* to, const RankRanges& incoming,
                      std::int64_t row_bytes);

  Transport* transport_;
  bool is_local_ = false;
  bool in_collective_scope_ = false;
  std::vector<Card> cards_;  ///< Of the last meeting.
  Costs costs_;
};

}  // namespace parlearn::detail
