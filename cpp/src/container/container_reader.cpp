#include "container/container_reader.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "container/container_integrity.hpp"
#include "core/dense.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::detail {
namespace {

using Json = nlohmann::json;

// The bytes of a tensor, or -1 if they cannot be told. A type's name ends in its bits, such as "F32".
std::int64_t tensor_bytes(const std::string& dtype, const Shape& shape) {
  const std::size_t digits = std::min(dtype.find_first_of("123456789"), dtype.size());
  std::int64_t bits = 0;
  std::from_chars(dtype.data() + digits, dtype.data() + dtype.size(), bits);
  std::int64_t bytes = bits / 8;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) return -1;
  }
  return bits >= 8 ? bytes : -1;
}

// JSON's own conversion would take 1.5 and 1e300 too.
Shape integers(const Json& list) {
  Shape values;
  for (const Json& value : list.get_ref<const Json::array_t&>()) {
    values.push_back(value.is_number_unsigned() ? std::max<std::int64_t>(value.get<std::int64_t>(), -1) : -1);
  }
  return values;
}

}  // namespace

ContainerReader::ContainerReader(ByteSource source, std::optional<std::uint32_t> verified)
    : source_(std::move(source)) {
  if (!verified) {
    check_integrity(source_);
  } else if (source_.size < kLengthBytes + kTrailerBytes || checksum() != *verified) {
    throw ModelFileError(source_.name + " is not the same file on every rank; keep it on a shared file system");
  }
  std::int64_t length = 0;
  source_.read(0, kLengthBytes, reinterpret_cast<char*>(&length));
  if (length < 0 || length > std::min(kMaxHeaderBytes, source_.size - kLengthBytes - kTrailerBytes)) {
    refuse("its header's length is impossible");
  }
  std::string text(length, '\0');
  source_.read(kLengthBytes, length, text.data());
  parse_header(text, kLengthBytes + length);
  check_layout(kLengthBytes + length);
  tensors_.erase(kTrailerName);
}

std::uint32_t ContainerReader::checksum() const {
  std::uint32_t stored = 0;
  source_.read(source_.size - kChecksumBytes, kChecksumBytes, reinterpret_cast<char*>(&stored));
  return stored;
}

void ContainerReader::parse_header(const std::string& text, std::int64_t data_start) {
  try {
    const Json header = Json::parse(text);
    metadata_ = header.at(kMetadataKey).get<TextMap>();
    for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
      if (name == kMetadataKey) continue;
      Tensor tensor{entry.at("dtype").get<std::string>(), integers(entry.at("shape"))};
      tensor.bytes = tensor_bytes(tensor.dtype, tensor.shape);
      const Shape range = integers(entry.at("data_offsets"));
      if (tensor.bytes < 0 || range.size() != 2 || range[0] < 0 || range[1] > source_.size - data_start ||
          range[1] - range[0] != tensor.bytes) {
        refuse("the size of " + name + " does not fit its place");
      }
      tensor.offset = data_start + range[0];
      tensors_.emplace(name, std::move(tensor));
    }
  } catch (const Json::exception&) {
    refuse("its header is malformed");
  }
}

// With no overlaps, all the tensors together are no larger than the file.
void ContainerReader::check_layout(std::int64_t data_start) const {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  ranges.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_) ranges.emplace_back(tensor.offset, tensor.offset + tensor.bytes);
  std::sort(ranges.begin(), ranges.end());
  std::int64_t filled = data_start;
  for (const auto& [begin, end] : ranges) {
    if (begin != filled) refuse("its tensors overlap or leave a gap");
    filled = end;
  }
  if (filled != source_.size) refuse("its tensors do not fill it");
}

TextMap ContainerReader::annotations() const {
  TextMap found;
  for (const auto& [key, value] : metadata_) {
    if (key.rfind(kAnnotationPrefix, 0) == 0) found[key.substr(kAnnotationPrefix.size())] = value;
  }
  return found;
}

const std::string& ContainerReader::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  if (found == metadata_.end()) refuse("it lacks " + key);
  return found->second;
}

const ContainerReader::Tensor& ContainerReader::find(const std::string& name, const char* dtype,
                                                     const Shape& expected) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) refuse("it lacks " + name);
  const Tensor& tensor = found->second;
  const auto fits = [](std::int64_t wanted, std::int64_t actual) { return wanted == kAnyExtent || wanted == actual; };
  if (tensor.dtype != dtype ||
      !std::equal(expected.begin(), expected.end(), tensor.shape.begin(), tensor.shape.end(), fits)) {
    refuse(name + " has the wrong type or shape");
  }
  return tensor;
}

Matrix ContainerReader::matrix(const std::string& name, std::int64_t rows, std::int64_t cols) const {
  const Tensor& tensor = find(name, dtype_name<float>(), {rows, cols});
  if (tensor.bytes == 0) refuse(name + " is empty");
  Matrix matrix(tensor.shape[0], tensor.shape[1]);
  read_rows(name, matrix.rows(), 0, all_rows(matrix));
  return matrix;
}

void ContainerReader::read_rows(const std::string& name, std::int64_t rows, std::int64_t first,
                                MatrixView<float> target) const {
  const Tensor& tensor = find(name, dtype_name<float>(), {rows, target.cols()});
  // Rows are padded in memory but not in the file, so they pass through a chunk.
  const std::int64_t row_bytes = target.cols() * std::int64_t{sizeof(float)};
  const std::int64_t chunk_rows = std::min(std::max<std::int64_t>(kChunkBytes / row_bytes, 1), target.rows());
  Buffer<float> chunk(chunk_rows * target.cols());
  for (std::int64_t done = 0; done < target.rows(); done += chunk_rows) {
    const std::int64_t count = std::min(chunk_rows, target.rows() - done);
    source_.read(tensor.offset + ((first + done) * row_bytes), count * row_bytes,
                 reinterpret_cast<char*>(chunk.data()));
    for (std::int64_t row = 0; row < count; ++row) {
      std::copy_n(chunk.data() + (row * target.cols()), target.cols(), target.row(done + row));
    }
  }
}

Buffer<std::int64_t> ContainerReader::offsets(const std::string& name, std::int64_t total) const {
  Buffer<std::int64_t> values = buffer<std::int64_t>(name);
  if (values.empty() || values[0] != 0 || values[values.size() - 1] != total ||
      !std::is_sorted(values.begin(), values.end())) {
    refuse(name + " do not rise from 0 to " + std::to_string(total));
  }
  return values;
}

std::vector<std::string> ContainerReader::texts(const std::string& name) const {
  const Buffer<std::uint8_t> characters = buffer<std::uint8_t>(name + ".utf8");
  const Buffer<std::int64_t> starts = offsets(name + ".offsets", characters.size());
  require_memory(static_cast<double>(starts.size()) * sizeof(std::string), name);
  std::vector<std::string> values(starts.size() - 1);
  for (std::int64_t index = 0; index + 1 < starts.size(); ++index) {
    values[index].assign(characters.begin() + starts[index], characters.begin() + starts[index + 1]);
  }
  return values;
}

IdMap ContainerReader::ids(const std::string& name) const {
  try {
    if (!has(name)) return IdMap(texts(name));
    const Buffer<std::int64_t> values = buffer<std::int64_t>(name);
    return IdMap(std::vector<std::int64_t>(values.begin(), values.end()));
  } catch (const std::invalid_argument& error) {
    refuse("in " + name + ", " + error.what());
  }
}

void ContainerReader::refuse(const std::string& fault) const {
  throw ModelFileError(source_.name + " is damaged: " + fault);
}

}  // namespace parlearn::detail
