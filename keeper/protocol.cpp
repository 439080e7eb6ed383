#include "keeper/protocol.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "keeper/terminal_protocol.hpp"
#include "sandbox/network/gate_protocol.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array<std::string_view, 8> ending_names{"exited",      "cancelled",    "timed_out",
                                                       "no_such_cwd", "spawn_failed", "over_limit",
                                                       "lost",        "interrupted"};

std::int64_t stored(timestamp time) {
  return time.time_since_epoch().count();
}

timestamp read_time(const record& fields, std::string_view name) {
  return timestamp{milliseconds{fields.number(name)}};
}

std::uint64_t read_size(const record& fields, std::string_view name) {
  return static_cast<std::uint64_t>(fields.number(name));
}

void add(record& fields, const change_keeping& value) {
  for (const auto& path : value.left_out) fields.add("changes_left_out", path);
  for (const auto& name : value.heavy_folders) fields.add("heavy_folder", name);
  fields.add("changes", value.folder)
      .add("changes_max_bytes", value.limits.max_bytes)
      .add("changes_retention_ms", value.limits.retention.count())
      .add("jobs_free_bytes", value.limits.jobs_free_bytes);
}

change_keeping read_keeping(const record& fields) {
  return {
      fields.text("changes"),
      fields.every("root"),
      fields.every("changes_left_out"),
      fields.every("heavy_folder"),
      {read_size(fields, "changes_max_bytes"), milliseconds{fields.number("changes_retention_ms")},
       read_size(fields, "jobs_free_bytes")}};
}

record& add(record& fields, const confinement& value) {
  if (value.changes) add(fields, *value.changes);
  if (const auto& share = value.share) {
    fields.add("share_memory_bytes", share->memory_bytes)
        .add("share_processes", share->processes)
        .add("share_disk_bytes", share->disk_bytes)
        .add("preview_url", value.preview_url);
  }
  if (value.ids) fields.add("user_id", value.ids->user).add("group_id", value.ids->group);
  fields.add("sandbox", value.folder);
  for (const auto& path : value.roots) fields.add("root", path);
  for (const auto& path : value.read_roots) fields.add("read_root", path);
  for (const auto& path : value.hidden) fields.add("hidden", path);
  for (const auto& each : value.aliases) fields.add("alias", each.link + ('\0' + each.target));
  for (const auto& pattern : value.devices) fields.add("device", pattern);
  for (const auto& path : value.toolchains) fields.add("toolchain", path);
  for (const auto& path : value.granted.to_read) fields.add("granted_read", path);
  for (const auto& path : value.granted.to_write) fields.add("granted_write", path);
  return add_network(fields, value.network)
      .add("needs_namespaces", value.needs_namespaces)
      .add("max_scratch_bytes", value.max_scratch_bytes)
      .add("retention_ms", value.retention.count())
      .add("user", value.user)
      .add("group", value.group)
      .add("home", value.home)
      .add("allow_flags", value.allow_flags);
}

record& add(record& fields, const sandbox_notes& value) {
  for (const auto& each : value.hosts) fields.add("contacted", each);
  for (const auto& each : value.unrecorded) fields.add("unrecorded", each);
  for (const auto& [port, url] : value.ports) fields.add("port", port).add("port_url", url);
  if (!value.awaited_host.empty()) fields.add("awaited_host", value.awaited_host);
  for (const auto& [kind, target, remedy] : value.blocked)
    fields.add("blocked_kind", kind).add("blocked_target", target).add("blocked_remedy", remedy);
  return fields;
}

void add(record& fields, const shell_memory& value) {
  if (!value.definitions.empty()) fields.add("definitions", value.definitions);
  if (!value.file.empty())
    fields.add("shell_file", value.file).add("moves_shell", value.moves_shell);
  for (const auto& [name, secret] : value.secrets)
    fields.add("named_secret", (name + '=').append(secret));
}

