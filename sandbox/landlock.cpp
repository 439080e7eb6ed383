#include "sandbox/landlock.hpp"

#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint64_t reading =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t everything = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;
constexpr std::uint64_t of_files =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;

/// From this version on, signals and abstract sockets can be kept inside.
constexpr long scopes_version = 6;
constexpr std::uint64_t both_scopes = 3;

/// As `landlock_ruleset_attr` in the headers of that version.
struct ruleset_attributes {
  std::uint64_t handled_access_fs;
  std::uint64_t handled_access_net;
  std::uint64_t scoped;
};

long version() {
  return ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

void restrict(const std::vector<access_rule>& rules,
              std::uint64_t (*rights_of)(const access_rule&)) {
  const ruleset_attributes attributes{everything, 0, version() >= scopes_version ? both_scopes : 0};
  const descriptor ruleset{static_cast<int>(checked(
      ::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0), "landlock"))};
  for (const auto& rule : rules) {
    auto rights = rights_of(rule);
    const auto entry =
        rights == 0 ? descriptor{} : open_without_links(AT_FDCWD, rule.path, O_PATH, 0);
    struct stat status {};
    if (::fstat(entry.get(), &status) != 0) continue;
    if (!S_ISDIR(status.st_mode)) rights &= of_files;
    const landlock_path_beneath_attr beneath{rights, entry.get()};
    checked(
        ::syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &beneath, 0),
        rule.path);
  }
  checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "landlock");
}

}  // namespace

bool has_landlock() {
  return version() >= 2;
}

bool has_landlock_scopes() {
  return version() >= scopes_version;
}

void restrict_to_view(const view& shown, const confinement& cell) {
  auto rules = shown.access.rules();
  if (cell.changes) rules.push_back({cell.changes->folder, access_level::write});
  restrict(rules, [](const access_rule& rule) -> std::uint64_t {
    if (rule.path == "/proc") return of_files | reading;  // A debugger writes to its child there.
    return rule.level > access_level::read    ? everything
           : rule.level == access_level::read ? reading
                                              : 0;
  });
}

void restrict_to_reading(const view& shown) {
  restrict(shown.access.rules(), [](const access_rule& rule) -> std::uint64_t {
    return rule.level >= access_level::read && rule.path != "/dev/pts" ? reading : 0;
  });
}

}  // namespace bulkhead::os
