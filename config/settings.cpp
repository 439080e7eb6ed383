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

void read_devices_and_scratch(settings_table& table, sandbox_settings& sandbox) {
  table.read(
      {"devices", "Device nodes that commands may use, such as `/dev/nvidia*` or `/dev/dri`."},
      sandbox.devices);
  for (const auto& pattern : sandbox.devices) {
    if (!pattern.starts_with("/dev/")) table.refuse("devices", "must name paths in /dev");
  }
  table.read({"max_scratch_bytes", "What a workspace's `/tmp` and private home may hold together."},
             sandbox.max_scratch_bytes, mib, huge_bytes);
}

void read_sandbox(settings_table table, sandbox_settings& sandbox, const settings_flags& flags) {
  sandbox = {.enabled = true, .is_personal = true};
  sandbox.is_stated =
      table.read({"enabled",
                  "With `false`, commands can do whatever their user can, as with `--no-sandbox`."},
                 sandbox.enabled) ||
      flags.sandbox;
  sandbox.enabled = flags.sandbox.value_or(sandbox.enabled);
  table.read({"read_roots", "More folders and files that commands and file tools may read."},
             sandbox.read_roots);
  read_network(table, sandbox.network, flags.reads_secrets && sandbox.enabled);
  read_devices_and_scratch(table, sandbox);
  table.refuse_unknown_keys();
}

