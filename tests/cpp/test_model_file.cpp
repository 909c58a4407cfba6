#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "check.hpp"
#include "container/crc32.hpp"
#include "file_contents.hpp"
#include "parlearn/parlearn.hpp"
#include "recommenders/codecs/recommender_codec.hpp"

namespace parlearn {
namespace {

namespace fs = std::filesystem;
using test::contents;

class TemporaryFolder {
 public:
  TemporaryFolder() { fs::create_directory(path_); }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] fs::path model() const { return path_ / "model"; }
  [[nodiscard]] std::int64_t n_files() const { return std::distance(fs::directory_iterator(path_), {}); }

 private:
  fs::path path_ = fs::temp_directory_path() / ("parlearn-model-file-" + std::to_string(getpid()));
};

fs::path golden(const char* name) { return fs::path(PARLEARN_GOLDEN_DIR) / "v1" / name; }

std::ifstream table_rows(const char* name) {
  std::ifstream table(golden(name));
  std::string header;
  std::getline(table, header);
  return table;
}

Recommender from_bytes(std::string_view bytes) {
  return detail::decode_recommender(detail::ContainerReader(detail::open_bytes(bytes)));
}

TEST(model_file_checksum_is_zlibs) {
  const std::string_view text = "The quick brown fox jumps over the lazy dog";
  CHECK(detail::crc32("123456789") == 0xCBF43926);
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    CHECK(detail::crc32(text.substr(cut), detail::crc32(text.substr(0, cut))) == 0x414FA339);
  }
}

TEST(model_file_from_python_gives_its_stored_answers) {
  const Recommender model = load(golden("python.model"));
  std::string user;
  std::int64_t item = 0;
  double score = 0;
  int rows = 0;
  for (std::ifstream table = table_rows("predictions.tsv"); table >> user >> item >> score; ++rows) {
    const std::vector<std::int32_t> users{model.user_ids().find(user)};
    const std::vector<std::int32_t> items{model.item_ids().find(item)};
    CHECK_NEAR(model.predict(users, items)[0], score, 1e-5);
  }
  CHECK(rows == 35);

  int rank = 0;
  std::string cold;
  rows = 0;
  for (std::ifstream table = table_rows("lists.tsv"); table >> user >> item >> score >> rank >> cold; ++rows) {
    const Recommendations list = model.recommend(std::vector<std::int32_t>{model.user_ids().find(user)});
    CHECK(model.item_ids().integer(list.items.at(rank - 1)) == item);
    CHECK_NEAR(list.scores.at(rank - 1), score, 1e-5);
    CHECK((list.cold[0] != 0) == (cold == "True"));
  }
  CHECK(rows == 19);  // One user has only one unseen item.
}

// Python's tests load cpp.model, so this shows that they load what C++ writes.
TEST(model_file_is_saved_again_byte_for_byte) {
  const TemporaryFolder folder;
  const fs::path current = fs::path(PARLEARN_GOLDEN_DIR) / "v2";
  save(load(current / "python.model"), folder.model());
  CHECK(contents(folder.model()) == contents(current / "cpp.model"));
  CHECK(folder.n_files() == 1);

  // A file of version 1 changes only in its version and its checksum.
  save(load(golden("python.model")), folder.model());
  std::string expected = contents(golden("cpp.model"));
  expected[expected.find(R"("1")") + 1] = '2';
  const std::size_t covered = expected.size() - detail::kChecksumBytes;
  CHECK(contents(folder.model()).substr(0, covered) == expected.substr(0, covered));
}

TEST(model_file_opens_the_golden_checkpoints) {
  for (const std::string kind : {"matrix_factorization", "implicit_als", "robirank"}) {
    const Recommender model = load(golden("checkpoints") / (kind + ".checkpoint"));
    CHECK(model.history().size() == 3 && model.item_factors().cols() == 4 && model.has_events());
  }
}

