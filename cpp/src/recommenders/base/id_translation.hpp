#pragma once
// Data that numbers its ids in its own way. An empty IdMap means that its indices are its ids.
#include <cstdint>
#include <string>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/id_map.hpp"

namespace parlearn::detail {

/// The model's index, or kUnknown, for each of the first `count` of `ids`.
/// Throws std::invalid_argument, calling them "`whose` ids", if they are of another type than the model's.
Buffer<std::int32_t> model_indices(const IdMap& ids, std::int32_t count, const IdMap& model_ids,
                                   const std::string& whose, Run& run);

/// The model's ids, then those of `ids` whose model index is kUnknown, which is replaced by their new one.
IdMap append_unknown(const IdMap& ids, const IdMap& model_ids, Buffer<std::int32_t>& indices);

}  // namespace parlearn::detail
