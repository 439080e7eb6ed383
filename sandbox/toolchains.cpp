#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/path.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

/// Version managers, whose shims and links need more than the folder that PATH names.
constexpr std::array managers_in_home{".asdf",
                                      ".local/lib",
                                      ".local/share/mise",
                                      ".local/share/pipx",
                                      ".local/share/uv/python",
                                      ".local/share/uv/tools",
                                      ".nvm",
                                      ".pyenv",
                                      ".rbenv",
                                      ".rustup",
                                      ".sdkman/candidates",
                                      ".volta"};

/// A folder with one of these is an installation. Any other may be somebody's project.
constexpr std::array signs_of_installation{"Cellar",           "conda-meta",  "lib/modules",
                                           "lib/node_modules", "lib/rustlib", "libexec",
                                           "pkg/tool",         "pyvenv.cfg"};

constexpr std::size_t max_programs_followed = 4096;

/// `folder` holds programs.
void show_with_libraries(view& shown, const std::string& folder) {
  shown.show(installation_with(folder, shown.home));
  shown.show(folder);
  if (name_in_folder(folder) == "bin") shown.show(joined(folder_of(folder), "lib"));
}

/// Installers put links into a folder of PATH, to programs that they keep elsewhere.
void follow_programs(view& shown, const std::string& folder) {
  shown.depend_on_contents(folder);
  auto names = names_in(folder);
  names.resize(std::min(names.size(), max_programs_followed));
  std::set<std::string> seen;
  for (const auto& name : names) {
    const auto link = joined(folder, name);
    const auto target = link_target(link);
    const auto real = target ? shown.access.trusted_path(link) : std::nullopt;
    if (!real || ::access(real->c_str(), X_OK) != 0) continue;
    const std::string beside{folder_of(*real)};
    if (name_in_folder(beside) == "bin" && seen.insert(beside).second)
      show_with_libraries(shown, beside);
    shown.show(normal_path(folder, *target));
  }
}

}  // namespace

std::string installation_with(const std::string& folder, const std::string& home) {
  const std::string prefix{folder_of(folder)};
  const auto has = [&](const char* name) {
    return ::access(joined(prefix, name).c_str(), F_OK) == 0;
  };
  const bool is_general = is_within(home, prefix) || prefix == joined(home, ".local");
  return !is_general && std::ranges::any_of(signs_of_installation, has) ? prefix : folder;
}

std::set<std::string> installations_in(const access_map& access, const confinement& cell) {
  std::set<std::string> found;
  const auto add = [&](const std::string& folder) {
    // One in a project's root is the project's own.
    const auto& rule = access.rule_for(real_path(folder).value_or("/"));
    if (rule.level == access_level::read ||
        (rule.level == access_level::write && is_within(cell.home, rule.path)))
      found.insert(folder);
  };
  const auto add_if_installed = [&](const std::string& programs) {
    if (const auto whole = installation_with(programs, cell.home); whole != programs) add(whole);
  };
  for (const char* name : managers_in_home) add(joined(cell.home, name));
  std::ranges::for_each(cell.toolchains, add_if_installed);
  for (const auto& rule : access.rules()) {
    if (rule.level == access_level::read && !is_system_folder(rule.path))
      add_if_installed(joined(rule.path, "bin"));
  }
  return found;
}

void add_toolchains(view& shown, const confinement& cell) {
  for (const char* name : managers_in_home) shown.show(joined(cell.home, name));
  for (const auto& folder : cell.toolchains) {
    if ((is_system_folder(folder) && !is_within(folder, cell.home)) ||
        shown.access.at(folder) == access_level::write)
      continue;
    show_with_libraries(shown, folder);
    const auto real = shown.access.trusted_path(folder);
    if (real && shown.access.at(*real) == access_level::read) follow_programs(shown, *real);
  }
  auto tokens = hide_toolchain_tokens(shown.access, cell);
  for (const auto& path : tokens.sources) shown.depend_on_contents(path);
  shown.stand_ins.merge(tokens.stand_ins);
  const auto pythons = joined(cell.home, ".local/share/uv/python");
  if (shown.is_home_apart() && shown.access.at(pythons) == access_level::read)
    shown.variables["UV_PYTHON_INSTALL_DIR"] = pythons;
}

}  // namespace bulkhead::os
