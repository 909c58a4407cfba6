#pragma once
// Each target takes any bytes. It throws only if the library violates an invariant, as by throwing an undocumented
// error.
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "parlearn/errors.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn::fuzz {

enum class Outcome : std::uint8_t {
  kRefused,   ///< By the reader or validator.
  kDeclined,  ///< Accepted, and then a call with it ended in a documented error.
  kUsed
};

/// Repairs the end mark and checksum, loads the model, uses it and saves it again. A checkpoint is also resumed.
Outcome model_file(std::string_view bytes);

/// Decodes the bytes as a sparse matrix. The validator must agree with a plain check, and an estimator then fits it.
Outcome sparse_matrix(std::string_view bytes);

/// Counts a text, cut into pieces. The words must be those of a plain split.
Outcome corpus(std::string_view bytes);

inline void check_invariant(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("an invariant is violated: ") + what);
}

/// One thread, so that an input always takes one path. Work that an input makes long is interrupted.
inline RunContext brief_run() {
  return {1, [polls = 0]() mutable { return ++polls > 10; }, {}};
}

template <class Use>
Outcome attempt(const Use& use) {
  try {
    use();
    return Outcome::kUsed;
  } catch (const std::invalid_argument&) {
    return Outcome::kDeclined;
  } catch (const MemoryLimitError&) {
    return Outcome::kDeclined;
  } catch (const DivergenceError&) {
    return Outcome::kDeclined;
  } catch (const Interrupted&) {
    return Outcome::kDeclined;
  }
}

}  // namespace parlearn::fuzz