shell_memory read_memory(const record& fields) {
  shell_memory memory{fields.optional_text("definitions").value_or(""),
                      fields.optional_text("shell_file").value_or("")};
  memory.moves_shell = fields.optional_number("moves_shell") == 1;
  for (const auto& entry : fields.every("named_secret"))
    memory.secrets[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  return memory;
}

record& add(record& fields, const launch& value) {
  fields.add("command", value.command).add("cwd", value.cwd);
  for (const auto& entry : value.env) fields.add("env", entry);
  for (const auto& word : value.argv) fields.add("argv", word);
  for (const auto& secret : value.secrets) fields.add("secret", secret);
  if (value.shell != launch{}.shell) fields.add("shell", value.shell);
  if (!value.owner.empty()) fields.add("owner", value.owner);
  if (value.timeout) fields.add("timeout_ms", value.timeout->count());
  if (value.has_terminal)
    fields.add("terminal", 1).add("rows", value.size.rows).add("cols", value.size.cols);
  if (!value.input.empty()) fields.add("input", value.input);
  add(fields, value.memory);
  if (value.may_ask) fields.add("may_ask", 1);
  if (value.sandbox) add(fields, *value.sandbox);
  if (value.limits.cpu_time) fields.add("max_cpu_ms", value.limits.cpu_time->count());
  return fields.add("max_memory_bytes", value.limits.memory_bytes)
      .add("max_processes", value.limits.processes)
      .add("max_log_bytes", value.max_log_bytes);
}

record& add(record& fields, const command_exit& value) {
  if (value.limit) fields.add("limit", *value.limit);
  if (value.peak_memory_bytes > 0) fields.add("peak_memory_bytes", value.peak_memory_bytes);
  if (value.processes_ended > 0) fields.add("processes_ended", value.processes_ended);
  for (const int code : value.stage_exit_codes) fields.add("stage_exit_code", code);
  if (!value.why_shell_not_kept.empty()) fields.add("shell_not_kept", value.why_shell_not_kept);
  return add(fields, value.seen)
      .add("ending", ending_names.at(static_cast<std::size_t>(value.ending)))
      .add("exit_code", value.exit_code)
      .add("signal", value.signal)
      .add("error", value.error)
      .add("ended_at_ms", stored(value.ended_at))
      .add("output_bytes", value.output_bytes)
      .add("processes_left", value.processes_left);
}

record& add(record& fields, const process_identity& value) {
  return fields.add("pid", value.pid)
      .add("start_ticks", value.start_ticks)
      .add("boot_id", value.boot_id);
}

void add(record& fields, const std::string& name, const captured_stream& stream) {
  fields.add(name + "_head", stream.head)
      .add(name + "_tail", stream.tail)
      .add(name + "_bytes", stream.total_bytes);
}

captured_stream read_stream(const record& fields, const std::string& name) {
  return {fields.text(name + "_head"), fields.text(name + "_tail"),
          read_size(fields, name + "_bytes")};
}

template <class Value>
record record_of(const char* kind, const Value& value) {
  record fields{kind};
  add(fields, value);
  return fields;
}

}  // namespace

void captured_stream::append(std::string_view bytes, std::size_t limit) {
  total_bytes += bytes.size();
  head.reserve(limit);  // Growing by steps would leave as much again behind.
  tail.reserve(limit);
  head += bytes.substr(0, limit - head.size());
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), limit));
  tail.erase(0, tail.size() - std::min(tail.size(), limit - bytes.size()));
  tail += bytes;
}

record to_record(const launch& value) {
  return record_of("launch", value);
}

record try_sandbox_request(const confinement& cell) {
  return record_of("try_sandbox", cell);
}

record to_record(const sandbox_report& value) {
  return record{"sandbox"}.add("kind", name_of(value.kind)).add("why_landlock", value.why_landlock);
}

record to_record(const sandbox_notes& value) {
  return record_of("seen", value);
}

