#include "config/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/user.hpp"
#include "config/disk_guard.hpp"
#include "config/environment.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t many = 100'000;
constexpr std::size_t huge_bytes = std::size_t{1} << 50;
constexpr std::size_t longest_cpu_ms = 1'000'000'000'000;

void read_limits(settings_table table, limit_settings& limits) {
  table.read("max_concurrent", limits.max_concurrent, 1, 1024);
  table.read("mailbox", limits.mailbox, 0, many);
  table.read("max_waiters", limits.max_waiters, 1, many);
  table.read("max_queue_ms", limits.max_queue, 1);
  table.read("client_deadline_ms", limits.client_deadline, 1);
  table.read("shutdown_grace_ms", limits.shutdown_grace, 0);
  table.read("max_request_bytes", limits.max_request_bytes, kib, 1024 * mib);
  table.read("max_calls_per_second", limits.max_calls_per_second, 0, 1'000'000);
  table.read("max_sessions", limits.max_sessions, 0, 4096);
  auto& each = limits.each_command;
  if (std::size_t bytes = 0; table.read("max_memory_bytes", bytes, mib, huge_bytes))
    each.memory_bytes = bytes;
  if (std::size_t count = 0; table.read("max_processes", count, 1, many)) each.processes = count;
  if (std::size_t time = 0; table.read("max_cpu_ms", time, 1, longest_cpu_ms))
    each.cpu_time = milliseconds{time};
  table.refuse_unknown_keys();
}

void read_sandbox(settings_table table, sandbox_settings& sandbox) {
  sandbox.is_described = !table.read("enabled", sandbox.enabled) && table.exists();
  table.read("read_roots", sandbox.read_roots);
  table.read("network", sandbox.network);
  table.refuse_unknown_keys();
}

void read_secret_env(settings_table table, std::map<std::string, secret>& variables,
                     bool reads_values) {
  for (const auto& name : table.keys()) {
    if (!is_variable_name(name)) table.refuse(name, "is not a valid name for a variable");
    std::optional<secret_reference> reference;
    table.read(name, reference);
    try {
      variables.insert_or_assign(
          name, secret{*reference, reads_values ? read_secret(*reference, own_variables()) : ""});
    } catch (const std::runtime_error& error) {
      table.refuse(name, error.what());
    }
  }
}

void read_default_timeout(settings_table& table, milliseconds& timeout, milliseconds ceiling) {
  timeout = std::min(timeout, ceiling);
  table.read("default_timeout_ms", timeout, 1);
  if (timeout > ceiling) {
    table.refuse("default_timeout_ms",
                 fmt::format("is above shell.max_timeout_ms ({})", ceiling.count()));
  }
}

void read_shell(settings_table table, shell_settings& shell, bool reads_secrets) {
  table.read("max_timeout_ms", shell.max_timeout, 1);
  read_default_timeout(table, shell.default_timeout, shell.max_timeout);
  table.read("max_output_bytes", shell.max_output_bytes, 1, 16 * mib);
  table.read("pass_env", shell.pass_env);
  read_secret_env(table.table("secret_env"), shell.secret_env, reads_secrets);
  table.refuse_unknown_keys();
}

void read_jobs(settings_table table, job_settings& jobs) {
  table.read("max_running", jobs.max_running, 1, many);
  table.read("max_queued", jobs.max_queued, 0, many);
  table.read("max_log_bytes", jobs.max_log_bytes, kib, huge_bytes);
  jobs.max_total_log_bytes = std::max(jobs.max_total_log_bytes, jobs.max_log_bytes);
  table.read("max_total_log_bytes", jobs.max_total_log_bytes, kib, huge_bytes);
  jobs.max_log_bytes = std::min(jobs.max_log_bytes, jobs.max_total_log_bytes);
  table.read("min_free_bytes", jobs.min_free_bytes, 0, huge_bytes);
  table.read_days("retention_days", jobs.retention);
  table.refuse_unknown_keys();
}

void read_budget(settings_table& table, const std::string& name, default_and_ceiling& budget,
                 std::size_t highest) {
  table.read("max_" + name, budget.ceiling, 1, highest);
  budget.fallback = std::min(budget.fallback, budget.ceiling);
  table.read("default_" + name, budget.fallback, 1, budget.ceiling);
}

