#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/time.hpp"

namespace bulkhead {

using nlohmann::json;

/// One line of valid UTF-8: bytes that are not become U+FFFD.
std::string to_line(const json& value);

/// The member, or null if `object` lacks it or is no object.
const json& member(const json& object, const char* key);

/// What is absent is left out, not null.
template <class Value>
void set_if_present(json& object, const char* key, const std::optional<Value>& value) {
  if (value) object[key] = *value;
}

template <class Value>
std::optional<Value> get_if_present(const json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return std::nullopt;
  return found->get<Value>();
}

/// Times are stored as milliseconds.
inline void set_time(json& fields, const char* key, std::optional<timestamp> time) {
  if (time) fields[key] = time->time_since_epoch().count();
}

template <class Time>
std::optional<Time> get_time(const json& fields, const char* key) {
  const auto count = get_if_present<std::int64_t>(fields, key);
  if (!count) return std::nullopt;
  return Time{milliseconds{*count}};
}

}  // namespace bulkhead