record to_record(const command_exit& value) {
  return record_of("exit", value);
}

record to_record(const process_identity& value) {
  return record_of("process", value);
}

record to_record(const start_marker& value) {
  auto fields = record_of("started", value.keeper)
                    .add("started_at_ms", stored(value.started_at))
                    .add("screens", !value.predates_screens);
  for (const auto& [name, note] : value.notes) fields.add(name, note);
  return fields;
}

record to_record(const attached_request& value) {
  auto fields = record_of("run_attached", value.launch);
  fields.add("folder", value.folder)
      .add("capture_bytes", value.capture_bytes)
      .add("detach_on_timeout", value.detach_on_timeout)
      .add("is_piped", value.is_piped)
      .add("tells_refusals", value.tells_refusals);
  return fields;
}

record to_record(const attached_report& value) {
  record fields{"report"};
  if (value.exit) add(fields, *value.exit);
  add(fields, "stdout", value.out);
  add(fields, "stderr", value.err);
  return fields.add("free", value.keeper_is_free);
}

record refusal(const std::exception& error) {
  auto fields = record{"refused"}.add("error", error.what());
  const auto* cause = dynamic_cast<const std::system_error*>(&error);
  const int code = cause != nullptr ? cause->code().value() : 0;
  if (code == ENOSPC || code == EDQUOT) fields.add("no_room", 1);
  return fields;
}

launch read_launch(const record& fields) {
  return {.command = fields.text("command"),
          .cwd = fields.text("cwd"),
          .env = fields.every("env"),
          .timeout = std::optional<milliseconds>{fields.optional_number("timeout_ms")},
          .max_log_bytes = read_size(fields, "max_log_bytes"),
          .has_terminal = fields.optional_number("terminal") == 1,
          .limits = {fields.optional_number("max_memory_bytes"),
                     fields.optional_number("max_processes"),
                     std::optional<milliseconds>{fields.optional_number("max_cpu_ms")}},
          .sandbox = fields.optional_text("sandbox") ? std::optional{read_confinement(fields)}
                                                     : std::nullopt,
          .shell = fields.optional_text("shell").value_or(launch{}.shell),
          .argv = fields.every("argv"),
          .owner = fields.optional_text("owner").value_or(""),
          .secrets = fields.every("secret"),
          .may_ask = fields.optional_number("may_ask") == 1,
          .input = fields.optional_text("input").value_or(""),
          .size = read_terminal_size(fields),
          .memory = read_memory(fields)};
}

confinement read_confinement(const record& fields) {
  confinement cell{.folder = fields.text("sandbox"),
                   .roots = fields.every("root"),
                   .read_roots = fields.every("read_root"),
                   .hidden = fields.every("hidden"),
                   .devices = fields.every("device"),
                   .network = read_network(fields),
                   .needs_namespaces = fields.optional_number("needs_namespaces") != 0,
                   .user = fields.text("user"),
                   .group = fields.text("group"),
                   .home = fields.optional_text("home").value_or(""),
                   .toolchains = fields.every("toolchain"),
                   .granted = {fields.every("granted_read"), fields.every("granted_write")},
                   .allow_flags = fields.optional_text("allow_flags").value_or("")};
  if (fields.optional_text("changes")) cell.changes = read_keeping(fields);
  if (fields.optional_number("share_memory_bytes")) {
    cell.share = {read_size(fields, "share_memory_bytes"), read_size(fields, "share_processes"),
                  read_size(fields, "share_disk_bytes")};
    cell.preview_url = fields.text("preview_url");
  }
  if (const auto user = fields.optional_number("user_id"))
    cell.ids = {static_cast<uid_t>(*user), static_cast<gid_t>(fields.number("group_id"))};
  if (fields.optional_number("retention_ms")) {
    cell.max_scratch_bytes = read_size(fields, "max_scratch_bytes");
    cell.retention = milliseconds{fields.number("retention_ms")};
  }
  for (const auto& both : fields.every("alias")) {
    const auto divide = both.find('\0');
    if (divide == std::string::npos) throw record::malformed{"an alias has no target"};
    cell.aliases.push_back({both.substr(0, divide), both.substr(divide + 1)});
  }
  return cell;
}

