#include <fmt/format.h>

#include <map>

#include "app/clients.hpp"
#include "app/terminal.hpp"
#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "config/folders.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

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

/// An entry's command line is in `command` and `args`, or all in `command`.
std::vector<std::string> words_of(const json& entry) {
  std::vector<std::string> words;
  for (const char* key : {"command", "args"}) {
    for (const auto& word : member(entry, key))
      words.push_back(word.is_string() ? word.get<std::string>() : word.dump());
  }
  return words;
}

/// Each with the words that follow it.
std::map<std::string, std::vector<std::string>> options_in(const json& entry) {
  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string>* values = nullptr;
  for (const auto& word : words_of(entry)) {
    const auto equals = word.find('=');
    if (word.starts_with("--")) {
      values = &options[word.substr(0, equals)];
      if (equals != std::string::npos) values->push_back(word.substr(equals + 1));
    } else if (values != nullptr) {
      values->push_back(word);
    }
  }
  return options;
}

/// What the user has not asked to change. Losing it could give the agent more than it had.
std::vector<std::string> options_lost(const json& before, const json& after,
                                      const settings_flags& flags, const settings& chosen) {
  const auto next = options_in(after);
  std::vector<std::string> lost;
  for (const auto& [name, values] : options_in(before)) {
    bool is_kept = next.contains(name) || name == "--no-sandbox";
    if (name == "--sandbox") is_kept = flags.sandbox || chosen.sandbox.enabled;
    if (name == "--root" && is_kept && flags.roots.empty()) is_kept = next.at(name) == values;
    if (!is_kept) lost.push_back(name);
  }
  return lost;
}

void require_nothing_lost(const json& before, const json& after, const fs::path& file,
                          const settings_flags& flags, const settings& chosen) {
  if (before.empty()) return;
  const auto refusal = [&](const std::string& cause) {
    return failure{error_class::conflict,
                   fmt::format("The entry in {} {}, or edit the entry by hand. Without --write, "
                               "this prints the new one.",
                               file.string(), cause)};
  };
  const auto words = words_of(before);
  if (words.empty() || fs::path{words[0]}.filename() != "bulkhead" ||
      (words.size() > 1 && words[1] != "serve"))
    throw refusal("does not start `bulkhead serve` directly. Remove it");
  if (const auto lost = options_lost(before, after, flags, chosen); !lost.empty()) {
    throw refusal(fmt::format("has {}, which the new one would lose. Give the same here",
                              printable(fmt::to_string(fmt::join(lost, " and ")))));
  }
}

/// What the user has added stays: other keys, variables and a longer time.
void merge(settings_text& file, const key_path& place, const entry_fields& fields) {
  for (const auto& field : fields.items()) {
    auto keys = place;
    keys.push_back(field.key());
    const auto old = file.at(keys);
    auto value = field.value();
    if (value.is_object() && old.is_object()) {
      merge(file, keys, value);
      continue;
    }
    if (place.back() == "env" && !old.is_null()) continue;
    if (value.is_number() && old.is_number() && old > json(value)) continue;
    if (field.key() == "env_vars" && old.is_array()) {
      for (const entry_fields each : old) {
        if (std::count(value.begin(), value.end(), each) == 0) value.push_back(each);
      }
    }
    file.put(keys, value);
  }
}

/// opencode also takes its file under a name that allows comments.
fs::path file_to_write(const client& target, const key_path& place) {
  const auto files = files_of(target);
  const fs::path commented = files.front().string() + 'c';
  const bool is_used = std::ranges::count(files, commented) > 0 && fs::exists(commented) &&
                       settings_text{files.front()}.at(place).is_null();
  return is_used ? commented : files.front();
}

int write_entry(const client& target, const entry_fields& entry, const settings& resolved,
                const client_config_options& given) {
  const key_path place{target.servers_key, own_entry_name};
  const auto path = file_to_write(target, place);
  settings_text file{path};
  require_nothing_lost(file.at(place), entry, path, given.settings, resolved);
  file.at(place).empty() ? file.put(place, entry) : merge(file, place, entry);
  json fields{{"file", path}};
  auto text = fmt::format("{} has the entry. Restart {} to use it.\n", path.string(), target.name);
  if (const auto backup = file.save(resolved.state_dir)) {
    fields["backup"] = *backup;
    text += fmt::format("What it held before is in {}.\n", backup->string());
  }
  print_answer(given.json, fields, text);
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
  if (given.writes) return write_entry(target, entry, resolved, given);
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
