#include "recommenders/base/id_translation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

namespace parlearn::detail {
namespace {

std::int64_t integer_at(const IdMap& ids, std::int32_t index) { return ids.size() == 0 ? index : ids.integer(index); }

template <class Id, class IdAt>
IdMap appended(const IdMap& ids, const IdMap& model_ids, Buffer<std::int32_t>& indices, const IdAt& id_at) {
  std::vector<Id> all;
  all.reserve(model_ids.size());
  for (std::int32_t index = 0; index < model_ids.size(); ++index) all.emplace_back(id_at(model_ids, index));
  for (std::int32_t index = 0; index < indices.size(); ++index) {
    if (indices[index] != kUnknown) continue;
    indices[index] = static_cast<std::int32_t>(all.size());
    all.emplace_back(id_at(ids, index));
  }
  return IdMap(std::move(all));
}

}  // namespace

Buffer<std::int32_t> model_indices(const IdMap& ids, std::int32_t count, const IdMap& model_ids,
                                   const std::string& whose, Run& run) {
  if (count == 0) return {};
  const bool is_text = ids.size() > 0 && ids.is_text();
  if (is_text != model_ids.is_text()) {
    const auto type = [](bool text) { return text ? "text" : "integers"; };
    throw std::invalid_argument(whose + " ids are " + type(is_text) + ", but the model's are " + type(!is_text));
  }
  Buffer<std::int32_t> indices(count);
  run.for_ranges(count, 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (auto index = static_cast<std::int32_t>(begin); index < end; ++index) {
      indices[index] = is_text ? model_ids.find(ids.text(index)) : model_ids.find(integer_at(ids, index));
    }
  });
  return indices;
}

IdMap append_unknown(const IdMap& ids, const IdMap& model_ids, Buffer<std::int32_t>& indices) {
  if (std::find(indices.begin(), indices.end(), kUnknown) == indices.end()) return model_ids;
  if (!model_ids.is_text()) return appended<std::int64_t>(ids, model_ids, indices, integer_at);
  return appended<std::string>(ids, model_ids, indices,
                               [](const IdMap& map, std::int32_t index) { return map.text(index); });
}

}  // namespace parlearn::detail
