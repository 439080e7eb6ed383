#include "features/gateway/catalog/policy.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "config/folders.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

bool is_word(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char byte) {
    return byte < 128 && (std::isalnum(byte) != 0 || byte == '_' || byte == '-');
  });
}

void read_permissions(settings_table table, std::map<std::string, std::string>& permissions) {
  for (const auto& name : table.keys()) {
    auto& value = permissions[name];
    table.read(name, value);
    boost::to_lower(value);
    if (value != "blocked" && value != "catalog_only" && value != "enabled")
      table.refuse(name, R"(must be "blocked", "catalog_only" or "enabled")");
  }
}

void read_secrets(settings_table table, upstream_policy& policy) {
  for (const auto& name : table.keys()) {
    if (name.empty() || !is_word(name)) table.refuse(name, "cannot name a variable or a header");
    std::optional<secret_reference> reference;
    table.read(name, reference);
    policy.secrets.emplace(name, reference.value());
  }
}

void read_limits(settings_table table, upstream_policy& policy, milliseconds ceiling) {
  policy.timeout = std::min(policy.timeout, ceiling);
  if (std::size_t time = 0;
      table.read("timeout_ms", time, 1, static_cast<std::size_t>(ceiling.count())))
    policy.timeout = milliseconds{time};
  table.read("max_input_bytes", policy.max_input_bytes, 1, upstream_policy::input_ceiling);
  table.read("max_output_bytes", policy.max_output_bytes, kib, upstream_policy::output_ceiling);
  table.refuse_unknown_keys();
}

}  // namespace

bool upstream_policy::covers(const std::string& tenant) const {
  return std::any_of(tenants.begin(), tenants.end(), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), tenant.c_str(), 0) == 0;
  });
}

std::string upstream_policy::permission_of(const std::string& table,
                                           const std::string& name) const {
  const auto values = permissions.find(table);
  if (values == permissions.end())
    return table != "tools" && enables_something() ? "enabled" : "catalog_only";
  for (const auto& key : {name, std::string{"*"}}) {
    if (values->second.contains(key)) return values->second.at(key);
  }
  return "catalog_only";
}

bool upstream_policy::enables_something() const {
  for (const auto& [table, values] : permissions) {
    for (const auto& [name, value] : values) {
      if (value == "enabled") return true;
    }
  }
  return false;
}

bool upstream_policy::opens_something() const {
  return enables_something() || network != network_settings{} || !read_roots.empty() ||
         !write_roots.empty() || !secrets.empty();
}

upstream_policy read_policy(const std::filesystem::path& file, const settings& resolved) {
  const auto document = parse_toml_file(file, true);
  settings_table top{&document, std::filesystem::absolute(file)};
  upstream_policy policy;
  top.read("tenants", policy.tenants);
  if (top.read_maybe_empty("prefix", policy.prefix) && !is_word(*policy.prefix))
    top.refuse("prefix", "may have only letters, digits, _ and -");
  top.read("read_roots", policy.read_roots);
  top.read("write_roots", policy.write_roots);
  read_hosts(top, policy.network);
  for (const char* name : {"tools", "prompts", "resources"}) {
    if (const auto table = top.table(name); table.exists())
      read_permissions(table, policy.permissions[name]);
  }
  read_secrets(top.table("secrets"), policy);
  read_limits(top.table("limits"), policy, resolved.shell.max_timeout);
  top.refuse_unknown_keys();

  const auto confined = sandbox_settings_for(policy, resolved);
  policy.write_roots = confined.roots;
  policy.read_roots = confined.sandbox.read_roots;
  return policy;
}

json encode(const upstream_policy& policy) {
  json fields{{"tenants", policy.tenants},
              {"permissions", policy.permissions},
              {"read_roots", policy.read_roots},
              {"write_roots", policy.write_roots},
              {"network", policy.network.reaches_all_public},
              {"secrets", json::object()},
              {"timeout_ms", policy.timeout.count()},
              {"max_input_bytes", policy.max_input_bytes},
              {"max_output_bytes", policy.max_output_bytes}};
  set_if_present(fields, "prefix", policy.prefix);
  if (!policy.network.hosts.empty()) fields["hosts"] = policy.network.hosts;
  for (const auto& [name, reference] : policy.secrets) fields["secrets"][name] = reference.text();
  return fields;
}

upstream_policy decode_policy(const json& fields) {
  upstream_policy policy{
      .tenants = fields.at("tenants"),
      .prefix = get_if_present<std::string>(fields, "prefix"),
      .permissions = fields.at("permissions"),
      .read_roots = fields.at("read_roots"),
      .write_roots = fields.at("write_roots"),
      .network = {fields.at("network"), fields.value("hosts", std::vector<std::string>{})},
      .timeout = milliseconds{fields.at("timeout_ms").get<std::int64_t>()},
      .max_input_bytes = fields.at("max_input_bytes"),
      .max_output_bytes = fields.at("max_output_bytes")};
  for (const auto& each : fields.at("secrets").items()) {
    policy.secrets.emplace(each.key(),
                           secret_reference::parse(each.value(), [](auto& path) { return path; }));
  }
  return policy;
}

settings sandbox_settings_for(const upstream_policy& policy, settings resolved) {
  resolved.roots = policy.write_roots;
  resolved.shell.pass_env.clear();
  // The tenant's secrets go from its environment, and stay among what no root may show.
  auto kept = resolved.secret_references();
  resolved.sandbox = {.enabled = true, .read_roots = policy.read_roots, .network = policy.network};
  resolved.shell.secret_env.clear();
  kept.insert(policy.secrets.begin(), policy.secrets.end());
  for (const auto& [name, reference] : kept) resolved.shell.secret_env[name] = {reference};
  resolve_named_folders(resolved);
  resolved.shell.secret_env.clear();
  return resolved;
}

}  // namespace bulkhead
