#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/path.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array system_folders{"/usr",   "/bin",    "/sbin", "/lib",      "/lib32",
                                    "/lib64", "/libx32", "/opt",  "/nix/store"};

/// What toolchains need. Files in which people put tokens, such as npmrc and gitconfig, are not
/// here.
constexpr std::array shown_of_etc{"R",
                                  "alternatives",
                                  "chromium",
                                  "chromium.d",
                                  "crypto-policies",
                                  "debian_version",
                                  "fonts",
                                  "fpc*.cfg",
                                  "gdb",
                                  "gnucobol",
                                  "groff",
                                  "inputrc",
                                  "java-*",
                                  "ld.so.cache",
                                  "ld.so.conf",
                                  "ld.so.conf.d",
                                  "locale.alias",
                                  "localtime",
                                  "lsb-release",
                                  "magic",
                                  "manpath.config",
                                  "maven/logging",
                                  "maven/m2.conf",
                                  "mime.types",
                                  "os-release",
                                  "perl",
                                  "php",
                                  "pki/ca-trust",
                                  "pki/tls/certs",
                                  "protocols",
                                  "python3*",
                                  "services",
                                  "ssl/certs",
                                  "ssl/openssl.cnf",
                                  "terminfo",
                                  "texmf",
                                  "timezone"};

constexpr std::array common_devices{"/dev/full", "/dev/null",    "/dev/random",
                                    "/dev/tty",  "/dev/urandom", "/dev/zero"};

/// They stand in for files that would list the machine's users and hosts.
std::map<std::string, std::string> name_files(const confinement& cell, const view& shown) {
  const auto ids = cell.ids.value_or(user_ids{::getuid(), ::getgid()});
  const auto uid = std::to_string(ids.user);
  const auto gid = std::to_string(ids.group);
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return {{"/etc/passwd", cell.user + ":x:" + uid + ':' + gid + ':' + cell.user + ':' + shown.home +
                              ":/bin/bash\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"},
          {"/etc/group", cell.group + ":x:" + gid + ":\nnogroup:x:65534:\n"},
          {"/etc/hosts", "127.0.0.1 localhost " + std::string{host.data()} + "\n::1 localhost\n"},
          {"/etc/nsswitch.conf", "hosts: files dns\n"},
          {"/etc/resolv.conf", "nameserver " + shown.resolver.text() + '\n'}};
}

void add_devices(view& shown, const confinement& cell) {
  for (const char* path : common_devices) shown.access.add(path, access_level::device);
  for (const auto& pattern : cell.devices) {
    shown.depend_on_contents(std::string{folder_of(pattern)});
    for (const auto& path : paths_matching(pattern)) {
      const auto real = real_path(path).value_or("");
      if (is_within(real, "/dev") && real != "/dev") shown.access.add(real, access_level::device);
      if (real != path) shown.links.push_back({path, real});
    }
  }
  if (cell.devices.empty()) return shown.show("/sys/devices/system/cpu");
  // Drivers' libraries look for their hardware there. A tenant must not reach the control groups.
  if (!cell.needs_namespaces) return shown.show("/sys");
  for (const char* name : {"bus", "class", "dev", "devices", "module"})
    shown.show(joined("/sys", name));
}

}  // namespace

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_NOMAGIC, nullptr, &found);
  std::vector<std::string> paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  ::globfree(&found);
  return paths;
}

bool is_below_system_folder(std::string_view path) {
  return std::ranges::any_of(system_folders, [&](std::string_view folder) {
    return path != folder && is_within(path, folder);
  });
}

bool is_system_folder(std::string_view path) {
  return is_below_system_folder(joined(path, "any"));
}

void add_system_files(view& shown, const confinement& cell) {
  for (const char* folder : system_folders) shown.show(folder);
  for (const char* pattern : shown_of_etc) {
    for (const auto& path : paths_matching(joined("/etc", pattern))) shown.show(path);
  }
  add_devices(shown, cell);
  shown.access.add("/proc", access_level::read);
  auto names = name_files(cell, shown);
  if (shown.kind == sandbox_kind::landlock) {
    for (const auto& [path, contents] : names) shown.show(path);
    shown.access.add("/dev/ptmx", access_level::device);
    shown.access.add("/dev/pts", access_level::shared);
    shown.access.add("/dev/shm", access_level::shared);
    return;
  }
  std::erase_if(names, [&](const auto& each) { return shown.access.shows(each.first); });
  shown.made_up_files = std::move(names);
  shown.access.add("/dev/pts", access_level::device);
  shown.access.add("/dev/shm", access_level::scratch);
  shown.links.insert(shown.links.end(), {{"/dev/fd", "/proc/self/fd"},
                                         {"/dev/ptmx", "pts/ptmx"},
                                         {"/dev/stdin", "/proc/self/fd/0"},
                                         {"/dev/stdout", "/proc/self/fd/1"},
                                         {"/dev/stderr", "/proc/self/fd/2"},
                                         {"/etc/mtab", "/proc/mounts"}});
}

}  // namespace bulkhead::os
