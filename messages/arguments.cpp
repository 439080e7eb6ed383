#include "messages/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "messages/argument_names.hpp"
#include "messages/mcp.hpp"

namespace bulkhead {
namespace {

/// The largest integer that every JSON implementation keeps exact.
constexpr double max_exact_integer = 9007199254740991.0;

[[noreturn]] void refuse(const parameter& wanted, std::string_view requirement) {
  throw failure{error_class::invalid_argument,
                fmt::format("`{}` must be {}.", wanted.name, requirement)};
}

/// The JSON inside a string, under the same limits as a request. Null if there is none.
json unquoted(json value) {
  if (!value.is_string()) return value;
  mcp::frame inner{.text = std::move(value.get_ref<std::string&>())};
  inner.outline.feed(inner.text);
  auto parsed = mcp::parse(inner);
  return std::holds_alternative<json>(parsed) ? std::get<json>(std::move(parsed)) : json{};
}

json checked_text(const parameter& wanted, json value) {
  if (!value.is_string()) refuse(wanted, "a string");
  auto& text = value.get_ref<std::string&>();
  if (text.size() > wanted.max_bytes) {
    refuse(wanted, fmt::format("at most {} bytes long, not {}", wanted.max_bytes, text.size()));
  }
  if (wanted.choices.empty()) return value;
  boost::to_lower(text);
  if (std::count(wanted.choices.begin(), wanted.choices.end(), text) == 0) {
    refuse(wanted,
           fmt::format("one of {}; not {}", fmt::join(wanted.choices, ", "), in_quotes(text)));
  }
  return value;
}

json checked_integer(const parameter& wanted, const json& value) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::trunc(number)) refuse(wanted, "a whole number");
  // A number beyond this is past every limit, and is treated like any other that is.
  const auto whole =
      static_cast<std::int64_t>(std::clamp(number, -max_exact_integer, max_exact_integer));
  if (wanted.minimum && whole < *wanted.minimum) {
    refuse(wanted, fmt::format("at least {}", *wanted.minimum));
  }
  return whole;
}

json checked_number(const parameter& wanted, const json& value) {
  if (!value.is_number()) refuse(wanted, "a number");
  if (wanted.minimum && value < *wanted.minimum)
    refuse(wanted, fmt::format("at least {}", *wanted.minimum));
  return std::clamp(value.get<double>(), -max_exact_integer, max_exact_integer);
}

json checked_object(const std::vector<parameter>& parameters, json given, std::string_view taker);

json checked_list(const parameter& wanted, json list) {
  const bool holds_text = wanted.kind == value_kind::text_list;
  const bool holds_numbers = wanted.kind == value_kind::number_list;
  if (holds_numbers && !list.is_array()) refuse(wanted, "a list of numbers: [1, 2.5]");
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), [&](const json& item) {
        return holds_numbers || (holds_text ? item.is_string() : item.is_object());
      })) {
    const auto* example = wanted.name == "env" ? R"(["NAME=value"])" : R"(["...", "..."])";
    refuse(wanted, holds_text ? fmt::format("a list of strings: {}", example)
                              : fmt::format(R"(a list of objects: [{{"{}": ...}}])",
                                            wanted.fields.front().name));
  }
  if (wanted.max_items && (list.empty() || list.size() > wanted.max_items)) {
    refuse(wanted, fmt::format("a list of 1 to {} items, not {}", *wanted.max_items, list.size()));
  }
  for (std::size_t index = 0; index < list.size(); ++index) {
    try {
      list[index] = holds_numbers ? checked_number(wanted, unquoted(std::move(list[index])))
                    : holds_text  ? checked_text(wanted, std::move(list[index]))
                                 : checked_object(wanted.fields, std::move(list[index]), "An item");
    } catch (failure& refused) {
      refused.message = fmt::format("Item {} of `{}`: {}", index + 1, wanted.name, refused.message);
      throw;
    }
  }
  return list;
}

json checked(const parameter& wanted, json value) {
  if (wanted.kind == value_kind::text) return checked_text(wanted, std::move(value));
  if (wanted.kind == value_kind::flag && value.is_string())
    boost::to_lower(value.get_ref<std::string&>());
  value = unquoted(std::move(value));
  if (wanted.kind == value_kind::integer) return checked_integer(wanted, value);
  if (wanted.kind == value_kind::number) return checked_number(wanted, value);
  if (wanted.kind != value_kind::flag) return checked_list(wanted, std::move(value));
  if (!value.is_boolean()) refuse(wanted, "true or false");
  return value;
}

json checked_object(const std::vector<parameter>& parameters, json given, std::string_view taker) {
  require_known_names(parameters, given, taker);
  auto values = json::object();
  for (const auto& wanted : parameters) {
    const auto entry = given.find(wanted.name);
    if (entry != given.end() && !entry->is_null())
      values[wanted.name] = checked(wanted, std::move(*entry));
  }
  for (const auto& wanted : parameters) {
    if (wanted.required && !values.contains(wanted.name)) {
      throw failure{error_class::invalid_argument, fmt::format("`{}` is required.", wanted.name)};
    }
  }
  return values;
}

json schema_of(const parameter& described) {
  constexpr std::array type_names{"string", "integer", "boolean", "array",
                                  "array",  "number",  "array"};
  json schema{{"type", type_names.at(static_cast<std::size_t>(described.kind))}};
  if (!described.description.empty()) schema["description"] = described.description;
  if (described.kind == value_kind::text_list) schema["items"] = {{"type", "string"}};
  if (described.kind == value_kind::number_list) schema["items"] = {{"type", "number"}};
  if (described.kind == value_kind::object_list) schema["items"] = input_schema(described.fields);
  if (!described.choices.empty()) schema["enum"] = described.choices;
  set_if_present(schema.contains("items") ? schema["items"] : schema, "minimum", described.minimum);
  return schema;
}

}  // namespace

json input_schema(const std::vector<parameter>& parameters) {
  json schema{{"type", "object"}, {"properties", json::object()}};
  for (const auto& each : parameters) {
    schema["properties"][each.name] = schema_of(each);
    if (each.required) schema["required"].push_back(each.name);
  }
  return schema;
}

arguments::arguments(const std::vector<parameter>& parameters, json given)
    : values_(checked_object(parameters, std::move(given), "This tool")) {}

std::optional<std::string> arguments::text(const char* name) const {
  return get_if_present<std::string>(values_, name);
}

std::optional<std::int64_t> arguments::integer(const char* name) const {
  return get_if_present<std::int64_t>(values_, name);
}

std::optional<double> arguments::number(const char* name) const {
  return get_if_present<double>(values_, name);
}

std::vector<double> arguments::number_list(const char* name) const {
  return values_.value(name, std::vector<double>{});
}

bool arguments::flag(const char* name) const {
  return values_.value(name, false);
}

std::vector<std::string> arguments::text_list(const char* name) const {
  return values_.value(name, std::vector<std::string>{});
}

std::vector<arguments> arguments::object_list(const char* name) const {
  std::vector<arguments> objects;
  for (auto& each : values_.value(name, json::array())) {
    objects.push_back({});
    objects.back().values_ = std::move(each);
  }
  return objects;
}

std::size_t arguments::size(const char* name, std::size_t fallback, std::size_t ceiling) const {
  return std::min(values_.value(name, fallback), ceiling);
}

}  // namespace bulkhead
