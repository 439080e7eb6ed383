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

/// One that is there is the user's, and only gains what it lacks.
void ensure_entry(settings_text& file, const key_path& place, const entry_fields& wanted) {
  if (file.at(place).is_null()) return file.put(place, wanted);
  const auto variables = wanted.value("env", entry_fields::object());
  for (const auto& each : variables.items()) {
    if (const auto key = below(below(place, "env"), each.key()); file.at(key).is_null())
      file.put(key, each.value());
  }
  if (!wanted.contains("env_vars")) return;
  entry_fields names = file.at(below(place, "env_vars"));
  for (const auto& each : wanted["env_vars"]) {
    if (std::find(names.begin(), names.end(), each) == names.end()) names.push_back(each);
  }
  file.put(below(place, "env_vars"), names);
}

}  // namespace

std::map<fs::path, fs::path> redirect(const client& target, client_launch own,
                                      const std::vector<imported_entry>& imported,
                                      const fs::path& state_dir) {
  for (const auto& each : imported) add_variables_of(each.policy, own.variables);
  std::map<fs::path, settings_text> files;
  for (const auto& [entry, policy] : imported) {
    auto& file = files.try_emplace(entry.file, entry.file).first->second;
    if (file.at(below(entry.table, entry.name)) != entry.fields)
      continue;  // It has been edited since.
    ensure_entry(file, below(entry.table, own_entry_name), target.entry(own));
    file.remove(below(entry.table, entry.name));
  }
  std::map<fs::path, fs::path> backups;
  for (const auto& [path, file] : files) {
    if (const auto backup = file.save(state_dir)) backups[path] = *backup;
  }
  return backups;
}

}  // namespace bulkhead::cli
