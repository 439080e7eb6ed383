#include "base/user.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"

namespace bulkhead::os {
namespace {

/// `usual` is absolute, or below the home folder.
std::filesystem::path xdg_folder(const char* variable, const std::filesystem::path& usual) {
  const char* value = std::getenv(variable);
  if (value != nullptr && *value == '/') return value;  // XDG says to ignore a relative one.
  return usual.is_absolute() ? usual : home_folder() / usual;
}

}  // namespace

std::string home_folder() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
  const passwd* entry = ::getpwuid(::geteuid());
  if (entry == nullptr) throw std::runtime_error{"HOME is not set and this user has no home"};
  return entry->pw_dir;
}

std::string user_name() {
  const passwd* entry = ::getpwuid(::geteuid());
  return entry != nullptr ? entry->pw_name : std::to_string(::geteuid());
}

std::string group_name() {
  const group* entry = ::getgrgid(::getegid());
  return entry != nullptr ? entry->gr_name : std::to_string(::getegid());
}

std::filesystem::path config_home() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}

std::filesystem::path state_home() {
  return xdg_folder("XDG_STATE_HOME", ".local/state");
}

std::filesystem::path runtime_home() {
  return xdg_folder("XDG_RUNTIME_DIR", "/run/user/" + std::to_string(::geteuid()));
}

std::string expand_home(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? home_folder() + path.substr(1) : path;
}

void become_user(const std::string& name, user_change extent) {
  const passwd* entry = ::getpwnam(name.c_str());
  if (entry == nullptr) throw std::runtime_error{"there is no user " + in_quotes(name)};
  if (entry->pw_uid == ::geteuid()) return;
  if (::geteuid() != 0) throw std::runtime_error{"only root can become " + in_quotes(name)};
  const uid_t uid = entry->pw_uid;
  const gid_t gid = entry->pw_gid;
  ::setenv("HOME", entry->pw_dir, 1);
  ::setenv("USER", name.c_str(), 1);
  ::setenv("LOGNAME", name.c_str(), 1);
  for (const char* of_root : {"XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME",
                              "XDG_DATA_HOME", "XDG_RUNTIME_DIR"}) {
    ::unsetenv(of_root);
  }
  checked(::initgroups(name.c_str(), gid), "initgroups");
  const bool for_good = extent == user_change::for_good;
  checked(for_good ? ::setgid(gid) : ::setegid(gid), "setgid");
  checked(for_good ? ::setuid(uid) : ::seteuid(uid), "setuid");
}

void hide_from_same_user() {
  checked(::prctl(PR_SET_DUMPABLE, 0), "prctl");
}

}  // namespace bulkhead::os
