#include "config/launching.hpp"

#include "base/user.hpp"

namespace bulkhead {

namespace fs = std::filesystem;

fs::path this_program() {
  return fs::read_symlink("/proc/self/exe");
}

std::string installed_helper(std::string_view name) {
  return this_program().parent_path().parent_path() / BULKHEAD_KEEPER_DIR / name;
}

std::vector<std::string> location_flags(const settings_flags& flags) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::optional<std::string>& path) {
    if (path) words.insert(words.end(), {flag, fs::absolute(os::expand_home(*path))});
  };
  add("--config", flags.config);
  add("--state-dir", flags.state_dir);
  return words;
}

std::vector<std::string> serve_command(const settings_flags& flags, const settings& chosen) {
  std::vector<std::string> words{this_program(), "serve"};
  const auto add_path = [&](const char* flag, const fs::path& path) {
    words.insert(words.end(), {flag, fs::weakly_canonical(fs::absolute(path))});
  };
  // Not resolved, since its relative paths start at its folder as named.
  if (fs::exists(chosen.file)) words.insert(words.end(), {"--config", chosen.file});
  if (flags.state_dir) {
    add_path("--state-dir", chosen.state_dir);
  } else if (chosen.state_dir.empty() && !chosen.user &&
             os::state_home() != fs::path{os::home_folder()} / ".local/state") {
    add_path("--state-dir", default_state_dir());
  }
  if (!flags.roots.empty()) {
    for (const auto& root : chosen.roots) add_path("--root", root);
  }
  if (flags.profile) words.insert(words.end(), {"--profile", std::string{chosen.profile.name}});
  if (flags.sandbox) words.emplace_back(*flags.sandbox ? "--sandbox" : "--no-sandbox");
  return words;
}

}  // namespace bulkhead
