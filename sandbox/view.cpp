#include "sandbox/view.hpp"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>
#include <set>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array system_folders{"/usr",   "/bin",   "/sbin",   "/lib",
                                    "/lib32", "/lib64", "/libx32", "/opt"};

/// What toolchains need. Files in which people put tokens, such as npmrc and gitconfig, are not
/// here.
constexpr std::array shown_of_etc{"alternatives",
                                  "debian_version",
                                  "fonts",
                                  "gnucobol",
                                  "groff",
                                  "inputrc",
                                  "ld.so.cache",
                                  "ld.so.conf",
                                  "ld.so.conf.d",
                                  "locale.alias",
                                  "localtime",
                                  "lsb-release",
                                  "manpath.config",
                                  "mime.types",
                                  "maven/logging",
                                  "maven/m2.conf",
                                  "mtab",
                                  "os-release",
                                  "perl",
                                  "php",
                                  "protocols",
                                  "R",
                                  "services",
                                  "ssl/certs",
                                  "ssl/openssl.cnf",
                                  "texmf",
                                  "timezone"};
constexpr std::array versioned_in_etc{"java-*", "fpc*.cfg"};

class mount_list {
 public:
  void add(std::initializer_list<std::string> words) { options.insert(options.end(), words); }

  /// Read-only, if it exists. A link stays a link.
  void show(const std::string& path) {
    placed.push_back(path);
    if (const auto target = link_target(path)) {
      add({"--symlink", *target, path});
    } else if (::access(path.c_str(), F_OK) == 0) {
      add({"--ro-bind", path, path});
    }
  }

  /// An empty folder that can take mounts until `seal`.
  void cover(const std::string& folder) {
    if (covers_.insert(folder).second) add({"--tmpfs", folder});
  }

  /// Bubblewrap makes the folders that lead to `path`, and old versions follow links as they do.
  /// So none may be a folder that a command can replace.
  void secure_way_to(const std::string& path) {
    for (const std::string writable : {"/tmp", "/var/tmp", sandbox_home}) {
      if (!is_within(path, writable)) continue;
      const auto rest = below(path, writable);
      const auto first = rest.substr(0, rest.find('/'));
      if (first != rest) cover(joined(writable, first));
    }
  }

  void seal() {
    for (const auto& folder : covers_) add({"--remount-ro", folder});
    add({"--remount-ro", "/"});
  }

  std::vector<std::string> options;
  std::vector<std::string> placed;

 private:
  std::set<std::string> covers_;
};

void show_etc(mount_list& mounts, const confinement& cell) {
  std::vector<std::string> names{shown_of_etc.begin(), shown_of_etc.end()};
  const std::unique_ptr<DIR, int (*)(DIR*)> etc{::opendir("/etc"), ::closedir};
  while (const auto* entry = etc ? ::readdir(etc.get()) : nullptr) {
    for (const char* pattern : versioned_in_etc) {
      if (::fnmatch(pattern, entry->d_name, 0) == 0) names.emplace_back(entry->d_name);
    }
  }
  for (const auto& name : names) {
    if (const auto path = joined("/etc", name); !is_within_any(path, cell.read_roots))
      mounts.show(path);
  }
}

void hide(mount_list& mounts, const confinement& cell) {
  std::vector<std::string> covered;
  for (const auto& path : std::set(cell.hidden.begin(), cell.hidden.end())) {
    struct stat status {};
    if (is_within_any(path, covered) || is_within_any(path, cell.roots) ||
        ::lstat(path.c_str(), &status) != 0)
      continue;
    if (S_ISDIR(status.st_mode)) mounts.cover(path);
    if (S_ISREG(status.st_mode)) mounts.add({"--ro-bind", "/dev/null", path});
    covered.push_back(path);
  }
}

