#include <fmt/format.h>

#include "app/clients.hpp"
#include "app/terminal.hpp"
#include "cli/commands.hpp"
#include "config/folders.hpp"

namespace bulkhead::cli {
namespace {

struct client_config_options : options {
  std::string client;
  bool writes = false;
};

void print_advice(const client& target, const client_launch& server, const settings& chosen) {
  if (!server.variables.empty()) {
    print_error(
        fmt::format("The server needs ${} from the client.\n", fmt::join(server.variables, ", $")));
    if (!target.about_variables.empty()) print_error(fmt::format("{}\n", target.about_variables));
  }
  if (!target.headless.empty()) print_error(fmt::format("{}\n", target.headless));
  if (chosen.has_tenants)
    print_error("This starts `serve`. A tenant's client takes a URL and a token instead.\n");
}

int write_entry(const client& target, const entry_fields& entry, const settings& resolved,
                bool as_json) {
  const auto path = files_of(target).front();
  settings_text file{path};
  file.put({target.servers_key, own_entry_name}, entry);
  json fields{{"file", path}};
  auto text = fmt::format("{} has the entry. Restart {} to use it.\n", path.string(), target.name);
  if (const auto backup = file.save(resolved.state_dir)) {
    fields["backup"] = *backup;
    text += fmt::format("What it held before is in {}.\n", backup->string());
  }
  print_answer(as_json, fields, text);
  return exit_done;
}

int client_config(const client_config_options& given) {
  const auto& target = client_named(given.client);
  const auto chosen = read_without_secrets(given.settings);
  auto resolved = chosen;
  resolve_folders(resolved);
  const auto server = launch_by(target, given.settings, chosen);
  const auto entry = target.entry(server);

  print_advice(target, server, chosen);
  if (given.writes) return write_entry(target, entry, resolved, given.json);
  const auto file = target.files.front();
  if (!given.json)
    print_error(fmt::format("Merge this into {}{}, or have --write do that:\n", file,
                            file.starts_with('~') ? "" : " in the project"));
  if (file.ends_with(".toml") && !given.json) {
    print(toml_table({target.servers_key, own_entry_name}, entry));
  } else {
    const entry_fields document{{target.servers_key, {{own_entry_name, entry}}}};
    print(document.dump(given.json ? -1 : 2) + '\n');
  }
  return exit_done;
}

}  // namespace

void add_client_config(const command& top) {
  auto& given = top.new_options<client_config_options>();
  top.add("client-config", "Print the entry for an MCP client's settings", given, client_config)
      .with_workspace()
      .with_json()
      .flag("--write", &given.writes, "Add it to the client's file, and keep a backup")
      .argument("name", &given.client, client_names)
      .required();
}

}  // namespace bulkhead::cli
