#pragma once
// What the library tells sanitizers. In an ordinary build, all of it does nothing.
#include <cstddef>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define PARLEARN_ADDRESS_SANITIZER
#elif __has_feature(thread_sanitizer)
#define PARLEARN_THREAD_SANITIZER
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define PARLEARN_ADDRESS_SANITIZER
#endif

#ifdef PARLEARN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

#ifdef PARLEARN_THREAD_SANITIZER
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);  // reads too
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
#endif

namespace parlearn::detail {

#ifdef PARLEARN_ADDRESS_SANITIZER
inline constexpr bool kAddressSanitizer = true;
/// Makes any use of a heap block's padding an error.
inline void forbid_access(const void* start, std::size_t bytes) { __asan_poison_memory_region(start, bytes); }
#else
inline constexpr bool kAddressSanitizer = false;
inline void forbid_access(const void* /*start*/, std::size_t /*bytes*/) {}
#endif

/// While it lives, ThreadSanitizer overlooks this thread's reads and writes.
struct DeliberateRaces {
#ifdef PARLEARN_THREAD_SANITIZER
  DeliberateRaces() { AnnotateIgnoreWritesBegin(__FILE__, __LINE__); }
  ~DeliberateRaces() { AnnotateIgnoreWritesEnd(__FILE__, __LINE__); }
#endif
};

}  // namespace parlearn::detail
