#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "codecs/estimators.hpp"
#include "container/crc32.hpp"
#include "model_uses.hpp"
#include "neighbors/state.hpp"
#include "recommenders/checkpoints/checkpoint_codec.hpp"
#include "recommenders/codecs/ranker_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "targets.hpp"

namespace parlearn::fuzz {
namespace {

using detail::ContainerReader;
using detail::ContainerWriter;

std::string with_valid_trailer(std::string_view bytes) {
  std::string file(bytes);
  if (file.size() < detail::kTrailerBytes) return file;
  file.replace(file.size() - detail::kTrailerBytes, detail::kEndMark.size(), detail::kEndMark);
  const std::size_t covered = file.size() - detail::kChecksumBytes;
  const std::uint32_t checksum = detail::crc32(std::string_view(file).substr(0, covered));
  std::memcpy(&file[covered], &checksum, sizeof checksum);
  return file;
}

// The data of the golden checkpoints.
class GoldenEvents {
 public:
  GoldenEvents() {
    std::ifstream table(folder_ / "events.csv");
    std::string user;
    std::getline(table, user);
    std::int64_t item = 0;
    char comma = 0;
    for (double value = 0; std::getline(table >> std::ws, user, ',') >> item >> comma >> value;) {
      users_.push_back(model_.user_ids().find(user));
      items_.push_back(model_.item_ids().find(item));
      values_.push_back(value);
    }
  }
  [[nodiscard]] Interactions data() const { return {{users_, items_, values_}, model_.user_ids(), model_.item_ids()}; }

 private:
  std::filesystem::path folder_ = PARLEARN_GOLDEN_DIR "/v1/checkpoints";
  Recommender model_ = load(folder_ / "robirank.checkpoint");
  std::vector<std::int32_t> users_;
  std::vector<std::int32_t> items_;
  std::vector<double> values_;
};

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  std::filesystem::path path = std::filesystem::temp_directory_path() / ("parlearn-fuzz-" + std::to_string(getpid()));
};

template <class Options>
Options golden_options(Options options) {
  options.n_factors = 4;
  options.regularization = 0.05;
  options.max_iter = 8;
  return options;
}

Recommender resume(const std::string& bytes, RecommenderKind kind) {
  static const GoldenEvents events;
  const ScratchFile file(bytes);
  FitExtras extras;
  extras.checkpoint.path = file.path;
  extras.checkpoint.resume = true;
  if (kind == RecommenderKind::kRoBiRank) {
    return fit_robirank(events.data(), golden_options(RoBiRankOptions{}), brief_run(), extras);
  }
  if (kind == RecommenderKind::kImplicitAls) {
    ImplicitAlsOptions options;
    options.solver = "cg";
    return fit_implicit_als(events.data(), golden_options(options), brief_run(), extras);
  }
  MatrixFactorizationOptions options;
  options.solver = "sgd";
  return fit_matrix_factorization(events.data(), golden_options(options), brief_run(), extras);
}

template <class Model>
Outcome use_and_save(const Model& model, const ContainerWriter& saved) {
  std::int64_t written = 0;
  saved.write([&](std::string_view bytes) { written += static_cast<std::int64_t>(bytes.size()); });
  check_invariant(written == saved.size(), "a model is saved whole");
  return attempt([&] { use(model); });
}

template <class Model>
bool holds(const ContainerReader& file) {
  using Options = std::decay_t<decltype(std::declval<Model>().settings())>;
  return file.kind() == detail::OptionFields<Options>::kKind;
}

template <class Model>
Outcome try_estimator(const ContainerReader& file) {
  const Model model = detail::Codec<Model>::decode(file);
  return use_and_save(model, detail::Codec<Model>::encode(model, {}));
}

Outcome try_any_kind(const std::string& bytes) {
  const ContainerReader file(detail::open_bytes(bytes));
  (void)file.annotations();
  const std::string& kind = file.kind();
  if (kind == "linear_ranker") {
    const LinearRanker model = detail::decode_linear_ranker(file);
    return use_and_save(model, detail::encode_ranker(model, {}));
  }
  if (kind == "bilinear_ranker") {
    const BilinearRanker model = detail::decode_bilinear_ranker(file);
    return use_and_save(model, detail::encode_ranker(model, {}, {}));
  }
#define PARLEARN_TRY(Model) \
  if (holds<Model>(file)) return try_estimator<Model>(file);
  PARLEARN_FOR_EACH_ESTIMATOR(PARLEARN_TRY)
#undef PARLEARN_TRY
  const Recommender model = detail::decode_recommender(file);  // refuses an unknown kind
  if (detail::checkpoint_stage_name(file)) return attempt([&] { use_lists(resume(bytes, model.kind()), true); });
  return use_and_save(model, detail::encode_recommender(model, {}, {}));
}

}  // namespace

Outcome model_file(std::string_view bytes) {
  try {
    return try_any_kind(with_valid_trailer(bytes));
  } catch (const ModelFileError&) {
    return Outcome::kRefused;
  } catch (const MemoryLimitError&) {
    return Outcome::kRefused;
  }
}

}  // namespace parlearn::fuzz
