#pragma once
// Errors that hold the options that they name, so that a front end can spell those in its own way.
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace parlearn::detail {

/// A sentence in parts, built with +, as in `"lower " + option("min_count")`.
struct Message {
  using Value = std::variant<std::monostate, bool, std::string>;
  struct Part {
    std::string text;
    std::string option;  ///< The option that `text` stands for; empty for plain text.
    Value value;         ///< Of the option, if `text` gives one.
  };

  [[nodiscard]] std::string text() const;

  std::vector<Part> parts;
};

Message operator+(Message left, const Message& right);
Message operator+(Message left, std::string_view right);
Message operator+(std::string_view left, const Message& right);

/// Reads "name".
Message option(std::string_view name);
/// Reads "name=value".
Message option(std::string_view name, const std::string& value);
/// Reads `text`, which stands for the option with this value.
Message option(std::string_view name, Message::Value value, std::string_view text);

/// What every ErrorWith shares. Copying it cannot throw.
struct MessageHolder {
  std::shared_ptr<const Message> message;
};

/// An `Error` whose what() is the message's text.
template <class Error>
class ErrorWith : public Error, public MessageHolder {
 public:
  explicit ErrorWith(const Message& parts) : Error(parts.text()), MessageHolder{std::make_shared<Message>(parts)} {}
};

using OptionError = ErrorWith<std::invalid_argument>;

/// The parts of an ErrorWith, or the what() of any other exception.
Message message_of(const std::exception& error);

/// As in core/memory.hpp, for work whose size an option decides.
void require_memory(double bytes, const Message& what);

}  // namespace parlearn::detail
