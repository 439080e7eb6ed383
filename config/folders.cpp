#include "config/folders.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <utility>

#include "base/descriptor.hpp"
#include "base/links.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/subordinate_ids.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "base/worker_pool.hpp"
#include "config/quoting.hpp"
#include "sandbox/view.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr const char* roots_file = "roots";

/// Without dots or a last slash, to be compared as text.
fs::path normal(const fs::path& path) {
  const auto plain = fs::absolute(path).lexically_normal();
  return plain.has_filename() ? plain : plain.parent_path();
}

/// `path` with its first link replaced by what that holds. Empty if it passes no link.
fs::path past_first_link(const fs::path& path) {
  fs::path walked;
  bool followed = false;
  for (std::error_code unreachable; const auto& part : path) {
    walked /= part;
    if (followed) continue;
    const auto target = fs::read_symlink(walked, unreachable);
    followed = !target.empty();
    if (followed) walked = walked.parent_path() / target;
  }
  return followed ? walked : fs::path{};
}

/// A shared file system can hang, which must not keep a process from starting. So where commands
/// can reach any path anyway, one that does not answer is kept private only as it was written.
std::vector<fs::path> spellings_if_it_answers(const fs::path& path, const settings& chosen) {
  constexpr milliseconds patience{250};
  if (chosen.sandbox.enabled || chosen.has_tenants || !chosen.profile.runs_commands)
    return spellings_of(path);
  os::worker_pool worker{1};
  auto found = worker.submit([path] { return spellings_of(path); });
  worker.finish_unless_stuck(patience);
  if (found.wait_for(milliseconds{0}) == std::future_status::ready) return found.get();
  return {normal(path)};
}

void resolve_private_paths(settings& chosen) {
  std::vector written{chosen.file};
  // The default folders too, which the user's other servers trust. /proc shows our environment.
  written.insert(written.end(),
                 {chosen.state_dir, default_state_dir(), default_settings_file().parent_path(),
                  default_settings_file(), chosen.service.credentials_dir, "/proc"});
  const char* credentials = std::getenv(credentials_variable);
  if (credentials != nullptr && *credentials != '\0') written.emplace_back(credentials);
  if (chosen.service.environment_file) written.push_back(*chosen.service.environment_file);
  written.insert(written.end(), chosen.private_files.begin(), chosen.private_files.end());
  for (const auto& [name, runner] : chosen.runners) {
    auto paths = runner.private_files;
    paths.insert(paths.begin(), runner.folder);
    for (const auto& path : paths) {
      for (auto& spelling : spellings_if_it_answers(path, chosen))
        chosen.private_paths.push_back(std::move(spelling));
    }
  }
  for (const auto& [key, reference] : chosen.secret_references()) {
    if (reference.from == secret_reference::source::file) written.emplace_back(reference.name);
    if (reference.from == secret_reference::source::credential && credentials != nullptr) {
      written.push_back(fs::path{credentials} / reference.name);  // It may be a link.
    }
  }
  // In every spelling, so that no link on the way can be moved aside either.
  for (const auto& path : written) {
    for (auto& spelling : spellings_of(path)) chosen.private_paths.push_back(std::move(spelling));
  }
}

[[noreturn]] void refuse(const char* key, const fs::path& path, const std::string& problem) {
  throw settings_error{
      fmt::format("{}: cannot use {}: {}", key, in_quotes(path.string()), problem)};
}

fs::path real_path(const char* key, const fs::path& written, bool may_be_file = false) {
  std::error_code error;
  auto real = fs::canonical(written, error);
  if (error)
    refuse(key, written,
           error.message() + (written.native().find('$') == std::string::npos
                                  ? ""
                                  : ". Variables are not expanded; ~/ is"));
  if (!fs::is_directory(real) && !(may_be_file && fs::is_regular_file(real))) {
    refuse(key, written, may_be_file ? "Not a folder or a regular file" : "Not a folder");
  }
  return real;
}

/// The user's own sandbox hides what is the server's. Any other is not given a root that holds it.
void require_apart_from_private(const char* key, const fs::path& root, const settings& chosen) {
  if (chosen.sandbox.is_personal && root == "/") {
    if (!chosen.profile.runs_commands) return;
    refuse(key, root,
           "the sandbox cannot have the whole machine as a root. Name a folder with --root or, if "
           "commands are to administer the machine, use --no-sandbox");
  }
  for (const auto& kept : chosen.private_paths) {
    if (!os::is_within(root.native(), kept.native()) &&
        (chosen.sandbox.is_personal || !os::is_within(kept.native(), root.native())))
      continue;
    refuse(key, root,
           fmt::format("a sandbox would then show {}, which is the server's own. Name a narrower "
                       "folder, or keep the settings, secrets and state elsewhere",
                       kept.string()));
  }
}

