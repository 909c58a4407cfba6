#include "ranks/ranks.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "ranks/failure_report.hpp"
#include "support/backoff.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

// Unwinds a rank to collective_scope() when another rank has failed.
struct RemoteFailure : std::exception {};

std::vector<std::int64_t> byte_cuts(const RankRanges& shares, int ranks, std::int64_t row_bytes) {
  std::vector<std::int64_t> cuts(ranks + 1);
  for (int rank = 0; rank < ranks; ++rank) cuts[rank + 1] = shares.end(rank) * row_bytes;
  return cuts;
}

}  // namespace

void Ranks::collective_scope(std::string_view name, const std::function<void()>& work) {
  if (is_single() || in_collective_scope_) return work();
  in_collective_scope_ = true;
  statuses_.assign(size(), {});
  std::exception_ptr own;
  try {
    require_same("the collective call", name);
    work();
    synchronize(kEnd, 0);
  } catch (const RemoteFailure&) {
    if (!any_rank_failed()) allgather_status(kStopped, 0, nullptr, 0);
  } catch (...) {
    own = std::current_exception();
    // The others may be far from their next collective, or waiting for a message.
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) transport_->send(other, kFailureTag, {});
    }
    allgather_status(kFailed, static_cast<std::int64_t>(report_of(own).size()), nullptr, 0);
  }
  in_collective_scope_ = false;
  transport_->drain_messages();
  if (any_rank_failed()) propagate_failure(own);
}

void Ranks::propagate_failure(const std::exception_ptr& own) {
  const auto has_failed = [](const RankStatus& status) { return status.operation == kFailed; };
  const auto first = static_cast<int>(std::find_if(statuses_.begin(), statuses_.end(), has_failed) - statuses_.begin());
  std::string report = first == rank() ? report_of(own) : std::string();
  report.resize(statuses_[first].extent);
  std::vector<std::int64_t> cuts(size() + 1);
  std::fill(cuts.begin() + first + 1, cuts.end(), report.size());
  transport_->start_allgatherv(report.data(), cuts);
  wait_for_transfer();
  if (own) std::rethrow_exception(own);
  throw_reported(report, first);
}

void Ranks::check_remote_failure() {
  if (in_collective_scope_ && transport_->receive(kFailureTag)) throw RemoteFailure();
}

void Ranks::allgather_status(Operation operation, std::int64_t extent, const void* payload, std::size_t payload_bytes) {
  RankStatus& status = statuses_[rank()];
  status = {operation, extent, {}};
  if (payload != nullptr) std::memcpy(status.payload.data(), payload, payload_bytes);
  std::vector<std::int64_t> cuts(size() + 1);
  for (int other = 0; other <= size(); ++other) cuts[other] = other * std::int64_t{sizeof(RankStatus)};
  transport_->start_allgatherv(reinterpret_cast<char*>(statuses_.data()), cuts);
  wait_for_transfer();
}

bool Ranks::any_rank_failed() const {
  return std::any_of(statuses_.begin(), statuses_.end(),
                     [](const RankStatus& status) { return status.operation == kFailed; });
}

// Nothing may throw between this exchange of statuses and the transfer that it announces.
void Ranks::synchronize(Operation operation, std::int64_t extent, const void* payload) {
  if (!in_collective_scope_) throw std::logic_error("a collective was called outside Ranks::collective_scope");
  allgather_status(operation, extent, payload, extent);
  if (any_rank_failed()) throw RemoteFailure();
  const auto agrees = [&](const RankStatus& status) {
    return status.operation == operation && status.extent == extent;
  };
  if (!std::all_of(statuses_.begin(), statuses_.end(), agrees)) {
    throw std::runtime_error("the ranks are out of step: all must run one release, and make the same calls");
  }
}

void Ranks::wait_for_transfer() {
  const auto start = std::chrono::steady_clock::now();
  for (Backoff backoff; !transport_->finished();) backoff.wait();
  costs_.seconds_waiting += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Ranks::mean(double value, double weight) {
  if (is_single()) return value;
  double total = 0;
  double weights = 0;
  for (const auto& [term, share] : allgather(std::array{weight > 0 ? value * weight : 0, weight})) {
    total += term;
    weights += share;
  }
  return total / weights;
}

void Ranks::require_same(std::string_view what, std::string_view value) {
  const std::vector<std::size_t> hashes = allgather(std::hash<std::string_view>()(value));
  if (std::count(hashes.begin(), hashes.end(), hashes[0]) == size()) return;
  RankRanges owners;
  const std::vector<char> all = allgatherv<char>(value, &owners);
  const auto value_of = [&](int other) { return std::string(all.data() + owners.begin(other), owners.size(other)); };
  for (int other = 1; other < size(); ++other) {
    if (value_of(other) == value_of(0)) continue;
    const bool is_phrase = what.find(' ') != std::string_view::npos;
    throw OptionError((is_phrase ? Message() + what : option(what)) + " must be the same on every rank, but it is " +
                      value_of(0) + " on rank 0 and " + value_of(other) + " on rank " + std::to_string(other));
  }
}

void Ranks::allreduce(void* values, std::int64_t count, std::int64_t bytes_each, NumberType type) {
  synchronize(kAllreduce, count * bytes_each);
  transport_->start_allreduce(values, count, type);
  wait_for_transfer();
  costs_.bytes_sent += 2 * count * bytes_each * (size() - 1) / size();  // a scattered sum, then a gather
}

void Ranks::allgatherv_bytes(char* rows, const RankRanges& shares, std::int64_t row_bytes) {
  const std::vector<std::int64_t> cuts = byte_cuts(shares, size(), row_bytes);
  synchronize(kAllgatherv, cuts.back());
  transport_->start_allgatherv(rows, cuts);
  wait_for_transfer();
  costs_.bytes_sent += shares.size(rank()) * row_bytes * (size() - 1);
}

RankRanges Ranks::receive_ranges(const RankRanges& outgoing) {
  std::vector<std::int64_t> sent(size());
  for (int other = 0; other < size(); ++other) sent[other] = outgoing.size(other);
  std::vector<std::int64_t> received(size());
  const RankRanges one_each(std::vector<std::int64_t>(size(), 1));
  alltoallv(sent.data(), one_each, received.data(), one_each);
  return RankRanges(received);
}

void Ranks::alltoallv_bytes(const char* from, const RankRanges& outgoing, char* to, const RankRanges& incoming,
                            std::int64_t row_bytes) {
  if (is_single()) {
    std::copy_n(from, outgoing.total() * row_bytes, to);
    return;
  }
  std::vector<Span<const char>> sent;
  std::vector<Span<char>> received;
  for (int other = 0; other < size(); ++other) {
    sent.emplace_back(from + (outgoing.begin(other) * row_bytes), outgoing.size(other) * row_bytes);
    received.emplace_back(to + (incoming.begin(other) * row_bytes), incoming.size(other) * row_bytes);
  }
  synchronize(kAlltoallv, row_bytes);
  transport_->start_alltoallv(sent, received);
  wait_for_transfer();
  costs_.bytes_sent += (outgoing.total() - outgoing.size(rank())) * row_bytes;
}

void Ranks::send(int to, Bytes bytes) {
  costs_.bytes_sent += static_cast<std::int64_t>(bytes.size());
  transport_->send(to, kDataTag, std::move(bytes));
}

}  // namespace parlearn::detail
