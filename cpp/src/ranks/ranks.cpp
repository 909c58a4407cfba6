#include "ranks/ranks.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "ranks/failure_report.hpp"
#include "support/backoff.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

// Unwinds a rank that is well, up to collective_scope().
struct AnotherFailed : std::exception {};

std::vector<std::int64_t> byte_cuts(const RankRanges& shares, int ranks, std::int64_t row_bytes) {
  std::vector<std::int64_t> cuts(ranks + 1);
  for (int rank = 0; rank < ranks; ++rank) cuts[rank + 1] = shares.end(rank) * row_bytes;
  return cuts;
}

}  // namespace

void Ranks::collective_scope(std::string_view name, const std::function<void()>& work) {
  if (is_single() || in_collective_scope_) return work();
  in_collective_scope_ = true;
  cards_.assign(size(), {});
  std::exception_ptr own;
  try {
    require_same("the collective call", name);
    work();
    meet(kEnd, 0);
  } catch (const AnotherFailed&) {
    if (!cards_show_failure()) show_cards(kStopped, 0, nullptr, 0);
  } catch (...) {
    own = std::current_exception();
    // The others may be far from a meeting, or waiting for a letter.
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) transport_->send(other, kAlarm, {});
    }
    show_cards(kFailed, static_cast<std::int64_t>(report_of(own).size()), nullptr, 0);
  }
  in_collective_scope_ = false;
  transport_->clear_letters();
  if (cards_show_failure()) share_failure(own);
}

void Ranks::share_failure(const std::exception_ptr& own) {
  const auto has_failed = [](const Card& card) { return card.purpose == kFailed; };
  const auto first = static_cast<int>(std::find_if(cards_.begin(), cards_.end(), has_failed) - cards_.begin());
  std::string report = first == rank() ? report_of(own) : std::string();
  report.resize(cards_[first].extent);
  std::vector<std::int64_t> cuts(size() + 1);
  std::fill(cuts.begin() + first + 1, cuts.end(), report.size());
  transport_->start_gather(report.data(), cuts);
  await();
  if (own) std::rethrow_exception(own);
  throw_reported(report, first);
}

void Ranks::check_remote_failure() {
  if (in_collective_scope_ && transport_->receive(kAlarm)) throw AnotherFailed();
}

void Ranks::show_cards(Purpose purpose, std::int64_t extent, const void* note, std::size_t note_bytes) {
  Card& card = cards_[rank()];
  card = {purpose, extent, {}};
  if (note != nullptr) std::memcpy(card.note.data(), note, note_bytes);
  std::vector<std::int64_t> cuts(size() + 1);
  for (int other = 0; other <= size(); ++other) cuts[other] = other * std::int64_t{sizeof(Card)};
  transport_->start_gather(reinterpret_cast<char*>(cards_.data()), cuts);
  await();
}

bool Ranks::cards_show_failure() const {
  return std::any_of(cards_.begin(), cards_.end(), [](const Card& card) { return card.purpose == kFailed; });
}

// Nothing may throw between a meeting and the transfer that it announces.
void Ranks::meet(Purpose purpose, std::int64_t extent, const void* note) {
  if (!in_collective_scope_) throw std::logic_error("a collective was called outside Ranks::collective_scope");
  show_cards(purpose, extent, note, extent);
  if (cards_show_failure()) throw AnotherFailed();
  const auto agrees = [&](const Card& card) { return card.purpose == purpose && card.extent == extent; };
  if (!std::all_of(cards_.begin(), cards_.end(), agrees)) {
    throw std::runtime_error("the ranks are out of step: all must run one release, and make the same calls");
  }
}

void Ranks::await() {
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
  RankRanges whose;
  const std::vector<char> all = gather<char>(value, &whose);
  const auto value_of = [&](int other) { return std::string(all.data() + whose.begin(other), whose.size(other)); };
  for (int other = 1; other < size(); ++other) {
    if (value_of(other) == value_of(0)) continue;
    const bool is_phrase = what.find(' ') != std::string_view::npos;
    throw OptionError((is_phrase ? Message() + what : option(what)) + " must be the same on every rank, but it is " +
                      value_of(0) + " on rank 0 and " + value_of(other) + " on rank " + std::to_string(other));
  }
}

void Ranks::sum_numbers(void* values, std::int64_t count, std::int64_t bytes_each, NumberType type) {
  meet(kSum, count * bytes_each);
  transport_->start_sum(values, count, type);
  await();
  costs_.bytes_sent += 2 * count * bytes_each * (size() - 1) / size();  // a scattered sum, then a gather
}

void Ranks::gather_bytes(char* rows, const RankRanges& shares, std::int64_t row_bytes) {
  const std::vector<std::int64_t> cuts = byte_cuts(shares, size(), row_bytes);
  meet(kGather, cuts.back());
  transport_->start_gather(rows, cuts);
  await();
  costs_.bytes_sent += shares.size(rank()) * row_bytes * (size() - 1);
}

RankRanges Ranks::incoming(const RankRanges& outgoing) {
  std::vector<std::int64_t> sent(size());
  for (int other = 0; other < size(); ++other) sent[other] = outgoing.size(other);
  std::vector<std::int64_t> received(size());
  const RankRanges one_each(std::vector<std::int64_t>(size(), 1));
  exchange(sent.data(), one_each, received.data(), one_each);
  return RankRanges(received);
}

void Ranks::exchange_bytes(const char* from, const RankRanges& outgoing, char* to, const RankRanges& incoming,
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
  meet(kExchange, row_bytes);
  transport_->start_exchange(sent, received);
  await();
  costs_.bytes_sent += (outgoing.total() - outgoing.size(rank())) * row_bytes;
}

void Ranks::send(int to, Bytes bytes) {
  costs_.bytes_sent += static_cast<std::int64_t>(bytes.size());
  transport_->send(to, kPost, std::move(bytes));
}

}  // namespace parlearn::detail
