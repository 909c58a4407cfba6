#pragma once
#include <filesystem>

#include "parlearn/bilinear_ranker.hpp"
#include "parlearn/linear_ranker.hpp"
#include "parlearn/load.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn {

struct SaveOptions {
  bool events = true;  ///< False leaves out the training events, and with them the means to mask seen items.
};

/// Writes a model, with its ids, to a file that Python can load too. An older file at `path` is replaced only
/// once the new one is whole and on disk. A failed system call throws std::filesystem::filesystem_error.
void save(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options = {});
void save(const BilinearRanker& model, const std::filesystem::path& path, const SaveOptions& options = {});
void save(const LinearRanker& model, const std::filesystem::path& path);

template <>
[[nodiscard]] Recommender load<Recommender>(const std::filesystem::path& path);
template <>
[[nodiscard]] BilinearRanker load<BilinearRanker>(const std::filesystem::path& path);
template <>
[[nodiscard]] LinearRanker load<LinearRanker>(const std::filesystem::path& path);

}  // namespace parlearn
