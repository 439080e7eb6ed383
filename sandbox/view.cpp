#include "sandbox/view.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/network/host_list.hpp"
#include "sandbox/scratch.hpp"
#include "sandbox/start_up_files.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint32_t first_resolver = 0x7F40'0000;  // 127.64.0.0, with room for every pid.

/// Without these, each retries a refused host for a minute, and then blames a proxy.
constexpr std::array retry_counts{"CARGO_NET_RETRY", "CONDA_REMOTE_MAX_RETRIES", "PIP_RETRIES",
                                  "UV_HTTP_RETRIES", "npm_config_fetch_retries"};

constexpr std::array<std::pair<const char*, const char*>, 11> places_in_home{
    {{"CARGO_HOME", ".cargo"},
     {"CONDARC", ".condarc"},
     {"GIT_CONFIG_GLOBAL", ".gitconfig"},
     {"GOPATH", "go"},
     {"GRADLE_USER_HOME", ".gradle"},
     {"XDG_CACHE_HOME", ".cache"},
     {"XDG_CONFIG_HOME", ".config"},
     {"XDG_DATA_HOME", ".local/share"},
     {"XDG_STATE_HOME", ".local/state"},
     {"npm_config_cache", ".npm"},
     {"npm_config_userconfig", ".npmrc"}}};

bool is_there(const std::string& path) {
  return static_cast<bool>(open_without_links(AT_FDCWD, path, O_PATH, 0));
}

void require_root(const std::string& path) {
  if (is_there(path)) return;
  const std::string cause = errno == ELOOP ? "A link has taken its place" : std::strerror(errno);
  throw std::runtime_error{
      "The sandbox cannot show " + path + ": " + cause + ". " +
      (errno == EACCES ? "Run the server as its owner (`user`)."
                       : "Put back that root, or change the settings and restart the server.")};
}

/// What is written in a folder of /tmp that leads to something shown would not reach the user's
/// own.
void refuse_folders_around_roots(view& shown) {
  std::vector<std::string> folders;
  for (const auto& rule : shown.access.rules()) {
    if (rule.level != access_level::hidden) folders.push_back(first_folder_in_tmp(rule.path));
  }
  for (const auto& folder : folders) {
    if (shown.access.at(folder) == access_level::scratch)
      shown.access.add(folder, access_level::hidden);
  }
}

void add_variables(view& shown, const confinement& cell) {
  auto& variables = shown.variables;
  variables[sandbox_variable] = name_of(shown.kind);
  if (!reaches_every_public_host(cell.network)) {
    for (const char* name : retry_counts) variables[name] = "0";
  }
  if (::getuid() == 0) variables["TAR_OPTIONS"] = "--no-same-owner";  // Root can give nothing away.
  if (shown.tmp != "/tmp")
    variables["TMPDIR"] = variables["TMUX_TMPDIR"] =
        cell.is_personal() ? short_name_for(shown.tmp) : shown.tmp;
  if (shown.kind == sandbox_kind::landlock) {
    variables["GIT_CONFIG_NOSYSTEM"] = "1";
    // There is no UDP, and the resolver would know a name with any of the machine's search domains.
    variables["RES_OPTIONS"] = "use-vc ndots:0";
  }
  if (!shown.is_home_apart()) return;
  for (const auto& [name, place] : places_in_home)
    variables[name] = joined(shown.private_home, place);
}

}  // namespace

view::view(const confinement& cell, sandbox_kind kind)
    : kind(kind),
      access(cell),
      links(cell.aliases),
      home(cell.is_personal() ? cell.home : sandbox_home),
      resolver(ip_address::v4(first_resolver + static_cast<std::uint32_t>(::getpid()))),
      network(cell.network),
      has_share(cell.share) {
  for (const auto* roots : {&cell.roots, &cell.read_roots}) {
    for (const auto& path : *roots) {
      if (!access.is_writable(folder_of(path))) require_root(path);
    }
  }
  for (const auto& rule : access.rules()) {
    if (rule.level != access_level::hidden) depend_on(rule.path);
  }
  if (cell.changes) depend_on(cell.changes->folder + "/pool");
  add_scratch(cell);
  add_system_files(*this, cell);
  if (cell.is_personal()) {
    if (access.lies_in_shown_folder(home)) {
      for (const char* name : {"", ".config", ".ssh"}) depend_on_contents(joined(home, name));
      for (const auto& path : files_run_at_start(home)) depend_on_contents(path);
    }
    protect_users_files(access, cell);
    add_toolchains(*this, cell);
    add_user_settings(*this);
    for (const auto& root : cell.roots) add_own_repository(*this, cell, root);
    // A change to the private copy would look like one to the user's own.
    for (const char* name : start_up_files) {
      if (!is_home_apart()) access.add(joined(home, name), access_level::hidden);
    }
    if (is_system_folder(access.rule_for(home).path)) access.add(home, access_level::hidden);
  }
  if (kind == sandbox_kind::namespaces) refuse_folders_around_roots(*this);
  add_network_settings(*this, cell);
  add_variables(*this, cell);
}

void view::add_scratch(const confinement& cell) {
  const auto add = [&](const std::string& path, const std::string& source) {
    access.add({path, access_level::scratch, false, source});
    depend_on(source);
    return path;
  };
  if (kind == sandbox_kind::landlock) {
    tmp = access.is_writable("/tmp") ? "/tmp" : add(tmp_of(cell), tmp_of(cell));
    private_home = add(home_of(cell), home_of(cell));
    return;
  }
  tmp = "/tmp";
  for (const char* path : {"/tmp", "/var/tmp"}) {
    if (!access.lies_in_shown_folder(path)) add(path, tmp_of(cell));
  }
  const bool is_home_taken = home == "/" || home == tmp || access.lies_in_shown_folder(home);
  private_home = add(is_home_taken ? "/.home" : home, home_of(cell));
}

bool view::is_current() const {
  return std::ranges::all_of(sources_, [](const source& each) {
    return state_of(each.path, each.has_contents) == each.state;
  });
}

void view::show(const std::string& path) {
  if (!is_within(path, "/etc")) depend_on(path);
  const auto real = access.trusted_path(path);
  if (!real || (is_within(home, *real) && !is_system_folder(*real))) return;
  const auto& rule = access.rule_for(*real);
  const bool is_secret = rule.level == access_level::hidden && rule.path != "/";
  if (is_secret || rule.is_granted) return;
  if (rule.level != access_level::write &&
      (rule.level != access_level::read || is_within(*real, home)))
    access.add(*real, access_level::read);
  if (*real != path) links.push_back({path, *real});
}

view::entry_state view::state_of(const std::string& path, bool with_contents) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  const auto identity = static_cast<std::int64_t>(status.st_ino ^ (status.st_dev << 32));
  if (!with_contents) return {identity};
  return {identity, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace bulkhead::os
