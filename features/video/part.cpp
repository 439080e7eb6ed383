#include "features/video/part.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "app/command_line.hpp"
#include "app/operator_context.hpp"
#include "app/server.hpp"
#include "app/terminal.hpp"
#include "base/child.hpp"
#include "base/file_digest.hpp"
#include "base/search_path.hpp"
#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "config/settings_table.hpp"
#include "features/video/hub.hpp"
#include "features/video/pins.hpp"
#include "transport/stdio_server.hpp"

namespace bulkhead::cli {
namespace {

std::optional<std::string> real_path_of(const std::string& name) {
  for (const auto& folder : os::search_path("/usr/bin")) {
    const auto file = os::joined(folder, name);
    if (::access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file))
      return std::filesystem::canonical(file);
  }
  return std::nullopt;
}

pin pin_of(const video::needed_program& program, const std::string& path) {
  const auto said = os::run_program({path, program.version_flag}, std::chrono::seconds{30}).output;
  auto version = said.substr(0, std::min(said.find('\n'), said.find(" Copyright")));
  return {program.name, path, os::sha256_of(os::open_file(path, O_RDONLY).get()),
          abbreviated(version.substr(version.rfind(' ') + 1), 100)};
}

int tool_pin(const options& given) {
  const operator_context context{given};
  json fields{{"pins", json::array()}, {"missing", json::array()}};
  std::vector<table_row> rows{{"PROGRAM", "VERSION", "PATH", "SHA256"}};
  for (const auto& program : video::programs) {
    const auto path = real_path_of(program.name);
    if (!path) {
      fields["missing"].push_back(program.name);
      print_error(
          fmt::format("{} is not in PATH. Debian has the programs in ffmpeg and tesseract-ocr.\n",
                      program.name));
      continue;
    }
    const auto pinned = pin_of(program, *path);
    set_pin(context.store, pinned, context.who);
    fields["pins"].push_back(pinned.fields());
    rows.push_back({pinned.name, printable(pinned.version), printable(pinned.path), pinned.sha256});
  }
  print_answer(given.json, fields, table_or(rows, ""));
  return fields["missing"].empty() ? exit_done : exit_failed;
}

int tool_serve_mcp(const options& given) {
  auto streams = take_over_stdio();
  auto flags = given.settings;
  flags.sandbox = false;  // Each job gets a narrower one than the root.
  flags.profile = default_profile.name;
  flags.reads_secrets = false;
  auto chosen = adopt_settings(flags);
  chosen.shell.secret_env.clear();

  opened_state state{chosen};
  streams.stop_signals = hold_stop_signals();
  const video::hub_context context{state.grants, installed_helper(video::worker_name),
                                   location_flags(given.settings)};
  // As a sandboxed workspace's, which is a name that no tenant can have.
  const auto tenant = sandbox_id(chosen.roots.front()) + "-hub";
  workspace_server server{
      given.parts,
      chosen,
      state,
      {.tenant = tenant, .logs_to_stderr = true, .special_tools = video::hub_tools(context)}};
  return serve_until_stopped(server, std::move(streams), {{"profile", "hub"}});
}

void add_commands(const command& top) {
  auto& given = top.new_options();
  const auto tool = top.group("tool", "The Tool Hub: typed tools for video");
  tool.add("serve-mcp", "Serve its tools on stdin and stdout", given, tool_serve_mcp)
      .option("--root", "DIR", &given.settings.roots,
              "Where the media is; default: the current folder");
  tool.add("pin", "Record the programs that it may run, as PATH finds them", given, tool_pin)
      .with_json();
}

void read_hub(const settings_source& from, settings& chosen) {
  auto& own = chosen.parts.edit<video::hub_settings>();
  from.governance.read({"hub_download_enabled", "Lets `video_download` fetch approved URLs."},
                       own.may_download);
  auto table = from.top.table("hub");
  table.read({"max_input_bytes", "The largest media file that is read or downloaded."},
             own.max_input_bytes, 1, huge_bytes);
  table.read({"max_duration_ms", "The longest media."}, own.max_duration, 1, longest_span_ms);
  table.refuse_unknown_keys();
}

}  // namespace

constexpr part video_part{.reads = {.read = read_hub},
                          .add_commands = add_commands,
                          .actions = {&video::download_action, 1}};

}  // namespace bulkhead::cli
