#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead {

enum class value_kind { text, integer, flag, text_list, object_list, number, number_list };

/// One argument of a tool. Its input schema and its checking both come from this.
struct parameter {
  std::string name;
  value_kind kind;
  std::string description;
  bool required = false;
  std::optional<std::int64_t> minimum;
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  std::vector<std::string> choices;      // In lower case.
  std::optional<std::size_t> max_items;  // A list that has this bound must not be empty either.
  std::vector<parameter> fields;         // Of each object in a list.
};

/// Flat and plain, since clients drop or mangle anything else.
json input_schema(const std::vector<parameter>& parameters);

/// A call's arguments, checked against the tool's parameters.
///
/// Models and clients often send "30" for 30, so a string is converted where that is exact.
/// A null counts as absent.
class arguments {
 public:
  /// Throws a `failure` of class `invalid_argument`.
  arguments(const std::vector<parameter>& parameters, json given);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const char* name) const;
  std::optional<std::int64_t> integer(const char* name) const;
  std::optional<double> number(const char* name) const;
  std::vector<double> number_list(const char* name) const;
  bool flag(const char* name) const;
  std::vector<std::string> text_list(const char* name) const;

  std::vector<arguments> object_list(const char* name) const;
  /// `fallback` if absent, and never above `ceiling`.
  std::size_t size(const char* name, std::size_t fallback, std::size_t ceiling) const;

 private:
  arguments() = default;

  json values_ = json::object();
};

}  // namespace bulkhead