TEST(model_file_keeps_a_fitted_model_with_or_without_events) {
  const TemporaryFolder folder;
  const Ratings ratings = make_ratings(80, 40, 900);
  MatrixFactorizationOptions options;
  options.n_factors = 17;
  options.random_state = ~std::uint64_t{0};
  const Recommender model = fit_matrix_factorization({ratings.events(), {}, {}}, options);
  for (const bool events : {true, false}) {
    save(model, folder.model(), {events});
    const Recommender loaded = load(folder.model());
    CHECK(loaded.has_events() == events && loaded.n_events() == 900);
    CHECK(loaded.predict(ratings.users, ratings.items) == model.predict(ratings.users, ratings.items));
    const MatrixFactorizationOptions settings = matrix_factorization_settings(loaded);
    CHECK(settings.regularization == matrix_factorization_settings(model).regularization);
    CHECK(settings.random_state == options.random_state);
    CHECK(std::equal(loaded.history().begin(), loaded.history().end(), model.history().begin(), model.history().end(),
                     [](const Progress& left, const Progress& right) {
                       return left.stage == right.stage && left.seconds == right.seconds && left.loss == right.loss &&
                              left.validation == right.validation && left.max_iterations == right.max_iterations;
                     }));
  }
}

TEST(model_file_cut_anywhere_is_called_truncated) {
  const std::string whole = contents(golden("python.model"));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS(ModelFileError, "is truncated", from_bytes(std::string_view(whole).substr(0, size)));
  }
}

TEST(model_file_with_any_bit_flipped_is_called_damaged) {
  std::string bytes = contents(golden("python.model"));
  for (char& byte : bytes) {
    const char original = byte;
    for (unsigned bit = 0; bit < 8; ++bit) {
      byte = static_cast<char>(original ^ (1U << bit));
      CHECK_THROWS(ModelFileError, "is damaged", from_bytes(bytes));
    }
    byte = original;
  }
}

TEST(model_file_altered_under_a_right_checksum_is_refused_or_usable) {
  const std::string whole = contents(golden("cpp.model"));
  const std::size_t covered = whole.size() - detail::kChecksumBytes;
  const std::vector<std::int32_t> indices{kUnknown, 0, 1, 19};
  int refused = 0;
  int used = 0;
  for (std::size_t at = 0; at < covered; at += 3) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(bytes[at] ^ (1U << (at % 7)));
    const std::uint32_t checksum = detail::crc32(std::string_view(bytes).substr(0, covered));
    std::memcpy(&bytes[covered], &checksum, sizeof checksum);
    try {
      const Recommender model = from_bytes(bytes);
      CHECK(model.predict(indices, indices).size() == indices.size());
      CHECK(model.recommend(indices).cold.size() == indices.size());
      CHECK(model.recommend_for(indices).cold.size() == 1);
      CHECK(model.similar_items(0).items.size() <= 10);
      ++used;
    } catch (const ModelFileError&) {
      ++refused;
    }
  }
  CHECK(refused > 0 && used > 0);
}

TEST(model_file_without_a_recommender_keeps_annotations) {
  const TemporaryFolder folder;
  const detail::TextMap notes{{"kind", "a \"note\"\n"}, {"", "zoë"}};
  detail::ContainerWriter("matrix_factorization", notes).save(folder.model());
  CHECK(detail::ContainerReader(detail::open_file(folder.model())).annotations() == notes);
  CHECK_THROWS(ModelFileError, "not fitted", load(folder.model()));
  detail::ContainerWriter("forest").save(folder.model());
  CHECK_THROWS(ModelFileError, "\"forest\"", load(folder.model()));
}

TEST(model_file_survives_a_failed_save) {
  const TemporaryFolder folder;
  fs::copy_file(golden("cpp.model"), folder.model());
  CHECK_THROWS(std::runtime_error, "halfway", detail::replace_file(folder.model(), [](const detail::ByteSink& sink) {
                 sink("half");
                 throw std::runtime_error("halfway");
               }));
  CHECK(contents(folder.model()) == contents(golden("cpp.model")) && folder.n_files() == 1);
  CHECK_THROWS(std::system_error, "model/inner", save(load(folder.model()), folder.model() / "inner"));
}

}  // namespace
}  // namespace parlearn
