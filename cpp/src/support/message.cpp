#include "support/message.hpp"

#include <utility>

namespace parlearn::detail {
namespace {

Message plain(std::string_view text) { return option("", {}, text); }

}  // namespace

std::string Message::text() const {
  std::string whole;
  for (const Part& part : parts) whole += part.text;
  return whole;
}

Message operator+(Message left, const Message& right) {
  left.parts.insert(left.parts.end(), right.parts.begin(), right.parts.end());
  return left;
}

Message operator+(Message left, std::string_view right) { return std::move(left) + plain(right); }

Message operator+(std::string_view left, const Message& right) { return plain(left) + right; }

Message option(std::string_view name) { return option(name, {}, name); }

Message option(std::string_view name, const std::string& value) {
  return option(name, value, std::string(name) + "=" + value);
}

Message option(std::string_view name, Message::Value value, std::string_view text) {
  Message message;
  message.parts.push_back({std::string(text), std::string(name), std::move(value)});
  return message;
}

Message message_of(const std::exception& error) {
  const auto* holder = dynamic_cast<const MessageHolder*>(&error);
  return holder != nullptr ? *holder->message : plain(error.what());
}

}  // namespace parlearn::detail
