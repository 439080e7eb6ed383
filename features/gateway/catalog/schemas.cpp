#include "features/gateway/catalog/schemas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <functional>
#include <set>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_depth = 24;
constexpr std::size_t max_nodes = 2000;

/// What a keyword's value must be.
enum class form { schema, schemas, named_schemas, text, flag, number, count, names, list, type };

// A table is enough, since schemas are never evaluated. valijson stops at draft 7.
const form* form_of(const std::string& keyword) {
  static const auto forms = [] {
    std::map<std::string, form> all;
    const auto add = [&](form shared, std::initializer_list<const char*> keywords) {
      for (const char* each : keywords) all.emplace(each, shared);
    };
    add(form::schema,
        {"additionalItems", "additionalProperties", "contains", "contentSchema", "else", "if",
         "items", "not", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"});
    add(form::schemas, {"allOf", "anyOf", "oneOf", "prefixItems"});
    add(form::named_schemas, {"$defs", "definitions", "dependencies", "dependentSchemas",
                              "patternProperties", "properties"});
    add(form::text,
        {"$anchor", "$comment", "$id", "$schema", "description", "format", "pattern", "title"});
    add(form::flag, {"deprecated", "readOnly", "uniqueItems", "writeOnly"});
    add(form::number, {"exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf"});
    add(form::count, {"maxContains", "maxItems", "maxLength", "maxProperties", "minContains",
                      "minItems", "minLength", "minProperties"});
    add(form::names, {"required"});
    add(form::list, {"enum", "examples"});
    add(form::type, {"type"});
    return all;
  }();
  const auto found = forms.find(keyword);
  return found == forms.end() ? nullptr : &found->second;
}

/// Visits the schemas just below this one. A property's name or a default's key is no keyword.
template <class Json, class Visit>
void for_each_part(Json& schema, const Visit& visit) {
  if (!schema.is_object()) return;
  for (auto&& field : schema.items()) {
    const auto* kind = form_of(field.key());
    if (kind == nullptr || *kind > form::named_schemas) continue;
    if (*kind == form::named_schemas || field.value().is_array()) {
      for (auto&& part : field.value().items())
        visit(part.value(), fmt::format("/{}/{}", field.key(), part.key()));
    } else {
      visit(field.value(), '/' + field.key());
    }
  }
}

using finder = std::function<std::optional<std::string>(const std::string&, const json&)>;

/// The first keyword, at any depth, of which `judge` has something to say.
std::optional<std::string> find_keyword(const json& schema, const finder& judge,
                                        const std::string& place = {}) {
  if (!schema.is_object()) return std::nullopt;
  for (const auto& field : schema.items()) {
    if (const auto said = judge(field.key(), field.value()))
      return fmt::format("{} {}", in_quotes(place + '/' + field.key()), *said);
  }
  std::optional<std::string> found;
  for_each_part(schema, [&](const json& part, const std::string& step) {
    if (!found) found = find_keyword(part, judge, place + step);
  });
  return found;
}

struct size {
  std::size_t depth = 0;
  std::size_t nodes = 1;
};

size size_of(const json& value) {
  size whole;
  if (!value.is_structured()) return whole;
  for (const auto& part : value) {
    const auto own = size_of(part);
    whole = {std::max(whole.depth, own.depth), whole.nodes + own.nodes};
  }
  ++whole.depth;
  return whole;
}

bool is_schema(const json& value) {
  return value.is_object() || value.is_boolean();
}

bool are_names(const json& value) {
  return value.is_array() &&
         std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string)) &&
         value.get<std::set<std::string>>().size() == value.size();
}

bool is_type(const json& value) {
  constexpr std::array types{"array", "boolean", "integer", "null", "number", "object", "string"};
  return std::any_of(types.begin(), types.end(), [&](const char* name) { return value == name; });
}

/// Null if it has that form, or else the form in words.
const char* unmet(form wanted, const json& value) {
  const auto all = [&](auto is_fit) { return std::all_of(value.begin(), value.end(), is_fit); };
  const auto unless = [](bool is_met, const char* words) { return is_met ? nullptr : words; };
  switch (wanted) {
    case form::schema:
      return unless(is_schema(value), "a schema");
    case form::schemas:
      return unless(value.is_array() && !value.empty() && all(is_schema), "a list of schemas");
    case form::named_schemas:
      return unless(value.is_object() && all(is_schema), "an object of schemas");
    case form::text:
      return unless(value.is_string(), "a string");
    case form::flag:
      return unless(value.is_boolean(), "true or false");
    case form::number:
      return unless(value.is_number(), "a number");
    case form::count:
      return unless(value.is_number() && value >= 0 && std::fmod(value.get<double>(), 1) == 0,
                    "a whole number, not negative");
    case form::names:
      return unless(are_names(value), "a list of different strings");
    case form::list:
      return unless(value.is_array(), "a list");
    default:
      return unless(is_type(value) || (are_names(value) && !value.empty() && all(is_type)),
                    "the name of a JSON type, or a list of them");
  }
}

