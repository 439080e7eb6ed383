#include "features/gateway/catalog/policy.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "config/folders.hpp"
#include "config/settings_table.hpp"
#include "features/gateway/catalog/secret_signs.hpp"

namespace bulkhead {
namespace {

constexpr std::array tables{"tools", "prompts", "resources"};

secret_reference stored_reference(const json& text) {
  return secret_reference::parse(text, [](auto& path) { return path; });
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

void read_variables(settings_table table, variable_map& variables) {
  for (const auto& name : table.keys()) {
    if (name.empty() || !is_word(name)) table.refuse(name, "cannot name a variable");
    std::optional<std::string> value;
    table.read_maybe_empty(name, value);
    if (seems_secret(name, *value))
      table.refuse(name, "looks like a secret, so it belongs in `credentials` or `secrets`");
    variables[name] = *value;
  }
}

void read_limits(settings_table table, upstream_policy& policy, milliseconds ceiling) {
  policy.timeout = std::min(policy.timeout, ceiling);
  if (std::size_t time = 0;
      table.read("timeout_ms", time, 1, static_cast<std::size_t>(ceiling.count())))
    policy.timeout = milliseconds{time};
  if (milliseconds time{};
      table.read("job_timeout_ms", time, 1,
                 static_cast<std::size_t>(upstream_policy::job_ceiling.count())))
    policy.job_timeout = time;
  table.read("max_input_bytes", policy.max_input_bytes, 1, upstream_policy::input_ceiling);
  table.read("max_output_bytes", policy.max_output_bytes, kib, upstream_policy::output_ceiling);
  table.refuse_unknown_keys();
}

}  // namespace

bool is_word(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char byte) {
    return byte < 128 && (std::isalnum(byte) != 0 || byte == '_' || byte == '-');
  });
}

bool upstream_policy::covers(const std::string& tenant) const {
  return std::any_of(tenants.begin(), tenants.end(), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), tenant.c_str(), 0) == 0;
  });
}

std::string upstream_policy::permission_of(const std::string& table,
                                           const std::string& name) const {
  const auto values = permissions.find(table);
  if (values == permissions.end()) return "catalog_only";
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
         !write_roots.empty() || !secrets.empty() || !variables.empty() || keeps_data;
}

void resolve_roots(upstream_policy& policy, const settings& resolved) {
  const auto confined = sandbox_settings_for(policy, resolved);
  policy.write_roots = confined.roots;
  policy.read_roots = confined.sandbox.read_roots;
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
  top.read("keeps_data", policy.keeps_data);
  read_variables(top.table("env"), policy.variables);
  read_network(top, policy.network, false);
  for (const char* name : tables) read_permissions(top.table(name), policy.permissions[name]);
  read_secrets(top.table("secrets"), policy);
  read_limits(top.table("limits"), policy, resolved.shell.max_timeout);
  top.refuse_unknown_keys();
  resolve_roots(policy, resolved);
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
  for (const auto& [name, each] : policy.network.credentials)
    fields["credentials"][name] = {{"secret", each.secret.reference.text()}, {"hosts", each.hosts}};
  if (!policy.variables.empty()) fields["env"] = policy.variables;
  if (policy.keeps_data) fields["keeps_data"] = true;
  if (policy.job_timeout) fields["job_timeout_ms"] = policy.job_timeout->count();
  for (const char* name : tables) fields["permissions"].emplace(name, json::object());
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
      .variables = fields.value("env", variable_map{}),
      .keeps_data = fields.value("keeps_data", false),
      .timeout = milliseconds{fields.at("timeout_ms").get<std::int64_t>()},
      .job_timeout = get_time<milliseconds>(fields, "job_timeout_ms"),
      .max_input_bytes = fields.at("max_input_bytes"),
      .max_output_bytes = fields.at("max_output_bytes")};
  for (const auto& each : fields.at("secrets").items())
    policy.secrets.emplace(each.key(), stored_reference(each.value()));
  for (const auto& each : member(fields, "credentials").items())
    policy.network.credentials[each.key()] = {{stored_reference(each.value().at("secret"))},
                                              each.value().at("hosts")};
  // Only 0.2.0 stored a policy without these tables, and there that enabled all of the kind.
  for (const char* name : {"prompts", "resources"}) {
    if (!policy.permissions.contains(name) && policy.enables_something())
      policy.permissions[name]["*"] = "enabled";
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
