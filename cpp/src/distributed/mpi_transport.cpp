// Only non-blocking calls are waited for, since MPI's own waits spin, and starve the ranks that share a core.
#include "distributed/mpi_transport.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <list>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ranks/transport.hpp"
#include "support/backoff.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

// The buffers of large sent messages are reused for received ones, since page faults on fresh memory cost more than the
// transfer. The two limits only bound the memory kept, and are not tuned.
constexpr std::size_t kReusedBytes = 1 << 15;
constexpr std::size_t kMaxSpares = 128;

bool is_done(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

int thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(comm, &copy, &request);
  for (Backoff backoff; !is_done(request);) backoff.wait();
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  return copy;
}

int count_ranks_on_these_cores(MPI_Comm comm) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int count = 1;
  MPI_Comm_size(machine, &count);
#ifdef __linux__
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> masks(count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, machine);
  count = 0;
  for (cpu_set_t& mask : masks) {
    CPU_AND(&mask, &mask, &own);
    count += CPU_COUNT(&mask) > 0 ? 1 : 0;
  }
#endif
  MPI_Comm_free(&machine);
  return std::max(count, 1);
}

// Counting takes blocking calls, so the caller's communicator keeps the answer. `copy` is its duplicate.
int cached_ranks_on_these_cores(MPI_Comm comm, MPI_Comm copy) {
  static const int key = [] {
    const auto forget = [](MPI_Comm /*comm*/, int /*key*/, void* count, void* /*state*/) {
      delete static_cast<int*>(count);
      return MPI_SUCCESS;
    };
    int made = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &made, nullptr);
    return made;
  }();
  int* count = nullptr;
  int found = 0;
  MPI_Comm_get_attr(comm, key, static_cast<void*>(&count), &found);
  if (found == 0) {
    count = new int(count_ranks_on_these_cores(copy));
    MPI_Comm_set_attr(comm, key, count);
  }
  return *count;
}

// Describes any number of bytes despite MPI's int counts: above `piece`, as one element of a derived datatype.
class LargeCount {
 public:
  LargeCount(std::int64_t bytes, std::int64_t piece) : count_(bytes <= piece ? static_cast<int>(bytes) : 1) {
    if (bytes <= piece) return;
    std::array<MPI_Datatype, 2> types{MPI_BYTE, MPI_BYTE};
    MPI_Type_contiguous(static_cast<int>(piece), MPI_BYTE, types.data());
    const std::array<int, 2> counts{static_cast<int>(bytes / piece), static_cast<int>(bytes % piece)};
    const std::array<MPI_Aint, 2> starts{0, bytes - counts[1]};
    MPI_Type_create_struct(2, counts.data(), starts.data(), types.data(), &type_);
    MPI_Type_commit(&type_);
    MPI_Type_free(types.data());
  }
  LargeCount(const LargeCount&) = delete;
  LargeCount& operator=(const LargeCount&) = delete;
  ~LargeCount() {  // a transfer that has started keeps the type alive
    if (type_ != MPI_BYTE) MPI_Type_free(&type_);
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

 private:
  int count_;
  MPI_Datatype type_ = MPI_BYTE;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(MPI_Comm comm, std::int64_t piece)
      : comm_(duplicate(comm)),
        point_to_point_(duplicate(comm)),
        piece_(piece),
        sharing_(cached_ranks_on_these_cores(comm, comm_)) {
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    sent_.resize(size_);
    received_.resize(size_);
  }
  ~MpiTransport() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) return;
    MPI_Comm_free(&point_to_point_);
    MPI_Comm_free(&comm_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int ranks_on_these_cores() const override { return sharing_; }

  void require_thread_support(int threads) const override {
    if (threads == 1 || thread_level() >= MPI_THREAD_FUNNELED) return;
    throw OptionError(
        "MPI was started without thread support: call MPI_Init_thread with MPI_THREAD_FUNNELED or above (for mpi4py, "
        "leave rc.threads on), or set " +
        option("n_jobs") + " to 1");
  }

  void start_allreduce(void* values, std::int64_t count, NumberType type) override {
    const std::array<MPI_Datatype, 4> types{MPI_FLOAT, MPI_DOUBLE, MPI_INT32_T, MPI_INT64_T};
    MPI_Datatype number = types[static_cast<std::size_t>(type)];
    int bytes_each = 0;
    MPI_Type_size(number, &bytes_each);
    const std::int64_t step = std::max<std::int64_t>(1, piece_ / bytes_each);
    for (std::int64_t first = 0; first < count; first += step) {
      MPI_Iallreduce(MPI_IN_PLACE, static_cast<char*>(values) + (first * bytes_each),
                     static_cast<int>(std::min(step, count - first)), number, MPI_SUM, comm_, next_request());
    }
  }

  void start_allgatherv(char* bytes, const std::vector<std::int64_t>& cuts) override {
    if (cuts.back() > piece_) {
      std::vector<Span<char>> incoming(size_);
      std::vector<Span<const char>> outgoing(size_);
      for (int other = 0; other < size_; ++other) {
        if (other == rank_) continue;
        incoming[other] = {bytes + cuts[other], cuts[other + 1] - cuts[other]};
        outgoing[other] = {bytes + cuts[rank_], cuts[rank_ + 1] - cuts[rank_]};
      }
      return start_alltoallv(outgoing, incoming);
    }
    if (cuts.back() == 0) return;
    starts_.assign(cuts.begin(), cuts.end());
    counts_.resize(size_);
    for (int other = 0; other < size_; ++other) counts_[other] = starts_[other + 1] - starts_[other];
    MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes, counts_.data(), starts_.data(), MPI_BYTE, comm_, next_request());
  }