/// The commands of a workspace around it could have made the swap.
void require_no_swapped_root(const char* key, const fs::path& written, const settings& chosen) {
  const char* shells_folder = std::getenv("PWD");
  std::error_code missing;
  const bool is_by_shell =
      written == "." && shells_folder != nullptr && fs::equivalent(shells_folder, ".", missing);
  const auto spellings = spellings_of(is_by_shell ? shells_folder : written);
  if (spellings.size() < 2) return;
  const auto known = known_roots(chosen.state_dir);
  for (auto each = spellings.begin(); each + 1 != spellings.end(); ++each) {
    if (std::ranges::count(known, each->native()) == 0) continue;
    refuse(
        key, *each,
        fmt::format("it was a folder when it was last a root, and now leads through a link to {}. "
                    "If you made that link, name that folder instead",
                    in_quotes(spellings.back().native())));
  }
}

/// A command could point such a link anywhere, for the next server to mount.
void require_no_link_in_roots(const char* key, const fs::path& written, const settings& chosen) {
  const std::vector<std::string> roots{chosen.roots.begin(), chosen.roots.end()};
  auto path = fs::absolute(written);
  for (auto links = spellings_of(path).size(); links > 1; --links, path = past_first_link(path)) {
    fs::path walked;
    for (const auto& part : path) {
      if (fs::is_symlink(walked / part)) break;
      walked /= part;
    }
    if (os::is_within_any(normal(walked).native(), roots)) {
      refuse(key, written,
             "it leads through a link that sandboxed commands can change. Write its real path");
    }
  }
}

void resolve_sandbox(settings& chosen, const std::vector<fs::path>& written_roots) {
  auto& sandbox = chosen.sandbox;
  const std::string home = normal(os::home_folder());
  const auto admit = [&](const char* key, const fs::path& written, const fs::path& real) {
    require_apart_from_private(key, real, chosen);
    require_no_link_in_roots(key, written, chosen);
    require_no_swapped_root(key, written, chosen);
    const std::string named = normal(written);
    if (named != real) sandbox.aliases.push_back({named, real});
    // Toolchains look for their files in $HOME, which is another folder there.
    if (!sandbox.is_personal && home != "/" && named != home && os::is_within(named, home)) {
      sandbox.aliases.push_back({os::joined(sandbox_home, os::below(named, home)), real});
    }
  };
  for (std::size_t index = 0; index < written_roots.size(); ++index) {
    admit("roots", written_roots[index], chosen.roots[index]);
  }
  for (auto& each : sandbox.read_roots) {
    const auto written = std::exchange(each, real_path("read_roots", each, true));
    admit("read_roots", written, each);
    const auto holds_it = [&](const fs::path& root) {
      // In a root that holds the home folder, this is how a dotfile is shown.
      return os::is_within(each.native(), root.native()) && !os::is_within(home, root.native());
    };
    if (std::ranges::any_of(chosen.roots, holds_it)) {
      refuse("read_roots", written, "it is inside a root, all of which is writable");
    }
  }
  std::sort(sandbox.aliases.begin(), sandbox.aliases.end(),
            [](const auto& a, const auto& b) { return a.link < b.link; });
}

/// The home of a system account may be /usr/sbin, which is nothing to hide.
std::optional<fs::path> personal_home() {
  std::error_code missing;
  auto home = fs::canonical(os::home_folder(), missing);
  struct stat status {};
  if (missing || ::stat(home.c_str(), &status) != 0 || status.st_uid != ::geteuid())
    return std::nullopt;
  return home;
}

