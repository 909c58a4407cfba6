#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "container/container_format.hpp"
#include "container/files.hpp"
#include "container/relay.hpp"
#include "core/dense.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/id_map.hpp"
#include "ranks/rank_ranges.hpp"

namespace parlearn::detail {

/// Collects a model's parts, then streams them. Buffers and matrices are not copied, so they must outlive it.
class ContainerWriter {
 public:
  /// `annotations` are the caller's own notes, which a reader hands back as they are. All text must be UTF-8.
  explicit ContainerWriter(const std::string& kind, const TextMap& annotations = {});

  void add_metadata(const std::string& key, std::string value);
  void add_matrix(const std::string& name, const Matrix& matrix);
  void add_rows(const std::string& name, MatrixView<const float> rows);
  /// A matrix that is never held whole: make(row, target) fills each row as it is written.
  void add_generated_rows(const std::string& name, std::int64_t rows, std::int64_t cols,
                          std::function<void(std::int64_t, float*)> make);
  void add_texts(const std::string& name, const std::vector<std::string_view>& texts);
  void add_ids(const std::string& name, const IdMap& ids);

  /// The bounds of consecutive ranges, from 0. They are not copied, but their `owner` is kept.
  void add_offsets(const std::string& name, Span<const std::int64_t> offsets, std::shared_ptr<const void> owner = {});

  /// Collective: `add_own` adds this rank's rows of some tensors, which the file has in the order of the ranks, with
  /// offsets running on. Such a file is written by the collective save().
  void add_shares(Ranks& ranks, const std::function<void(ContainerWriter&)>& add_own);

  template <class T>
  void add_buffer(const std::string& name, const Buffer<T>& values) {
    add(name, {values.size()}, MatrixView<const T>(values.data(), 1, values.size()), nullptr);
  }
  template <class T>
  void add_vector(const std::string& name, std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    const auto size = static_cast<std::int64_t>(kept->size());
    add(name, {size}, MatrixView<const T>(kept->data(), 1, size), kept);
  }
  template <class T>
  void add_scalar(const std::string& name, T value) {
    const auto kept = std::make_shared<T>(value);
    add(name, {}, MatrixView<const T>(kept.get(), 1, 1), kept);
  }
  void add_flag(const std::string& name) { add_scalar<std::uint8_t>(name, 1); }

  /// Reorders the named tensors among the positions that they occupy, skipping absent ones. All have one element size.
  void arrange(const std::vector<std::string>& names);

  /// The number of bytes that write() gives.
  [[nodiscard]] std::int64_t size() const;
  void write(const ByteSink& sink) const;
  void save(const std::filesystem::path& path) const;
  /// Collective: rank 0 writes its own file, and the others stream their shares through it.
  void save(const std::filesystem::path& path, Run& run) const;

 private:
  struct Tensor {
    std::string name;
    const char* dtype;
    std::int64_t element_bytes;
    Shape shape;
    ByteRows bytes;
    std::shared_ptr<const void> owner;
    bool is_offsets = false;
    std::optional<RankRanges> shares{};  ///< Each rank's bytes, if several have some.

    [[nodiscard]] std::int64_t own_bytes() const { return bytes.count * bytes.bytes_each; }
    [[nodiscard]] std::int64_t all_bytes() const { return shares ? shares->total() : own_bytes(); }
  };

  template <class T>
  Tensor& add(const std::string& name, Shape shape, MatrixView<const T> values, std::shared_ptr<const void> owner) {
    return insert({name, dtype_name<T>(), sizeof(T), std::move(shape), rows_of(values), std::move(owner)});
  }
  template <class T>
  static ByteRows rows_of(MatrixView<const T> values) {
    return {values.rows(), values.cols() * std::int64_t{sizeof(T)},
            [values](std::int64_t row) { return reinterpret_cast<const char*>(values.row(row)); }};
  }
  Tensor& insert(Tensor tensor);
  void stream(const ByteSink& sink, Run* run) const;
  [[nodiscard]] std::string header() const;

  TextMap metadata_;
  std::vector<Tensor> tensors_;
};

}  // namespace parlearn::detail
