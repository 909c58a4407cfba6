// libFuzzer's way into the target that PARLEARN_FUZZ_TARGET names.
#include <cstddef>
#include <cstdint>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  parlearn::fuzz::PARLEARN_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