void make_personal(confinement& cell, const settings& resolved) {
  const auto named = commands_home(resolved);
  cell.home = os::real_path(named).value_or(named);
  if (named != cell.home) cell.aliases.push_back({named, cell.home});
  for (const auto& path : resolved.private_paths) {
    if (path != "/proc") cell.hidden.push_back(path);
  }
  cell.toolchains = os::search_path();
  for (auto& folder : cell.toolchains) folder = os::normal_path("/", folder);
  for (const char* name : {"CONDA_PREFIX", "GOROOT", "JAVA_HOME", "PYENV_ROOT", "VIRTUAL_ENV"}) {
    const char* prefix = std::getenv(name);
    if (prefix != nullptr && *prefix == '/')
      cell.toolchains.push_back(os::normal_path(prefix, "bin"));
  }
  const char* rustup = std::getenv("RUSTUP_HOME");
  if (rustup != nullptr && *rustup == '/') cell.toolchains.push_back(os::normal_path("/", rustup));
  std::vector<std::string> flags;
  if (resolved.user) flags.insert(flags.end(), {"--config", resolved.file});
  if (resolved.state_dir != fs::path{cell.home} / ".local/state/bulkhead")
    flags.insert(flags.end(), {"--state-dir", resolved.state_dir});
  if (!flags.empty()) cell.allow_flags = ' ' + quoting::shell_words(flags);
}

}  // namespace

std::vector<fs::path> spellings_of(fs::path path) {
  std::vector<fs::path> spellings;
  for (; spellings.size() <= os::max_links && !path.empty(); path = past_first_link(path)) {
    spellings.push_back(normal(path));
  }
  return spellings;
}

void resolve_folders(settings& chosen) {
  if (chosen.roots.empty()) chosen.roots.emplace_back(".");
  resolve_named_folders(chosen);
}

void resolve_named_folders(settings& chosen) {
  if (chosen.state_dir.empty()) chosen.state_dir = default_state_dir();
  chosen.state_dir = fs::weakly_canonical(fs::absolute(chosen.state_dir));
  const auto written_roots = chosen.roots;
  for (auto& root : chosen.roots) root = real_path("roots", root);
  for (auto& [name, runner] : chosen.runners) {
    if (runner.folder.empty()) runner.folder = chosen.state_dir / "runners" / name;
  }
  resolve_private_paths(chosen);
  if (chosen.sandbox.enabled) {
    distrust_programs_in({chosen.roots.begin(), chosen.roots.end()}, chosen.runners);
    resolve_sandbox(chosen, written_roots);
  } else {
    chosen.sandbox.read_roots.clear();
  }
}

std::string commands_home(const settings& chosen) {
  const auto home = chosen.sandbox.is_personal ? personal_home() : std::nullopt;
  return home && *home != "/" ? normal(os::home_folder()).native() : sandbox_home;
}

std::vector<std::string> known_roots(const fs::path& state_dir) {
  std::vector<std::string> roots;
  const auto list = os::start_of_file(state_dir / roots_file, SIZE_MAX).value_or("");
  return boost::split(roots, list, [](char each) { return each == '\0'; });
}

void remember_roots(const settings& resolved) try {
  const auto known = known_roots(resolved.state_dir);
  for (const auto* roots : {&resolved.roots, &resolved.sandbox.read_roots}) {
    for (const auto& root : *roots) {
      if (std::ranges::count(known, root.native()) > 0) continue;
      os::write_all(
          os::open_file(resolved.state_dir / roots_file, O_WRONLY | O_CREAT | O_APPEND).get(),
          root.native() + '\0');
    }
  }
} catch (const std::system_error&) {
  // A full disk must not stop the start.
}

std::optional<confinement> confinement_for(const settings& resolved, const std::string& folder) {
  const auto& sandbox = resolved.sandbox;
  if (!sandbox.enabled) return std::nullopt;
  confinement cell{.folder = folder,
                   .roots = {resolved.roots.begin(), resolved.roots.end()},
                   .read_roots = {sandbox.read_roots.begin(), sandbox.read_roots.end()},
                   .aliases = sandbox.aliases,
                   .devices = sandbox.devices,
                   .network = network_access_for(sandbox.network, sandbox.is_personal),
                   .needs_namespaces = resolved.is_tenant,
                   .max_scratch_bytes = sandbox.max_scratch_bytes,
                   .retention = resolved.jobs.retention,
                   .user = os::user_name(),
                   .group = os::group_name()};
  if (sandbox.is_personal) {
    make_personal(cell, resolved);
    return cell;
  }
  if (!cell.roots.empty()) cell.ids = os::subordinate_owner_of(cell.roots.front());
  auto unwanted = resolved.private_paths;
  if (const auto home = personal_home()) unwanted.push_back(*home);
  for (const auto& path : unwanted) {
    std::error_code unreachable;
    const std::string real = fs::weakly_canonical(path, unreachable);
    if (os::is_below_system_folder(real)) cell.hidden.push_back(real);
  }
  return cell;
}

}  // namespace bulkhead