  void start_alltoallv(const std::vector<Span<const char>>& outgoing,
                       const std::vector<Span<char>>& incoming) override {
    // Each rank starts with a different peer, so that not all send to one at once.
    for (int shift = 0; shift < size_; ++shift) {
      const int from = (rank_ + size_ - shift) % size_;
      const int to = (rank_ + shift) % size_;
      if (!incoming[from].empty()) {
        const LargeCount run(incoming[from].size(), piece_);
        MPI_Irecv(incoming[from].data(), run.count(), run.type(), from, 0, comm_, next_request());
      }
      if (!outgoing[to].empty()) {
        const LargeCount run(outgoing[to].size(), piece_);
        MPI_Isend(outgoing[to].data(), run.count(), run.type(), to, 0, comm_, next_request());
      }
    }
  }

  bool finished() override {
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) requests_.clear();
    return done != 0;
  }

  void send(int to, int tag, Bytes bytes) override {
    Transfer& transfer = sends_.emplace_back(Transfer{to, tag, std::move(bytes), MPI_REQUEST_NULL});
    const LargeCount run(static_cast<std::int64_t>(transfer.bytes.size()), piece_);
    MPI_Isend(transfer.bytes.data(), run.count(), run.type(), to, tag, point_to_point_, &transfer.request);
    ++sent_[to];
  }

  std::optional<RankMessage> receive(int tag) override {
    sends_.remove_if([&](Transfer& transfer) {
      if (!is_done(transfer.request)) return false;
      if (transfer.bytes.size() >= kReusedBytes && spare_.size() < kMaxSpares) {
        spare_.push_back(std::move(transfer.bytes));
      }
      return true;
    });
    while (post_receive(MPI_ANY_SOURCE)) {
    }
    std::vector<int> unfinished;  // senders whose earlier message must come first
    for (auto transfer = receives_.begin(); transfer != receives_.end(); ++transfer) {
      if (transfer->tag != tag || std::count(unfinished.begin(), unfinished.end(), transfer->peer) > 0) continue;
      if (is_done(transfer->request)) {
        RankMessage message{transfer->peer, std::move(transfer->bytes)};
        receives_.erase(transfer);
        return message;
      }
      unfinished.push_back(transfer->peer);
    }
    return std::nullopt;
  }

  void drain_messages() override {
    std::vector<std::int64_t> due(size_);
    MPI_Ialltoall(sent_.data(), 1, MPI_INT64_T, due.data(), 1, MPI_INT64_T, comm_, next_request());
    for (Backoff backoff; !finished();) backoff.wait();
    for (int other = 0; other < size_; ++other) {
      for (Backoff backoff; received_[other] < due[other];) {
        if (!post_receive(other)) backoff.wait();
      }
    }
    for (std::list<Transfer>* transfers : {&receives_, &sends_}) {
      for (Transfer& transfer : *transfers) *next_request() = transfer.request;
    }
    for (Backoff backoff; !finished();) backoff.wait();
    receives_.clear();
    sends_.clear();
    spare_.clear();
  }

 private:
  struct Transfer {
    int peer;
    int tag;
    Bytes bytes;
    MPI_Request request;
  };

  MPI_Request* next_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  Bytes buffer_for(std::size_t bytes) {
    Bytes buffer;
    if (bytes >= kReusedBytes && !spare_.empty()) {
      buffer = std::move(spare_.back());
      spare_.pop_back();
    }
    resize_for_overwrite(buffer, bytes);
    return buffer;
  }

  // Posts the receive of a pending message, if any. It allocates first, so the message stays pending if that fails.
  bool post_receive(int from) {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(from, MPI_ANY_TAG, point_to_point_, &found, &status);
    if (found == 0) return false;
    MPI_Count bytes = 0;
    MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
    Transfer& transfer =
        receives_.emplace_back(Transfer{status.MPI_SOURCE, status.MPI_TAG, buffer_for(bytes), MPI_REQUEST_NULL});
    const LargeCount run(bytes, piece_);
    MPI_Irecv(transfer.bytes.data(), run.count(), run.type(), transfer.peer, transfer.tag, point_to_point_,
              &transfer.request);
    ++received_[transfer.peer];
    return true;
  }

  MPI_Comm comm_;
  MPI_Comm point_to_point_;  // for messages, which are taken from any sender
  std::int64_t piece_;
  int sharing_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<MPI_Request> requests_;
  std::vector<int> counts_;  // MPI may read these until a gather ends
  std::vector<int> starts_;
  std::list<Transfer> sends_;
  std::list<Transfer> receives_;
  std::vector<Bytes> spare_;
  std::vector<std::int64_t> sent_;  // messages, to and from each rank
  std::vector<std::int64_t> received_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(MPI_Comm comm, std::int64_t piece) {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized == 0 || finalized != 0) {
    throw std::invalid_argument("MPI is not running: call MPI_Init_thread first, with MPI_THREAD_FUNNELED or above");
  }
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  if (is_main == 0 && thread_level() < MPI_THREAD_SERIALIZED) {
    throw std::invalid_argument(
        "only the thread that started MPI may call it: call from that one, or ask MPI_Init_thread for "
        "MPI_THREAD_SERIALIZED or above");
  }
  if (comm == MPI_COMM_NULL) throw std::invalid_argument("comm is MPI_COMM_NULL");
  int is_inter = 0;
  MPI_Comm_test_inter(comm, &is_inter);
  if (is_inter != 0) throw std::invalid_argument("comm must be an intracommunicator, such as MPI_COMM_WORLD");
  return std::make_unique<MpiTransport>(comm, piece);
}

}  // namespace parlearn::detail
