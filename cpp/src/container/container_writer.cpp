#include "container/container_writer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "container/crc32.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

using OrderedJson = nlohmann::ordered_json;

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

// Gathers short rows into chunks, and sums them on their way to the sink.
class ChecksummedStream {
 public:
  explicit ChecksummedStream(const ByteSink& sink) : sink_(sink) {}

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kChunkBytes - chunk_.size());
      chunk_ += part;
      bytes.remove_prefix(part.size());
      if (chunk_.size() == kChunkBytes) flush();
    }
  }

  void finish() {
    flush();
    sink_(bytes_of(checksum_));
  }

 private:
  void flush() {
    checksum_ = crc32(chunk_, checksum_);
    sink_(chunk_);
    chunk_.clear();
  }

  const ByteSink& sink_;
  std::string chunk_;
  std::uint32_t checksum_ = 0;
};

}  // namespace

ContainerWriter::ContainerWriter(const std::string& kind, const TextMap& annotations) {
  add_metadata(kKindKey, kind);
  for (const auto& [key, value] : annotations) add_metadata(std::string(kAnnotationPrefix) + key, value);
}

void ContainerWriter::add_metadata(const std::string& key, std::string value) { metadata_[key] = std::move(value); }

void ContainerWriter::add_matrix(const std::string& name, const Matrix& matrix) { add_rows(name, matrix.view()); }

void ContainerWriter::add_rows(const std::string& name, MatrixView<const float> rows) {
  add(name, {rows.rows(), rows.cols()}, rows, nullptr);
}

void ContainerWriter::add_generated_rows(const std::string& name, std::int64_t rows, std::int64_t cols,
                                         std::function<void(std::int64_t, float*)> make) {
  const auto made = std::make_shared<std::vector<float>>(cols);
  add(name, {rows, cols}, MatrixView<const float>(nullptr, rows, cols), made).bytes.row =
      [target = made->data(), make = std::move(make)](std::int64_t row) {
        make(row, target);
        return reinterpret_cast<const char*>(target);
      };
}

void ContainerWriter::add_texts(const std::string& name, const std::vector<std::string_view>& texts) {
  std::vector<std::uint8_t> characters;
  std::vector<std::int64_t> offsets{0};
  for (const std::string_view text : texts) {
    characters.insert(characters.end(), text.begin(), text.end());
    offsets.push_back(static_cast<std::int64_t>(characters.size()));
  }
  add_vector(name + ".utf8", std::move(characters));
  const auto kept = std::make_shared<std::vector<std::int64_t>>(std::move(offsets));
  add_offsets(name + ".offsets", *kept, kept);
}

void ContainerWriter::add_offsets(const std::string& name, Span<const std::int64_t> offsets,
                                  std::shared_ptr<const void> owner) {
  const MatrixView<const std::int64_t> row(offsets.data(), 1, offsets.size());
  add(name, {offsets.size()}, row, std::move(owner)).is_offsets = true;
}

void ContainerWriter::add_shares(Ranks& ranks, const std::function<void(ContainerWriter&)>& add_own) {
  if (ranks.is_single()) {
    add_own(*this);
    return;
  }
  ContainerWriter own("");
  add_own(own);
  for (Tensor& tensor : own.tensors_) {
    if (tensor.is_offsets) {
      // A rank's first offset is the last of the rank before.
      const auto* offsets = reinterpret_cast<const std::int64_t*>(tensor.bytes.row(0));
      const std::int64_t before = ranks.exclusive_scan(offsets[tensor.shape[0] - 1]);
      const auto shifted =
          std::make_shared<std::vector<std::int64_t>>(offsets + (ranks.rank() > 0 ? 1 : 0), offsets + tensor.shape[0]);
      for (std::int64_t& offset : *shifted) offset += before;
      tensor.shape[0] = static_cast<std::int64_t>(shifted->size());
      tensor.bytes = rows_of(MatrixView<const std::int64_t>(shifted->data(), 1, tensor.shape[0]));
      tensor.owner = shifted;
    }
    tensor.shape[0] = ranks.sum(tensor.shape[0]);
    tensor.shares = ranks.ranges(tensor.own_bytes());
    insert(std::move(tensor));
  }
}

