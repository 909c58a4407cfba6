#include "shards/one_model.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "io/crc32.hpp"

namespace parlearn::detail {
namespace {

template <class T>
bool differs(const T& value, Ranks& ranks) {
  const std::vector<T> all = ranks.each(value);
  return std::any_of(all.begin(), all.end(), [&](const T& other) { return other != value; });
}

std::uint32_t checksum(const Matrix& matrix) {
  return crc32({reinterpret_cast<const char*>(matrix.row(0)), matrix.rows() * matrix.stride() * sizeof(float)});
}

}  // namespace

void require_one_model(const RecommenderState& model, const std::string& name, bool any_gathered, Ranks& ranks) {
  const std::optional<UserShare>& share = model.share;
  const std::array<std::int64_t, 3> identity{share ? 1 : 0, share ? share->fit : checksum(model.items.factors),
                                             model.events ? 1 : 0};
  if (differs(identity, ranks)) {
    throw std::invalid_argument(name + " must come from the same fit or the same file on every rank");
  }
  if (!share || (any_gathered && share->gathered)) return;
  const std::int64_t n_users = ranks.sum<std::int64_t>(share->own_ids.size());
  if (ranks.any(share->rank != ranks.rank()) || n_users != share->owners.total()) {
    throw std::invalid_argument(name +
                                " was fitted on other ranks than these: use the communicator of its fit, or save it "
                                "with that one and load the file");
  }
}

}  // namespace parlearn::detail
