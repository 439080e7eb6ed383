#include "features/gateway/importing/redirection.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

/// Some clients pass on only those that an entry names.
void add_variables_of(const upstream_policy& policy, std::vector<std::string>& variables) {
  const auto add = [&](const secret_reference& secret) {
    if (secret.from == secret_reference::source::variable &&
        std::ranges::count(variables, secret.name) == 0)
      variables.push_back(secret.name);
  };
  for (const auto& [name, reference] : policy.secrets) add(reference);
  for (const auto& [name, each] : policy.network.credentials) add(each.secret.reference);
}

key_path below(key_path keys, const std::string& key) {
  keys.push_back(key);
  return keys;
}

void ensure_in_list(settings_text& file, const key_path& place, const entry_fields& item) {
  entry_fields items = file.at(place);
  if (std::find(items.begin(), items.end(), item) != items.end()) return;
  items.push_back(item);
  file.put(place, items);
}

/// One that is there is the user's, and only gains what it lacks.
void ensure_entry(settings_text& file, const key_path& place, const entry_fields& wanted) {
  if (file.at(place).is_null()) return file.put(place, wanted);
  const auto variables = wanted.value("env", entry_fields::object());
  for (const auto& each : variables.items()) {
    if (const auto key = below(below(place, "env"), each.key()); file.at(key).is_null())
      file.put(key, each.value());
  }
  for (const auto& each : wanted.value("env_vars", entry_fields::array()))
    ensure_in_list(file, below(place, "env_vars"), each);
}

}  // namespace

std::map<fs::path, fs::path> redirect(const client& target, client_launch own,
                                      const std::vector<imported_entry>& imported,
                                      const fs::path& state_dir) {
  for (const auto& each : imported) add_variables_of(each.policy, own.variables);
  std::map<fs::path, settings_text> files;
  const auto is_everywhere = [](const imported_entry& each) {
    return !each.entry.is_of_project && each.entry.table.size() == 1;
  };
  const bool has_one_for_all = std::ranges::any_of(imported, is_everywhere);
  for (const auto& each : imported) {
    const auto& entry = each.entry;
    auto& file = files.try_emplace(entry.file, entry.file).first->second;
    if (file.at(below(entry.table, entry.name)) != entry.fields)
      continue;  // It has been edited since.
    if (is_everywhere(each) || !has_one_for_all)
      ensure_entry(file, below(entry.table, own_entry_name), target.entry(own));
    if (const key_path allowed{"mcp", "allowed"}; file.at(allowed).is_array())
      ensure_in_list(file, allowed, own_entry_name);
    file.remove(below(entry.table, entry.name));
  }
  std::map<fs::path, fs::path> backups;
  for (const auto& [path, file] : files) {
    if (const auto backup = file.save(state_dir)) backups[path] = *backup;
  }
  return backups;
}

}  // namespace bulkhead::cli