void read_files(settings_table table, file_settings& files, milliseconds max_timeout) {
  read_default_timeout(table, files.default_timeout, max_timeout);
  read_budget(table, "results", files.results, many);
  read_budget(table, "scanned", files.scanned, 1'000'000'000);
  read_budget(table, "bytes", files.bytes, 16 * mib);
  table.read("max_image_bytes", files.max_image_bytes, 0, 64 * mib);
  table.read("max_edit_bytes", files.max_edit_bytes, kib, 1024 * mib);
  table.read("heavy_folders", files.heavy_folders);
  for (auto& name : files.heavy_folders) {
    if (name.ends_with('/')) name.pop_back();
    if (name.find_first_of("/*") != std::string::npos)
      table.refuse("heavy_folders", "takes names of folders, not paths or patterns");
  }
  table.refuse_unknown_keys();
}

void read_log(settings_table table, log_settings& log) {
  table.read("max_file_bytes", log.max_file_bytes, 4 * kib, huge_bytes);
  table.refuse_unknown_keys();
}

void read_governance(settings_table table, governance_settings& governance) {
  table.read("mcp_governance_enabled", governance.mcp_governance_enabled);
  table.read("external_mcp_execution_enabled", governance.external_mcp_execution_enabled);
  table.read("acp_adapter_enabled", governance.acp_adapter_enabled);
  table.read("a2a_gateway_enabled", governance.a2a_gateway_enabled);
  table.read("hub_download_enabled", governance.hub_download_enabled);
  table.read("a2a_network_exposure_enabled", governance.a2a_network_exposure_enabled);
  table.refuse_unknown_keys();
}

void read_a2a(settings_table table, a2a_settings& a2a) {
  table.read("max_tasks", a2a.max_tasks, 1, 10'000);
  table.read("max_waiting_per_caller", a2a.max_waiting_per_caller, 1, 10'000);
  table.refuse_unknown_keys();
}

void read_hub(settings_table table, hub_settings& hub) {
  table.read("max_input_bytes", hub.max_input_bytes, 1, huge_bytes);
  if (std::size_t time = 0; table.read("max_duration_ms", time, 1, longest_cpu_ms))
    hub.max_duration = milliseconds{time};
  table.refuse_unknown_keys();
}

void read_workspace_tables(settings_table& table, settings& chosen, bool reads_secrets) {
  read_limits(table.table("limits"), chosen.limits);
  read_shell(table.table("shell"), chosen.shell, reads_secrets);
  read_jobs(table.table("jobs"), chosen.jobs);
  read_files(table.table("files"), chosen.files, chosen.shell.max_timeout);
}

/// `tenant` comes with the file's top-level values, which are the defaults.
settings read_tenant(settings_table table, settings tenant, const host_settings& host,
                     bool reads_secrets) {
  tenant.roots.clear();
  tenant.sandbox = {.enabled = true};
  table.read("roots", tenant.roots);
  table.read("read_roots", tenant.sandbox.read_roots);
  table.read("network", tenant.sandbox.network);
  table.read("anonymous", tenant.tenant.is_anonymous);
  table.read("oauth_subjects", tenant.tenant.oauth_subjects);
  if (std::string name; table.read("profile", name)) tenant.profile = profile_named(name);
  read_workspace_tables(table, tenant, reads_secrets);
  read_tenant_runners(table, tenant.runners);
  table.refuse_unknown_keys();
  if (tenant.roots.empty()) table.refuse("roots", "must name a folder");
  if (tenant.tenant.is_anonymous && (host.behind_proxy || !host.listen.is_loopback())) {
    table.refuse("anonymous", "is only for a loopback listener without host.behind_proxy");
  }
  return tenant;
}

void read_host_and_tenants(settings_table& top, settings& chosen, const settings_flags& flags) {
  const auto host_table = top.table("host");
  auto tables = top.table("tenants");
  if (!host_table.exists() && !tables.exists()) return;
  const auto host = read_host(host_table, flags.listen);
  std::vector<settings> tenants;
  for (const auto& name : tables.keys()) {
    if (!is_tenant_name(name))
      tables.refuse(name, fmt::format("cannot be a tenant: a name is {}", tenant_name_rule));
    chosen.tenant = {.name = name, .oauth_subjects = {name}};
    tenants.push_back(read_tenant(tables.table(name), chosen, host, flags.reads_tenant_secrets));
  }
  chosen.tenant = {};
  chosen.host = host;
  chosen.tenants = std::move(tenants);
}

/// To `sudo bulkhead` it would be root's home, and to the service its user's.
void refuse_home_paths(const toml::node& node, const fs::path& file) {
  if (const auto* table = node.as_table()) {
    for (const auto& [key, value] : *table) refuse_home_paths(value, file);
  } else if (const auto* list = node.as_array()) {
    for (const auto& item : *list) refuse_home_paths(item, file);
  } else if (const auto text = node.value_or(std::string{});
             text.starts_with('~') || boost::istarts_with(text, "file:~")) {
    throw settings_error{fmt::format(
        "{}:{}: for a system service, ~ could be root's home or the user's. Write the path in full",
        file.string(), node.source().begin.line)};
  }
}

}  // namespace

fs::path default_settings_file() {
  return os::config_home() / "bulkhead/config.toml";
}

fs::path default_state_dir() {
  return os::state_home() / "bulkhead";
}

std::map<std::string, secret_reference> settings::secret_references() const {
  std::map<std::string, secret_reference> named;
  for (const auto& [name, each] : shell.secret_env)
    named.emplace("shell.secret_env." + name, each.reference);
  if (tunnel) named.emplace("tunnel.api_key", tunnel->api_key);
  for (const auto& each : tenants) {
    for (const auto& [name, own] : each.shell.secret_env) {
      if (const auto common = shell.secret_env.find(name);
          common != shell.secret_env.end() && common->second.reference == own.reference)
        continue;
      named.emplace(fmt::format("tenants.{}.shell.secret_env.{}", each.tenant.name, name),
                    own.reference);
    }
  }
  return named;
}

bool settings::is_same_workspace(const settings& other) const {
  const auto what_tools_use = [](const settings& of) {
    return std::tie(of.profile.name, of.roots, of.private_paths, of.limits, of.sandbox, of.shell,
                    of.jobs, of.runners, of.files, of.governance);
  };
  return what_tools_use(*this) == what_tools_use(other);
}

settings read_settings(const settings_flags& flags) {
  const auto file =
      flags.config ? fs::absolute(os::expand_home(*flags.config)) : default_settings_file();
  std::error_code unreachable;
  const auto document = parse_toml_file(file, flags.config || fs::is_symlink(file, unreachable));
  settings_table top{&document, file};
  settings chosen{.file = file};

  if (std::optional<std::string> name; top.read("profile", name)) {
    chosen.profile = profile_named(*name);
  }
  if (flags.profile) chosen.profile = profile_named(*flags.profile);
  chosen.limits.max_concurrent = chosen.profile.max_concurrent;

  if (std::optional<std::string> path; top.read("state_dir", path)) {
    chosen.state_dir = top.path_from(*path);
  }
  if (flags.state_dir) chosen.state_dir = os::expand_home(*flags.state_dir);

  top.read("roots", chosen.roots);
  if (!flags.roots.empty()) chosen.roots.clear();
  for (const auto& root : flags.roots) chosen.roots.emplace_back(os::expand_home(root));

  top.read("user", chosen.user);
  chosen.jobs.min_free_bytes = default_min_free_bytes(chosen);
  read_workspace_tables(top, chosen, flags.reads_secrets);
  read_sandbox(top.table("sandbox"), chosen.sandbox);
  chosen.sandbox.enabled = flags.sandbox.value_or(chosen.sandbox.enabled);
  chosen.runners = read_runners(top.table("runners"));
  read_log(top.table("log"), chosen.log);
  read_governance(top.table("governance"), chosen.governance);
  read_a2a(top.table("a2a"), chosen.a2a);
  read_hub(top.table("hub"), chosen.hub);
  chosen.tunnel = read_tunnel(top.table("tunnel"), chosen.profile);
  chosen.front = read_front(top.table("front"));
  // nginx's file alone runs nobody's commands, so it needs no `user` to be the system's.
  const bool is_only_front =
      chosen.front && !chosen.tunnel && !document.contains("host") && !document.contains("tenants");
  chosen.service = read_service(top.table("service"), chosen.user || is_only_front);
  read_host_and_tenants(top, chosen, flags);
  if (chosen.front && chosen.host && chosen.host->nginx)
    top.refuse("front", "takes the place of host.nginx: keep one of the two");
  top.refuse_unknown_keys();
  if (chosen.has_system_service()) refuse_home_paths(document, file);
  return chosen;
}

settings read_without_secrets(settings_flags flags) {
  flags.reads_secrets = false;
  return read_settings(flags);
}

}  // namespace bulkhead
