// The fuzz targets on fixed inputs, and what fuzzing has found.
#include <filesystem>
#include <map>
#include <string>

#include "../fuzz/targets.hpp"
#include "check.hpp"
#include "file_contents.hpp"
#include "support/random.hpp"

namespace parlearn::fuzz {
namespace {

std::map<Outcome, int> outcomes_of_random_bytes(Outcome (*target)(std::string_view), int count,
                                                std::string_view alphabet) {
  detail::Random random(1, detail::Stream::kSynthetic);
  std::map<Outcome, int> outcomes;
  for (int input = 0; input < count; ++input) {
    std::string bytes(random.below(200), 0);
    for (char& byte : bytes)
      byte = alphabet.empty() ? static_cast<char>(random.next()) : alphabet[random.below(alphabet.size())];
    ++outcomes[target(bytes)];
  }
  return outcomes;
}

TEST(fuzz_target_uses_every_golden_model_and_resumes_every_checkpoint) {
  int used = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(PARLEARN_GOLDEN_DIR)) {
    if (file.path().extension() != ".model" && file.path().extension() != ".checkpoint") continue;
    // Those are of other events than the target resumes on; test_checkpoints.py resumes them.
    if (file.path().parent_path().filename() == "searches") continue;
    const std::string bytes = test::contents(file.path());
    if (model_file(bytes) != Outcome::kUsed) test::fail(__FILE__, __LINE__, file.path().string() + " was not used");
    CHECK(model_file(bytes.substr(0, bytes.size() - 1)) == Outcome::kRefused);
    ++used;
  }
  CHECK(used >= 30);
}

TEST(fuzz_target_fits_or_refuses_random_sparse_matrices) {
  std::map<Outcome, int> outcomes = outcomes_of_random_bytes(sparse_matrix, 300, "");
  CHECK(outcomes[Outcome::kUsed] > 50 && outcomes[Outcome::kRefused] > 20);
}

TEST(fuzz_target_counts_random_text_as_a_plain_split_does) {
  using std::string_view_literals::operator""sv;
  CHECK(outcomes_of_random_bytes(corpus, 30, "ab\0\xff\x85\x1c  \t\v\f\r\n"sv)[Outcome::kUsed] > 20);
}

}  // namespace
}  // namespace parlearn::fuzz
