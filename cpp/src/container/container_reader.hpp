#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "container/container_format.hpp"
#include "container/files.hpp"
#include "core/dense.hpp"
#include "core/memory.hpp"
#include "parlearn/id_map.hpp"

namespace parlearn::detail {

/// In an expected shape, matches any extent.
inline constexpr std::int64_t kAnyExtent = -1;

/// Reads a model's parts straight into their final storage. A part that is missing, or of another type or shape
/// than asked for, throws ModelFileError before anything is allocated for it.
class ContainerReader {
 public:
  /// Verifies the checksum, and that the tensors fill the file exactly.
  /// `verified` is the checksum of a file that another rank has verified, which this one must then be.
  explicit ContainerReader(ByteSource source, std::optional<std::uint32_t> verified = std::nullopt);

  [[nodiscard]] std::uint32_t checksum() const;
  [[nodiscard]] const std::string& name() const { return source_.name; }
  [[nodiscard]] const std::string& kind() const { return metadata(kKindKey); }
  [[nodiscard]] TextMap annotations() const;
  [[nodiscard]] const std::string& metadata(const std::string& key) const;
  [[nodiscard]] bool has_metadata(const std::string& key) const { return metadata_.count(key) > 0; }
  /// False for the file of an unfitted estimator, which has only annotations.
  [[nodiscard]] bool has_model() const { return !tensors_.empty(); }
  [[nodiscard]] bool has(const std::string& name) const { return tensors_.count(name) > 0; }

  [[nodiscard]] Matrix matrix(const std::string& name, std::int64_t rows, std::int64_t cols) const;
  /// Fills `target` with the rows from `first` of a matrix that has `rows`.
  void read_rows(const std::string& name, std::int64_t rows, std::int64_t first, MatrixView<float> target) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  [[nodiscard]] IdMap ids(const std::string& name) const;
  /// Offsets that start at 0, never fall, and end at `total`.
  [[nodiscard]] Buffer<std::int64_t> offsets(const std::string& name, std::int64_t total) const;

  template <class T>
  [[nodiscard]] Buffer<T> buffer(const std::string& name, std::int64_t size = kAnyExtent) const {
    const Tensor& tensor = find(name, dtype_name<T>(), {size});
    Buffer<T> values(tensor.shape[0]);
    source_.read(tensor.offset, tensor.bytes, reinterpret_cast<char*>(values.data()));
    return values;
  }
  template <class T>
  [[nodiscard]] T scalar(const std::string& name) const {
    T value{};
    source_.read(find(name, dtype_name<T>(), {}).offset, sizeof(T), reinterpret_cast<char*>(&value));
    return value;
  }
  /// False if it is absent.
  [[nodiscard]] bool flag(const std::string& name) const { return has(name) && scalar<std::uint8_t>(name) != 0; }

  /// Throws ModelFileError, saying that the file is damaged and how.
  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  struct Tensor {
    std::string dtype;
    Shape shape;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };

  void parse_header(const std::string& text, std::int64_t data_start);
  void check_layout(std::int64_t data_start) const;
  [[nodiscard]] const Tensor& find(const std::string& name, const char* dtype, const Shape& expected) const;

  ByteSource source_;
  TextMap metadata_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace parlearn::detail