void read_secret_env(settings_table table, std::map<std::string, secret>& variables,
                     bool reads_values) {
  for (const auto& name : table.keys()) {
    if (!is_variable_name(name)) table.refuse(name, "is not a valid name for a variable");
    std::optional<secret_reference> reference;
    table.read({name, "`file:PATH`, `env:NAME` or `credential:NAME`."}, reference);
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
  table.read(
      {"default_timeout_ms",
       "The time limit of a call that names none. It cannot be above `shell.max_timeout_ms`."},
      timeout, 1);
  if (timeout > ceiling) {
    table.refuse("default_timeout_ms",
                 fmt::format("is above shell.max_timeout_ms ({})", ceiling.count()));
  }
}

void read_shell(settings_table table, shell_settings& shell, bool reads_secrets) {
  table.read({"max_timeout_ms", "The ceiling of a call's `timeout_ms` and `wait_ms`."},
             shell.max_timeout, 1);
  read_default_timeout(table, shell.default_timeout, shell.max_timeout);
  table.read({"max_output_bytes", "The ceiling for each stream in a `shell_run` reply."},
             shell.max_output_bytes, 1, 16 * mib);
  table.read({"pass_env",
              "Names or globs of variables that commands inherit although they look like secrets."},
             shell.pass_env);
  read_secret_env(table.table("secret_env"), shell.secret_env, reads_secrets);
  table.refuse_unknown_keys();
}

void read_jobs(settings_table table, job_settings& jobs) {
  table.read({"max_running", "How many jobs run at once."}, jobs.max_running, 1, many);
  table.read({"max_queued", "How many jobs may wait for their turn."}, jobs.max_queued, 0, many);
  table.read({"max_log_bytes",
              "One job's log, which keeps the newest output. It is lowered to the next key if it "
              "is above that."},
             jobs.max_log_bytes, kib, huge_bytes);
  jobs.max_total_log_bytes = std::max(jobs.max_total_log_bytes, jobs.max_log_bytes);
  table.read(
      {"max_total_log_bytes", "The logs of all ended jobs. Beyond it the oldest are deleted."},
      jobs.max_total_log_bytes, kib, huge_bytes);
  jobs.max_log_bytes = std::min(jobs.max_log_bytes, jobs.max_total_log_bytes);
  table.read({"min_free_bytes",
              "With less than this free, new jobs are refused. On a small disk the default is a "
              "sixteenth of it."},
             jobs.min_free_bytes, 0, huge_bytes);
  table.read_days({"retention_days",
                   "How long an ended job is kept. It may be a fraction, above 0 and up to 36500."},
                  jobs.retention);
  table.refuse_unknown_keys();
}

void read_budget(settings_table& table, const std::string& name, std::string_view meaning,
                 default_and_ceiling& budget, std::size_t highest) {
  table.read({"max_" + name, "The ceiling of the next key, and of a call's own value."},
             budget.ceiling, 1, highest);
  budget.fallback = std::min(budget.fallback, budget.ceiling);
  table.read({"default_" + name, meaning}, budget.fallback, 1, highest);
  if (budget.fallback > budget.ceiling)
    table.refuse("default_" + name, fmt::format("is above max_{} ({})", name, budget.ceiling));
}

void read_files(settings_table table, file_settings& files, milliseconds max_timeout) {
  read_default_timeout(table, files.default_timeout, max_timeout);
  read_budget(table, "results", "Results in a page.", files.results, many);
  read_budget(table, "scanned", "Entries visited for a page.", files.scanned, 1'000'000'000);
  read_budget(table, "bytes", "Text in a page.", files.bytes, 16 * mib);
  table.read(
      {"max_image_bytes", "A larger image is scaled down. Models' APIs take no more than 3750000."},
      files.max_image_bytes, 0, 64 * mib);
  table.read({"max_edit_bytes", "The largest file that `fs_edit` changes."}, files.max_edit_bytes,
             kib, 1024 * mib);
  table.read({"heavy_folders", "Names of folders that searches and listings skip."},
             files.heavy_folders);
  for (auto& name : files.heavy_folders) {
    if (name.ends_with('/')) name.pop_back();
    if (name.find_first_of("/*") != std::string::npos)
      table.refuse("heavy_folders", "takes names of folders, not paths or patterns");
  }
  table.refuse_unknown_keys();
}

void read_changes(settings_table table, change_settings& changes) {
  table.read({"enabled", "With `false`, no change is reported, and none can be undone."},
             changes.enabled);
  table.read({"max_bytes", "What a workspace's changes may take on the disk together."},
             changes.limits.max_bytes, mib, huge_bytes);
  table.read_days({"retention_days",
                   "How long a change is kept. It may be a fraction, above 0 and up to 36500."},
                  changes.limits.retention);
  table.refuse_unknown_keys();
}

void read_log(settings_table table, log_settings& log) {
  table.read({"max_file_bytes", "The size at which a file of the event log is rotated."},
             log.max_file_bytes, 4 * kib, huge_bytes);
  table.refuse_unknown_keys();
}

void read_profile(settings_table& table, settings& chosen) {
  if (std::string name{chosen.profile.name};
      table.read({"profile",
                  "`broad-agent` has every tool, and `knowledge` only the built-in ones that read. "
                  "Both have the outside tools that you enable."},
                 name))
    chosen.profile = profile_named(name);
}

void read_workspace_tables(settings_table& table, settings& chosen, bool reads_secrets) {
  read_limits(table.table({"limits", "These apply to each server, or to each tenant of a host."}),
              chosen.limits);
  read_shell(table.table({"shell",
                          "`[shell.secret_env]` gives commands "
                          "[secrets](../security.md#give-commands-a-secret)."}),
             chosen.shell, reads_secrets);
  read_jobs(
      table.table({"jobs", "The counts and totals are for a workspace, across all its servers."}),
      chosen.jobs);
  read_files(table.table({"files",
                          "A call gets the `default_` value unless it names its own, and never "
                          "more than the `max_` value."}),
             chosen.files, chosen.shell.max_timeout);
  read_changes(table.table({"changes", "These bound what is kept for [undo](../changes.md)."}),
               chosen.changes);
  chosen.changes.limits.jobs_free_bytes = chosen.jobs.min_free_bytes;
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

void read_limits(settings_table table, limit_settings& limits) {
  table.read({"max_concurrent",
              "How many calls work at once. For the `knowledge` profile the default is 8."},
             limits.max_concurrent, 1, 1024);
  table.read({"mailbox", "How many calls may wait for a slot."}, limits.mailbox, 0, many);
  table.read({"max_waiters", "How many calls may be in a `wait_ms` or an `until` at once."},
             limits.max_waiters, 1, many);
  table.read({"max_queue_ms", "How long a call may wait for a slot."}, limits.max_queue, 1);
  table.read({"client_deadline_ms",
              "When your client gives up. A later reply is still sent, and is logged as "
              "`tunnel_deadline`."},
             limits.client_deadline, 1);
  table.read({"shutdown_grace_ms", "How long calls may go on after the input ends."},
             limits.shutdown_grace, 0);
  table.read({"max_request_bytes",
              "The longest message. While twice this is pending, calls over 64 KiB are refused."},
             limits.max_request_bytes, kib, 1024 * mib);
  table.read({"max_calls_per_second",
              "How many calls may start each second, not counting cancels. 0 means no limit."},
             limits.max_calls_per_second, 0, 1'000'000);
  table.read({"max_sessions", "A tenant's HTTP sessions. 0 turns sessions off."},
             limits.max_sessions, 0, 4096);
  auto& each = limits.each_command;
  if (std::size_t bytes = 0; table.read({"max_memory_bytes",
                                         "The memory of one command, or of all of a tenant's. A "
                                         "tenant has a quarter of the machine's by default."},
                                        bytes, mib, huge_bytes))
    each.memory_bytes = bytes;
  if (std::size_t count = 0; table.read(
          {"max_processes",
           "The processes of one command, or of all of a tenant's. A tenant has 1024 by default."},
          count, 1, many))
    each.processes = count;
  if (std::size_t time = 0;
      table.read({"max_cpu_ms", "The CPU time of one command."}, time, 1, longest_span_ms))
    each.cpu_time = milliseconds{time};
  if (std::size_t bytes = 0; table.read({"max_disk_bytes",
                                         "Only for a tenant: its roots, `/tmp`, home and kept "
                                         "changes. The default is a quarter of the disk."},
                                        bytes, mib, huge_bytes))
    limits.max_disk_bytes = bytes;
  table.refuse_unknown_keys();
}

fs::path default_settings_file() {
  return os::config_home() / "bulkhead/config.toml";
}

fs::path default_state_dir() {
  return os::state_home() / "bulkhead";
}

std::map<std::string, secret_reference> settings::secret_references() const {
  auto named = tenant_secrets;
  for (const auto& [name, each] : shell.secret_env)
    named.emplace("shell.secret_env." + name, each.reference);
  for (const auto& [name, each] : sandbox.network.credentials)
    named.emplace((is_tenant ? "credentials." : "sandbox.credentials.") + name + ".secret",
                  each.secret.reference);
  if (tunnel) named.emplace("tunnel.api_key", tunnel->api_key);
  return named;
}

std::vector<secret_reference> settings::commands_secrets() const {
  std::vector<secret_reference> all;
  for (const auto& [name, each] : shell.secret_env) all.push_back(each.reference);
  for (const auto& [name, each] : sandbox.network.credentials) all.push_back(each.secret.reference);
  return all;
}

bool settings::is_same_workspace(const settings& other) const {
  const auto what_tools_use = [](const settings& of) {
    return std::tie(of.profile.name, of.roots, of.private_paths, of.limits, of.sandbox, of.shell,
                    of.jobs, of.runners, of.files, of.changes, of.parts);
  };
  return what_tools_use(*this) == what_tools_use(other);
}

settings read_settings(const settings_flags& flags) {
  const auto file =
      flags.config ? fs::absolute(os::expand_home(*flags.config)) : default_settings_file();
  std::error_code unreachable;
  const auto document = parse_toml_file(file, flags.config || fs::is_symlink(file, unreachable));
  settings_table top{&document, file, flags.described};
  settings chosen{.file = file};

  read_profile(top, chosen);
  if (flags.profile) chosen.profile = profile_named(*flags.profile);
  chosen.limits.max_concurrent = chosen.profile.max_concurrent;

  if (std::optional<fs::path> path;
      top.read({"state_dir",
                "Where jobs and logs are kept, on a local disk. The default is "
                "`~/.local/state/bulkhead`, or under `$XDG_STATE_HOME`."},
               path))
    chosen.state_dir = *path;
  if (flags.state_dir) chosen.state_dir = os::expand_home(*flags.state_dir);

  top.read({"roots",
            "The folders to work in, by default the current one. Commands start in the first, and "
            "jobs belong to it."},
           chosen.roots);
  if (!flags.roots.empty()) chosen.roots.clear();
  for (const auto& root : flags.roots) chosen.roots.emplace_back(os::expand_home(root));

  top.read(
      {"user", "The account to switch to when started as root, once the secrets have been read."},
      chosen.user);
  chosen.jobs.min_free_bytes = default_min_free_bytes(chosen);
  read_workspace_tables(top, chosen, flags.reads_secrets);
  read_sandbox(top.table({"sandbox", "These confine [commands](../security.md)."}), chosen.sandbox,
               flags);
  chosen.runner_kinds = flags.runner_kinds;
  chosen.runners = read_runners(top.table({"runners",
                                           "Each is a place where [jobs can run](../scaling.md). A "
                                           "job keeps the settings with which it was accepted."}),
                                chosen.runner_kinds);
  read_log(top.table("log"), chosen.log);
  chosen.tunnel = read_tunnel(
      top.table(
          {"tunnel", "This table and `[service]` are for [`bulkhead install`](../operations.md)."}),
      chosen.profile);
  chosen.has_service = chosen.tunnel.has_value();

  auto governance = top.table("governance");
  const settings_source source{top, governance, flags};
  for (const auto* reader : flags.readers) {
    if (reader->read != nullptr) reader->read(source, chosen);
  }
  governance.refuse_unknown_keys();
  // A proxy's file alone runs nobody's commands, so it needs no `user` to be the system's.
  const bool is_only_proxy = chosen.has_service && !chosen.tunnel && !chosen.has_tenants;
  chosen.service = read_service(top.table("service"), chosen.user || is_only_proxy);
  for (const auto* reader : flags.readers) {
    if (reader->finish != nullptr) reader->finish(source, chosen);
  }
  top.refuse_unknown_keys();
  if (chosen.limits.max_disk_bytes && !chosen.has_tenants)
    top.table("limits").refuse("max_disk_bytes", "is only for a host's tenants");
  if (chosen.has_system_service()) refuse_home_paths(document, file);
  return chosen;
}

settings read_without_secrets(settings_flags flags) {
  flags.reads_secrets = false;
  return read_settings(flags);
}

settings read_tenant(settings_table& table, settings top_level, const settings_flags& flags) {
  auto tenant = std::move(top_level);
  tenant.is_tenant = true;
  tenant.roots.clear();
  for (const auto& reference : tenant.commands_secrets()) {  // It inherits no credential.
    if (reference.from == secret_reference::source::file)
      tenant.private_files.emplace_back(reference.name);
  }
  tenant.sandbox = {.enabled = true, .max_scratch_bytes = tenant.sandbox.max_scratch_bytes};
  table.read({"read_roots", "As in `[sandbox]`, which tenants do not inherit."},
             tenant.sandbox.read_roots);
  read_network(table, tenant.sandbox.network, flags.reads_tenant_secrets);
  read_devices_and_scratch(table, tenant.sandbox);
  read_profile(table, tenant);
  read_workspace_tables(table, tenant, flags.reads_tenant_secrets);
  read_tenant_runners(table, tenant.runners);
  for (const auto* reader : flags.readers) {
    if (reader->read_tenant != nullptr) reader->read_tenant(table, tenant);
  }
  table.refuse_unknown_keys();
  return tenant;
}

}  // namespace bulkhead