/// Its draft's number or year. 0 if it is not known.
int dialect_of(const json& schema) {
  const auto& named = member(schema, "$schema");
  if (!named.is_string()) return 2020;
  for (const auto& [path, dialect] : {std::pair{"draft/2020-12", 2020},
                                      {"draft/2019-09", 2019},
                                      {"draft-07", 7},
                                      {"draft-06", 6},
                                      {"draft-04", 4}}) {
    if (boost::contains(named.get<std::string>(),
                        fmt::format("://json-schema.org/{}/schema", path)))
      return dialect;
  }
  return 0;
}

struct allowance {
  std::size_t& bytes_left;
  std::size_t nodes = 0;
};

/// False once it is clear that there is no end to it.
bool expand(json& schema, const json& root, std::size_t depth, allowance& spent) {
  if (!schema.is_object()) return true;
  if (depth > 2 * max_depth || spent.nodes > max_nodes) return false;
  for (const char* store : {"$defs", "definitions"}) schema.erase(store);
  if (const auto ref = member(schema, "$ref"); !ref.is_null()) {
    if (!ref.get<std::string>().starts_with("#/")) return false;
    auto target = root.at(json::json_pointer{ref.get<std::string>().substr(1)});
    spent.nodes += size_of(target).nodes;
    spent.bytes_left -= std::min(spent.bytes_left, to_line(target).size());
    if (spent.bytes_left == 0) return false;
    schema.erase("$ref");
    if (!schema.empty()) target.update(schema);
    schema = std::move(target);
    return expand(schema, root, depth + 1, spent);
  }
  bool is_finite = true;
  for_each_part(schema, [&](json& part, const std::string&) {
    is_finite = is_finite && expand(part, root, depth + 1, spent);
  });
  return is_finite;
}

constexpr const char* header_mark = "x-mcp-header";

bool take_marks(json& schema, const json::json_pointer& place, mirrored_arguments& taken) {
  if (const auto mark = member(schema, header_mark); !mark.is_null()) {
    const auto& type = member(schema, "type");
    const auto name = mark.is_string() ? mark.get<std::string>() : "";
    const auto is_unfit = [](unsigned char byte) {
      return byte <= ' ' || byte >= 127 || byte == ':';
    };
    const auto is_same = [&](const auto& other) { return boost::iequals(other.first, name); };
    if (name.empty() || std::any_of(name.begin(), name.end(), is_unfit) ||
        std::any_of(taken.begin(), taken.end(), is_same) ||
        (type != "string" && type != "integer" && type != "boolean"))
      return false;
    taken.emplace(name, place);
    schema.erase(header_mark);
  }
  if (!member(schema, "properties").is_object()) return true;
  for (auto&& property : schema["properties"].items()) {
    if (!take_marks(property.value(), place / property.key(), taken)) return false;
  }
  return true;
}

bool has_keyword(const json& schema, std::string_view wanted) {
  return find_keyword(schema,
                      [&](const std::string& keyword, const json&) {
                        return keyword == wanted ? std::optional<std::string>{""} : std::nullopt;
                      })
      .has_value();
}

}  // namespace

std::optional<std::string> danger_in(const json& schema) {
  const auto [depth, nodes] = size_of(schema);
  if (depth > max_depth)
    return fmt::format("it nests {} deep, over the limit of {}", depth, max_depth);
  if (nodes > max_nodes)
    return fmt::format("it has {} nodes, over the limit of {}", nodes, max_nodes);
  return find_keyword(
      schema, [](const std::string& keyword, const json&) -> std::optional<std::string> {
        if (keyword == "$ref")
          return "is not allowed; `mcp manifest --inline-refs` expands those that do not recurse";
        if (keyword == "$dynamicRef" || keyword == "$recursiveRef" ||
            keyword == "contentEncoding" || keyword == "contentMediaType")
          return "is not allowed";
        return std::nullopt;
      });
}

std::optional<std::string> dialect_fault_in(const json& schema) {
  if (!schema.is_object()) return "it is not an object";
  const int dialect = dialect_of(schema);
  if (dialect == 0) return "its $schema is none of 2020-12, 2019-09 and drafts 4, 6 and 7";
  return find_keyword(
      schema, [&](const std::string& keyword, const json& value) -> std::optional<std::string> {
        const auto* usual = form_of(keyword);
        if (usual == nullptr || keyword == "dependencies") return std::nullopt;
        auto wanted = *usual;
        if (keyword == "items" && dialect < 2020 && value.is_array()) wanted = form::schemas;
        if (keyword.starts_with("exclusive") && dialect == 4) wanted = form::flag;
        if (const char* words = unmet(wanted, value)) return fmt::format("must be {}", words);
        if (keyword == "multipleOf" && value <= 0) return "must be above 0";
        return std::nullopt;
      });
}

void inline_refs(json& schema, std::size_t& bytes_left) try {
  if (!has_keyword(schema, "$ref")) return;
  auto expanded = schema;
  if (allowance spent{bytes_left}; expand(expanded, schema, 0, spent)) schema = std::move(expanded);
} catch (const json::exception&) {
  // It points at nothing, so it stays, to be found.
}

std::optional<mirrored_arguments> take_header_marks(json& schema) {
  mirrored_arguments taken;
  const bool is_valid =
      take_marks(schema, json::json_pointer{}, taken) && !has_keyword(schema, header_mark);
  return is_valid ? std::optional{std::move(taken)} : std::nullopt;
}

}  // namespace bulkhead
