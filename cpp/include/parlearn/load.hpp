#pragma once
#include <filesystem>

namespace parlearn {

class Recommender;

/// Reads a model saved from C++ or Python. Throws ModelFileError, which says whether the file is truncated,
/// damaged, from a newer release or of another kind; also std::filesystem::filesystem_error and MemoryLimitError.
/// A model's own header declares its specialisation; model_file.hpp has those of the recommenders and rankers.
template <class Model = Recommender>
[[nodiscard]] Model load(const std::filesystem::path& path);

}  // namespace parlearn