void show_roots(mount_list& mounts, const confinement& cell) {
  auto& placed = mounts.placed;
  for (const auto& [path, is_writable] : mounted_roots(cell)) {
    if (!is_within_any(path, placed)) mounts.secure_way_to(path);
    mounts.add({is_writable ? "--bind" : "--ro-bind", path, path});
    placed.push_back(path);
  }
  for (const auto& [path, contents] : made_up_files(cell)) placed.push_back(path);
  for (const auto& alias : cell.aliases) {
    const auto collides = [&](const auto& path) {
      return is_within(alias.link, path) || is_within(path, alias.link);
    };
    if (is_made_inside(alias) || std::any_of(placed.begin(), placed.end(), collides)) continue;
    mounts.secure_way_to(alias.link);
    mounts.add({"--symlink", alias.target, alias.link});
    placed.push_back(alias.link);
  }
}

}  // namespace

bool is_below_system_folder(std::string_view path) {
  return std::any_of(system_folders.begin(), system_folders.end(), [&](std::string_view folder) {
    return path != folder && is_within(path, folder);
  });
}

std::vector<mounted_root> mounted_roots(const confinement& cell) {
  std::map<std::string, bool> is_writable;
  for (const auto& path : cell.read_roots) is_writable[path] = false;
  for (const auto& path : cell.roots) is_writable[path] = true;
  std::vector<mounted_root> mounted;
  for (const auto& wanted : is_writable) {
    const auto covers_it = [&](const mounted_root& outer) {
      return is_within(wanted.first, outer.path) && (outer.is_writable || !wanted.second);
    };
    if (std::none_of(mounted.begin(), mounted.end(), covers_it))
      mounted.push_back({wanted.first, wanted.second});
  }
  return mounted;
}

std::string identity_of(const mounted_root& root) {
  const auto opened = open_without_links(AT_FDCWD, root.path, O_PATH, 0);
  struct stat status {};
  if (opened && ::fstat(opened.get(), &status) == 0)
    return std::to_string(status.st_dev) + ':' + std::to_string(status.st_ino);
  const std::string cause = errno == ELOOP ? "A link has taken its place" : std::strerror(errno);
  throw std::runtime_error{
      "The sandbox cannot show " + root.path + ": " + cause + ". " +
      (errno == EACCES ? "Run the server as its owner (`user`)."
                       : "Put back that root, or change the settings and restart the server.")};
}

bool is_made_inside(const path_alias& alias) {
  return is_within(alias.link, sandbox_home) || folder_of(alias.link) == "/tmp" ||
         folder_of(alias.link) == "/var/tmp";
}

std::vector<std::string> system_mount_options() {
  mount_list mounts;
  for (const char* folder : system_folders) mounts.show(folder);
  return std::move(mounts.options);
}

std::vector<std::string> mount_options(const confinement& cell, const std::string& terminal) {
  mount_list mounts;
  for (const char* folder : system_folders) mounts.show(folder);
  show_etc(mounts, cell);
  mounts.show("/sys/devices/system/cpu");
  mounts.add({"--proc", "/proc", "--dev", "/dev"});
  // Root's id alone is enough to write many of these.
  if (::getuid() == 0) mounts.add({"--ro-bind", "/proc/sys", "/proc/sys"});
  if (!terminal.empty()) mounts.add({"--dev-bind", terminal, sandbox_terminal});
  mounts.add({"--bind", tmp_of(cell), "/tmp", "--bind", tmp_of(cell), "/var/tmp"});
  mounts.add({"--bind", home_of(cell), sandbox_home});
  hide(mounts, cell);
  show_roots(mounts, cell);
  mounts.seal();
  return std::move(mounts.options);
}

std::map<std::string, std::string> made_up_files(const confinement& cell) {
  const auto uid = std::to_string(::getuid());
  const auto gid = std::to_string(::getgid());
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return {
      {"/etc/passwd", cell.user + ":x:" + uid + ':' + gid + ':' + cell.user + ':' + sandbox_home +
                          ":/bin/bash\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"},
      {"/etc/group", cell.group + ":x:" + gid + ":\nnogroup:x:65534:\n"},
      {"/etc/hosts", "127.0.0.1 localhost " + std::string{host.data()} + "\n::1 localhost\n"},
      {"/etc/nsswitch.conf", cell.has_network ? "hosts: files dns\n" : "hosts: files\n"},
      {"/etc/resolv.conf", "nameserver 10.0.2.3\n"}};  // Slirp4netns passes it on to the machine's.
}

}  // namespace bulkhead::os
