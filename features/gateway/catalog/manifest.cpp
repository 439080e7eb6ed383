#include "features/gateway/catalog/manifest.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <set>

#include "base/digest.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/package.hpp"
#include "features/gateway/catalog/schemas.hpp"
#include "messages/mcp.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_findings = 100;

[[noreturn]] void refuse(std::string_view problem) {
  throw failure{error_class::invalid_argument, fmt::format("The manifest {}.", problem)};
}

std::string required_text(const json& fields, const char* key) {
  const auto& value = member(fields, key);
  if (!value.is_string() || value == "" ||
      value.get_ref<const std::string&>().find('\0') != std::string::npos)
    refuse(fmt::format(R"(needs "{}", a string)", key));
  return value;
}

void refuse_unknown_keys(const json& fields) {
  std::vector<std::string_view> known{"name", "version", "elicitation"};
  if (fields.contains("url")) {
    known.emplace_back("url");
  } else {
    known.insert(known.end(), {"package", "package_sha256", "executable", "args"});
  }
  for (const auto& kind : mcp::item_kinds) known.emplace_back(kind.field);
  for (const auto& field : fields.items()) {
    if (std::count(known.begin(), known.end(), field.key()) > 0) continue;
    refuse(fmt::format("cannot have {}. The keys of one {} a url are: {}", in_quotes(field.key()),
                       fields.contains("url") ? "with" : "without", fmt::join(known, ", ")));
  }
}

package_launch decode_package(const json& fields) {
  package_launch package{required_text(fields, "package"),
                         boost::to_lower_copy(required_text(fields, "package_sha256")),
                         required_text(fields, "executable")};
  if (!is_sha256(package.sha256)) refuse(R"(needs 64 hex digits as "package_sha256")");
  const auto& args = member(fields, "args");
  for (const auto& each : args) {
    if (!args.is_array() || !each.is_string() ||
        each.get<std::string>().find('\0') != std::string::npos)
      refuse(R"(needs a list of strings as "args")");
    package.args.push_back(each);
  }
  return package;
}

json decode_list(const json& fields, const mcp::item_kind& kind) {
  const auto& items = member(fields, kind.field);
  if (items.is_null()) return json::array();
  const auto is_named = [&](const json& item) { return member(item, kind.name_key).is_string(); };
  if (!items.is_array() || items.size() > max_items ||
      !std::all_of(items.begin(), items.end(), is_named)) {
    refuse(fmt::format(R"(needs as "{}" a list of at most {} objects, each with a "{}")",
                       kind.field, max_items, kind.name_key));
  }
  return items;
}

}  // namespace

bool is_server_name(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return byte < 128 && (std::isalnum(byte) != 0 || byte == '-' || byte == '_');
  };
  return !text.empty() && text.size() <= 32 && std::all_of(text.begin(), text.end(), is_plain) &&
         !text.starts_with('_') && !text.ends_with('_') &&
         text.find("__") == std::string_view::npos;
}

manifest parse_manifest(std::string text, const std::filesystem::path& folder) {
  if (text.size() > max_manifest_bytes)
    refuse(fmt::format("is over the limit of {} bytes", max_manifest_bytes));
  const auto input = mcp::frame_of(std::move(text));
  if (input.outline.max_depth() > mcp::max_json_depth)
    refuse(fmt::format("nests deeper than the limit of {}", mcp::max_json_depth));
  json fields;
  try {
    fields = json::parse(input.text);
  } catch (const json::exception& error) {
    refuse("is not JSON in UTF-8: " + printable(abbreviated(error.what(), 300)));
  }
  auto described = decode_manifest(fields);
  if (auto& package = described.package) {
    std::error_code missing;
    package->folder = (folder / package->folder).lexically_normal();
    if (auto real = std::filesystem::canonical(package->folder, missing); !missing)
      package->folder = std::move(real);
  }
  return described;
}

manifest decode_manifest(const json& fields) {
  if (!fields.is_object()) refuse("must be a JSON object");
  refuse_unknown_keys(fields);
  manifest described{required_text(fields, "name"), required_text(fields, "version")};
  if (!is_server_name(described.name))
    refuse(fmt::format(R"(needs a "name" of {})", server_name_rule));
  if (described.version.size() > 100) refuse(R"(needs a "version" of at most 100 bytes)");
  if (fields.contains("url")) {
    described.url = http::url::parse(required_text(fields, "url"));
    if (!described.url || !described.url->is_private())
      refuse(R"(needs a "url" that is https, or http on loopback, with no user name)");
  } else {
    described.package = decode_package(fields);
  }
  for (const auto& kind : mcp::item_kinds) described.lists[kind.field] = decode_list(fields, kind);
  const auto& elicitation = member(fields, "elicitation");
  if (!elicitation.is_null() && !elicitation.is_boolean())
    refuse(R"(needs true or false as "elicitation")");
  described.may_ask_user = elicitation == true;
  return described;
}

json encode(const manifest& described) {
  auto fields = described.lists;
  fields.update({{"name", described.name}, {"version", described.version}});
  if (described.may_ask_user) fields["elicitation"] = true;
  if (described.url) fields["url"] = described.url->text();
  if (const auto& package = described.package) {
    fields.update({{"package", package->folder},
                   {"package_sha256", package->sha256},
                   {"executable", package->executable},
                   {"args", package->args}});
  }
  return fields;
}

void inline_refs_of_tools(json& lists) {
  auto bytes_left = max_manifest_bytes;
  for (auto& tool : lists.at("tools")) {
    for (const char* field : schema_fields) {
      if (tool.contains(field)) inline_refs(tool[field], bytes_left);
    }
  }
}

std::vector<finding> findings_in_lists(const json& lists) {
  std::vector<finding> found;
  for (const auto& kind : mcp::item_kinds) {
    std::set<std::string> names;
    for (const auto& item : lists.at(kind.field)) {
      const std::string name = item.at(kind.name_key);
      const auto note = [&](const char* code, std::string_view problem) {
        if (found.size() < max_findings)
          found.push_back({code, fmt::format("{} {}: {}", kind.noun, in_quotes(name), problem)});
      };
      if (!names.insert(name).second) note("manifest_mismatch", "it is listed twice");
      if (item.contains("policy") && item["policy"] != "catalog_only")
        note("unsafe_initial_policy", "a manifest can give no policy but catalog_only");
      for (const char* field : schema_fields) {
        if (const auto danger = danger_in(member(item, field)))
          note("malicious_schema", fmt::format("in {}, {}", field, *danger));
      }
    }
  }
  return found;
}

std::vector<finding> findings_in_package(const package_launch& package) {
  std::vector<finding> found;
  try {
    if (const auto actual = hash_package(package.folder); actual != package.sha256)
      found.push_back({"package_hash_mismatch",
                       fmt::format("{} hashes to {}", package.folder.string(), actual)});
  } catch (const std::runtime_error& error) {
    found.push_back(
        {"package_hash_mismatch", fmt::format("it cannot be hashed: {}", error.what())});
  }
  if (const auto fault = fault_of_executable(package.folder, package.executable))
    found.push_back(
        {"unsafe_executable", fmt::format("{} {}", in_quotes(package.executable), *fault)});
  return found;
}

}  // namespace bulkhead
