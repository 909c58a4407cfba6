#include "recommenders/shards/same_model.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "container/crc32.hpp"

namespace parlearn::detail {
namespace {

template <class T>
bool differs(const T& value, Ranks& ranks) {
  const std::vector<T> all = ranks.allgather(value);
  return std::any_of(all.begin(), all.end(), [&](const T& other) { return other != value; });
}

// Of the item factors, or of the items' counts for a model that has none.
std::uint32_t checksum(const RecommenderState& model) {
  const MatrixView<const float> items = model.scorer->factors().items;
  const Buffer<std::int32_t>& counts = model.items.counts;
  if (items.rows() == 0)
    return crc32({reinterpret_cast<const char*>(counts.data()), counts.size() * sizeof(counts[0])});
  return crc32({reinterpret_cast<const char*>(items.data()), items.rows() * items.stride() * sizeof(float)});
}

}  // namespace

void require_same_model(const RecommenderState& model, const std::string& name, bool allow_gathered, Ranks& ranks) {
  const std::optional<UserShard>& shard = model.shard;
  const std::array<std::int64_t, 3> identity{shard ? 1 : 0, shard ? shard->fit : checksum(model), model.events ? 1 : 0};
  if (differs(identity, ranks)) {
    throw std::invalid_argument(name + " must come from the same fit or the same file on every rank");
  }
  if (!shard || (allow_gathered && shard->gathered)) return;
  const std::int64_t n_users = ranks.sum<std::int64_t>(shard->own_ids.size());
  if (ranks.any(shard->rank != ranks.rank()) || n_users != shard->owners.total()) {
    throw std::invalid_argument(name +
                                " was fitted on other ranks than these: use the communicator of its fit, or save it "
                                "with that one and load the file");
  }
}

}  // namespace parlearn::detail
