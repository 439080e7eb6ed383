#include "base/record.hpp"

#include <charconv>

namespace bulkhead::os {
namespace {

std::int64_t to_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) throw record::malformed{"not a number"};
  return number;
}

std::optional<std::string_view> take_until(std::string_view& bytes, char delimiter) {
  const auto end = bytes.find(delimiter);
  if (end == std::string_view::npos) return std::nullopt;
  const auto word = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return word;
}

}  // namespace

std::optional<record> record::take(std::string_view& bytes) {
  auto rest = bytes;
  const auto kind = take_until(rest, ' ');
  const auto version = take_until(rest, '\n');
  if (!kind || !version) return std::nullopt;
  if (to_number(*version) != format_version) {
    throw std::runtime_error{"a keeper record is of format " + std::string{*version} +
                             ", from a newer release of Bulkhead"};
  }
  record parsed{std::string{*kind}};
  while (!rest.starts_with('\n')) {
    const auto name = take_until(rest, ' ');
    const auto length = take_until(rest, ' ');
    if (!name || !length) return std::nullopt;
    const auto size = static_cast<std::size_t>(to_number(*length));
    if (size >= rest.size()) return std::nullopt;
    if (rest[size] != '\n') throw malformed{"a field is longer than it says"};
    parsed.add(*name, rest.substr(0, size));
    rest.remove_prefix(size + 1);
  }
  bytes = rest.substr(1);
  return parsed;
}

std::string record::encode() const {
  auto bytes = kind_ + ' ' + std::to_string(format_version) + '\n';
  for (const auto& [name, value] : fields_) {
    bytes.append(name).append(" ").append(std::to_string(value.size())).append(" ");
    bytes.append(value).append("\n");
  }
  bytes += '\n';
  return bytes;
}

record& record::add(std::string_view name, std::string_view value) {
  fields_.emplace_back(name, value);
  return *this;
}

record& record::add(std::string_view name, std::optional<std::int64_t> value) {
  return value ? add(name, std::to_string(*value)) : *this;
}

const std::string& record::text(std::string_view name) const {
  if (const auto* value = find(name)) return *value;
  throw malformed{"a " + kind_ + " record lacks " + std::string{name}};
}

std::int64_t record::number(std::string_view name) const {
  return to_number(text(name));
}

std::optional<std::string> record::optional_text(std::string_view name) const {
  if (const auto* value = find(name)) return *value;
  return std::nullopt;
}

std::optional<std::int64_t> record::optional_number(std::string_view name) const {
  if (const auto* value = find(name)) return to_number(*value);
  return std::nullopt;
}

std::vector<std::string> record::every(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& field : fields_) {
    if (field.first == name) values.push_back(field.second);
  }
  return values;
}

const std::string* record::find(std::string_view name) const {
  for (const auto& field : fields_) {
    if (field.first == name) return &field.second;
  }
  return nullptr;
}

}  // namespace bulkhead::os
