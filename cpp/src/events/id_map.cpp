#include "parlearn/id_map.hpp"

#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>

namespace parlearn {
namespace {

std::int32_t checked_size(std::size_t size) {
  if (size > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw std::invalid_argument("there are " + std::to_string(size) + " ids; the most is 2147483647");
  }
  return static_cast<std::int32_t>(size);
}

// Mixes the high bits into the low ones, so that ids which are multiples of a power of two spread too.
std::uint64_t hash(std::int64_t id) {
  auto bits = static_cast<std::uint64_t>(id);
  bits = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15;
  return bits ^ (bits >> 32U);
}

std::uint64_t hash(std::string_view id) { return std::hash<std::string_view>{}(id); }

std::string show(std::int64_t id) { return std::to_string(id); }
std::string show(std::string_view id) { return '"' + std::string(id) + '"'; }

// An open-addressing table of indices, at most half full. `id_at` gives the id at an index.
class HashIndex {
 public:
  template <class IdAt>
  void build(std::int32_t size, const IdAt& id_at) {
    std::size_t capacity = 1;
    while (capacity < 2 * static_cast<std::size_t>(size)) capacity *= 2;
    slots_.assign(capacity, kUnknown);
    for (std::int32_t index = 0; index < size; ++index) {
      std::int32_t& slot = slots_[position(id_at(index), id_at)];
      if (slot != kUnknown) throw std::invalid_argument("the id " + show(id_at(index)) + " is repeated");
      slot = index;
    }
  }

  template <class Id, class IdAt>
  [[nodiscard]] std::int32_t find(Id id, const IdAt& id_at) const {
    return slots_[position(id, id_at)];
  }

 private:
  template <class Id, class IdAt>
  [[nodiscard]] std::size_t position(Id id, const IdAt& id_at) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash(id) & mask;
    while (slots_[at] != kUnknown && id_at(slots_[at]) != id) at = (at + 1) & mask;
    return at;
  }

  std::vector<std::int32_t> slots_;
};

}  // namespace

struct IdMap::Table {
  std::int32_t size = 0;
  bool is_text = false;
  std::vector<std::int64_t> integers;  // Empty where each id is its own index.
  std::string characters;              // Text id i is characters[offsets[i]] to characters[offsets[i + 1]].
  std::vector<std::size_t> offsets;
  HashIndex lookup;

  [[nodiscard]] auto integer_at() const {
    return [this](std::int32_t index) { return integers[index]; };
  }
  [[nodiscard]] auto text_at() const {
    return [this](std::int32_t index) {
      return std::string_view(characters.data() + offsets[index], offsets[index + 1] - offsets[index]);
    };
  }

  void check_type(bool text_wanted) const {
    if (text_wanted == is_text) return;
    throw std::invalid_argument(is_text ? "the ids are text, not integers" : "the ids are integers, not text");
  }
  void check_index(std::int32_t index) const {
    if (index >= 0 && index < size) return;
    throw std::invalid_argument("index " + std::to_string(index) + " is out of range for " + std::to_string(size) +
                                " ids");
  }
};

IdMap::IdMap() : table_(std::make_shared<Table>()) {}

IdMap::IdMap(std::vector<std::int64_t> ids) {
  auto table = std::make_shared<Table>();
  table->size = checked_size(ids.size());
  std::int32_t in_place = 0;
  while (in_place < table->size && ids[in_place] == in_place) ++in_place;
  if (in_place < table->size) {
    table->integers = std::move(ids);
    table->lookup.build(table->size, table->integer_at());
  }
  table_ = std::move(table);
}

IdMap::IdMap(const std::vector<std::string>& ids) {
  auto table = std::make_shared<Table>();
  table->size = checked_size(ids.size());
  table->is_text = true;
  table->offsets.reserve(ids.size() + 1);
  table->offsets.push_back(0);
  for (const std::string& id : ids) {
    table->characters += id;
    table->offsets.push_back(table->characters.size());
  }
  table->lookup.build(table->size, table->text_at());
  table_ = std::move(table);
}

IdMap IdMap::range(std::int32_t size) {
  if (size < 0) throw std::invalid_argument("the number of ids must be at least 0, got " + std::to_string(size));
  auto table = std::make_shared<Table>();
  table->size = size;
  IdMap map;
  map.table_ = std::move(table);
  return map;
}

std::int32_t IdMap::size() const { return table_->size; }

bool IdMap::is_text() const { return table_->is_text; }

std::int32_t IdMap::find(std::int64_t id) const {
  table_->check_type(false);
  if (table_->integers.empty()) return id >= 0 && id < table_->size ? static_cast<std::int32_t>(id) : kUnknown;
  return table_->lookup.find(id, table_->integer_at());
}

std::int32_t IdMap::find(std::string_view id) const {
  table_->check_type(true);
  return table_->lookup.find(id, table_->text_at());
}

std::int64_t IdMap::integer(std::int32_t index) const {
  table_->check_type(false);
  table_->check_index(index);
  return table_->integers.empty() ? index : table_->integers[index];
}

std::string_view IdMap::text(std::int32_t index) const {
  table_->check_type(true);
  table_->check_index(index);
  return table_->text_at()(index);
}

}  // namespace parlearn
