// Changes one part of a model file and lays the file out again. Changing bytes alone rarely gets past the header.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

#include "container/container_format.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

using Json = nlohmann::json;
using parlearn::detail::kLengthBytes;
using parlearn::detail::kMetadataKey;
using parlearn::detail::kTrailerName;

template <class T>
std::string edge_value(std::mt19937& random) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 8> edges{0,
                               1,
                               static_cast<T>(-1),
                               Limits::max(),
                               Limits::max() / 4,
                               Limits::min(),
                               Limits::infinity(),
                               Limits::quiet_NaN()};
  T value = random() % 3 == 0 ? static_cast<T>(random() % 50) : edges[random() % edges.size()];
  if constexpr (!Limits::is_integer) {
    if (random() % 2 == 0)
      value = std::ldexp(T{1}, static_cast<int>(random() % (2 * Limits::max_exponent)) - Limits::max_exponent);
  }
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Parts {
 public:
  Parts(std::string_view file, unsigned seed) : random_(seed) {
    std::size_t length = 0;
    file.copy(reinterpret_cast<char*>(&length), kLengthBytes);
    header_ = Json::parse(file.substr(kLengthBytes, length));
    metadata_ = header_.at(kMetadataKey).get<parlearn::detail::TextMap>();
    header_.erase(kMetadataKey);
    for (const auto& [name, entry] : header_.items()) {
      const std::array<std::size_t, 2> range = entry.at("data_offsets");
      tensors_[name] = file.substr(kLengthBytes + length).substr(range[0], range[1] - range[0]);
    }
  }

  void mutate() {
    if (random_() % 6 == 0) return mutate_text(pick(metadata_).second);
    auto& [name, bytes] = pick(tensors_);
    Json& entry = header_.at(name);
    const std::string value = element(entry.at("dtype"));
    const auto count = static_cast<unsigned>(bytes.size() / value.size());
    const unsigned mutation = random_() % 12;
    if (mutation == 0) {
      header_.erase(name);
    } else if (mutation <= 2 || count == 0) {
      resize(entry.at("shape"), bytes, value.size());
    } else if (mutation <= 4) {
      for (unsigned at = 0; at < count; ++at) bytes.replace(at * value.size(), value.size(), value);
    } else {
      bytes.replace(random_() % count * value.size(), value.size(), value);
    }
  }

  std::string join() {
    std::string data;
    const auto place = [&](const std::string& name) {
      header_[name]["data_offsets"] = {data.size(), data.size() + tensors_[name].size()};
      data += tensors_[name];
    };
    for (const auto& [name, bytes] : tensors_) {
      if (name != kTrailerName && header_.contains(name)) place(name);
    }
    place(kTrailerName);
    header_[kMetadataKey] = metadata_;
    const std::string text = header_.dump();
    const std::size_t length = text.size();
    return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text + data;
  }

 private:
  parlearn::detail::TextMap::value_type& pick(parlearn::detail::TextMap& parts) {
    if (parts.empty()) throw std::out_of_range("no parts");
    return *std::next(parts.begin(), static_cast<int>(random_() % parts.size()));
  }

  std::string element(const std::string& dtype) {
    if (dtype == "F64") return edge_value<double>(random_);
    if (dtype == "F32") return edge_value<float>(random_);
    if (dtype == "I64") return edge_value<std::int64_t>(random_);
    return dtype == "I32" ? edge_value<std::int32_t>(random_) : edge_value<std::uint8_t>(random_);
  }

  void resize(Json& shape, std::string& bytes, std::size_t size) {
    if (!shape.is_array() || shape.empty()) return;
    Json& extent = shape[random_() % shape.size()];
    const auto old = extent.get<std::size_t>();
    extent = std::array<std::size_t, 6>{0, 1, old - 1, old + 1, old / 2, old * 2}[random_() % 6];
    for (const Json& each : shape) size *= each.get<std::size_t>();
    bytes.resize(std::min<std::size_t>(size, 1U << 16U));
  }

  static void mutate_text(std::string& text) {
    const std::size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
  }

  std::mt19937 random_;
  Json header_;
  parlearn::detail::TextMap metadata_;
  parlearn::detail::TextMap tensors_;
};

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  if (seed % 5 == 0) return LLVMFuzzerMutate(data, size, max_size);
  try {
    Parts parts({reinterpret_cast<const char*>(data), size}, seed);
    parts.mutate();
    return parts.join().copy(reinterpret_cast<char*>(data), max_size);
  } catch (const std::exception&) {  // The input is not a model file.
    return LLVMFuzzerMutate(data, size, max_size);
  }
}