void ContainerWriter::arrange(const std::vector<std::string>& names) {
  const auto is_named = [&](const Tensor& tensor) { return std::count(names.begin(), names.end(), tensor.name) > 0; };
  auto next = tensors_.begin();
  for (const std::string& name : names) {
    next = std::find_if(next, tensors_.end(), is_named);
    const auto found = std::find_if(next, tensors_.end(), [&](const Tensor& tensor) { return tensor.name == name; });
    if (found != tensors_.end()) std::iter_swap(next++, found);
  }
}

void ContainerWriter::add_ids(const std::string& name, const IdMap& ids) {
  if (ids.is_text()) {
    std::vector<std::string_view> texts(ids.size());
    for (std::int32_t index = 0; index < ids.size(); ++index) texts[index] = ids.text(index);
    add_texts(name, texts);
  } else {
    std::vector<std::int64_t> integers(ids.size());
    for (std::int32_t index = 0; index < ids.size(); ++index) integers[index] = ids.integer(index);
    add_vector(name, std::move(integers));
  }
}

ContainerWriter::Tensor& ContainerWriter::insert(Tensor tensor) {
  // The layout allows no gaps, so wider elements go first to keep every tensor aligned.
  const auto narrower = std::find_if(tensors_.begin(), tensors_.end(),
                                     [&](const Tensor& other) { return other.element_bytes < tensor.element_bytes; });
  return *tensors_.insert(narrower, std::move(tensor));
}

std::string ContainerWriter::header() const {
  OrderedJson header;
  header[kMetadataKey][kVersionKey] = std::to_string(kFormatVersion);
  for (const auto& [key, value] : metadata_) header[kMetadataKey][key] = value;
  std::int64_t offset = 0;
  const auto describe = [&](const std::string& name, const char* dtype, const Shape& shape, std::int64_t bytes) {
    header[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", Shape{offset, offset + bytes}}};
    offset += bytes;
  };
  for (const Tensor& tensor : tensors_) {
    describe(tensor.name, tensor.dtype, tensor.shape, tensor.all_bytes());
  }
  describe(kTrailerName, dtype_name<std::uint8_t>(), {kTrailerBytes}, kTrailerBytes);

  std::string text;
  try {
    text = header.dump();
  } catch (const OrderedJson::type_error&) {
    throw std::invalid_argument("a model's annotations must be UTF-8 text");
  }
  text.append((kLengthBytes - (text.size() % kLengthBytes)) % kLengthBytes, ' ');
  if (text.size() > kMaxHeaderBytes) throw std::invalid_argument("a model's annotations must be under 16 MB");
  return text;
}

std::int64_t ContainerWriter::size() const {
  std::int64_t bytes = kLengthBytes + static_cast<std::int64_t>(header().size()) + kTrailerBytes;
  for (const Tensor& tensor : tensors_) bytes += tensor.all_bytes();
  return bytes;
}

void ContainerWriter::write(const ByteSink& sink) const { stream(sink, nullptr); }

void ContainerWriter::stream(const ByteSink& sink, Run* run) const {
  const std::string text = header();
  ChecksummedStream stream(sink);
  stream.append(bytes_of(std::uint64_t{text.size()}));
  stream.append(text);
  for (const Tensor& tensor : tensors_) {
    for (std::int64_t row = 0; row < tensor.bytes.count; ++row) {
      stream.append({tensor.bytes.row(row), static_cast<std::size_t>(tensor.bytes.bytes_each)});
    }
    if (!tensor.shares) continue;
    if (run == nullptr) throw std::logic_error("a file with shares of several ranks needs the collective save");
    relay(tensor.bytes, *tensor.shares, [&](std::string_view bytes) { stream.append(bytes); }, *run);
  }
  stream.append(kEndMark);
  stream.finish();
}

void ContainerWriter::save(const std::filesystem::path& path) const {
  replace_file(path, [this](const ByteSink& sink) { write(sink); });
}

void ContainerWriter::save(const std::filesystem::path& path, Run& run) const {
  if (run.ranks().rank() == 0) {
    const auto produce = [&](const ByteSink& sink) {
      const auto interruptible = [&](std::string_view bytes) {
        run.check_interrupt();
        sink(bytes);
      };
      stream(interruptible, &run);
    };
    replace_file(path, produce, [&] { run.check_interrupt_now(); });
    return;
  }
  for (const Tensor& tensor : tensors_) {
    if (tensor.shares) relay(tensor.bytes, *tensor.shares, {}, run);
  }
}

}  // namespace parlearn::detail
