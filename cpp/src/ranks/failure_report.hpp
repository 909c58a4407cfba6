#pragma once
// Serialises an exception, so that another rank can rethrow it.
#include <exception>
#include <string>
#include <string_view>

namespace parlearn::detail {

/// The exception's kind and message.
std::string report_of(const std::exception_ptr& error);

/// Throws an exception of the reported kind, whose message says which rank it came from.
[[noreturn]] void throw_reported(std::string_view report, int rank);

}  // namespace parlearn::detail