sandbox_report read_sandbox_report(const record& fields) {
  const bool is_landlock = fields.text("kind") == name_of(sandbox_kind::landlock);
  return {is_landlock ? sandbox_kind::landlock : sandbox_kind::namespaces,
          fields.text("why_landlock")};
}

sandbox_notes read_notes(const record& fields) {
  sandbox_notes seen{.hosts = fields.every("contacted"),
                     .unrecorded = fields.every("unrecorded"),
                     .awaited_host = fields.optional_text("awaited_host").value_or("")};
  auto& blocked = seen.blocked;
  for (const auto& [name, value] : fields.all()) {
    if (name == "blocked_kind") blocked.push_back({value});
    if (name == "blocked_target" && !blocked.empty()) blocked.back().target = value;
    if (name == "blocked_remedy" && !blocked.empty()) blocked.back().remedy = value;
    if (name == "port")
      seen.ports.push_back({static_cast<std::uint16_t>(number_after("", value).value_or(0))});
    if (name == "port_url" && !seen.ports.empty()) seen.ports.back().url = value;
  }
  return seen;
}

command_exit read_exit(const record& fields) {
  const auto* name = std::find(ending_names.begin(), ending_names.end() - 1, fields.text("ending"));
  std::vector<int> stages;
  for (const auto& code : fields.every("stage_exit_code"))
    stages.push_back(static_cast<int>(number_after("", code).value_or(0)));
  return {.ending = static_cast<ending>(name - ending_names.begin()),
          .exit_code = fields.optional_number("exit_code"),
          .signal = fields.optional_number("signal"),
          .error = fields.text("error"),
          .ended_at = read_time(fields, "ended_at_ms"),
          .output_bytes = read_size(fields, "output_bytes"),
          .processes_left = read_size(fields, "processes_left"),
          .processes_ended =
              static_cast<std::uint64_t>(fields.optional_number("processes_ended").value_or(0)),
          .seen = read_notes(fields),
          .limit = fields.optional_text("limit"),
          .peak_memory_bytes =
              static_cast<std::uint64_t>(fields.optional_number("peak_memory_bytes").value_or(0)),
          .stage_exit_codes = std::move(stages),
          .why_shell_not_kept = fields.optional_text("shell_not_kept").value_or("")};
}

attached_request read_attached_request(const record& fields) {
  return {.folder = fields.text("folder"),
          .launch = read_launch(fields),
          .capture_bytes = read_size(fields, "capture_bytes"),
          .detach_on_timeout = fields.number("detach_on_timeout") != 0,
          .is_piped = fields.number("is_piped") != 0,
          .tells_refusals = fields.number("tells_refusals") != 0};
}

attached_report read_attached_report(const record& fields) {
  attached_report report{.out = read_stream(fields, "stdout"),
                         .err = read_stream(fields, "stderr"),
                         .keeper_is_free = fields.number("free") != 0};
  if (fields.optional_number("ended_at_ms")) report.exit = read_exit(fields);
  return report;
}

process_identity read_identity(const record& fields) {
  return {static_cast<pid_t>(fields.number("pid")), fields.number("start_ticks"),
          fields.text("boot_id")};
}

start_marker read_start_marker(const record& fields) {
  start_marker marker{read_identity(fields), read_time(fields, "started_at_ms")};
  marker.predates_screens = fields.optional_number("screens") != 1;
  const auto common = to_record(marker);
  for (const auto& [name, note] : fields.all()) {
    if (!common.optional_text(name)) marker.notes.emplace(name, note);
  }
  return marker;
}

}  // namespace bulkhead::os
