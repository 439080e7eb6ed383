// Changes are plain files, since a keeper writes them with no server, and LMDB never gives space
// back to a disk that runs low.

#include "changes/store/store.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>
#include <unordered_set>

#include "base/path.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::uint64_t block_bytes = 4 * kib;
constexpr std::uint64_t bytes_of_names = 256;
constexpr std::uint64_t ample_free_bytes = 512 * mib;
constexpr std::uint64_t shares_of_small_disk = 16;
constexpr std::size_t usage_digits = 20;
constexpr std::string_view unknown_change_file = "unknown";  // Only its time counts.
/// No change takes this long to write its heading.
constexpr std::int64_t stray_after_ns = 60'000'000'000;

file_state state_at(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 ? file_state::of(status) : file_state{};
}

bool is_copy(std::string_view name) {
  return content_in(name).size() >= digest_letters;
}

os::descriptor open_store(const std::string& folder) {
  provide_store(folder);
  return os::descriptor{::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
}

}  // namespace

void provide_store(const std::string& folder) try {
  if (::access((folder + "/pool").c_str(), F_OK) == 0) return;
  os::make_private_folders(folder);
  const std::array<timespec, 2> never{};
  ::futimens(os::open_file(os::joined(folder, unknown_change_file), O_WRONLY | O_CREAT).get(),
             never.data());
  os::make_private_folders(folder + "/pool");
} catch (const std::system_error&) {
  // A full disk must not keep a command from freeing it.
}

std::uint64_t bytes_of_copy(std::uint64_t length) {
  return (length + block_bytes - 1) / block_bytes * block_bytes + bytes_of_names;
}

store::store(change_keeping keeping, std::vector<std::string> repositories)
    : keeping(std::move(keeping)),
      files(this->keeping, std::move(repositories)),
      folder_(open_store(this->keeping.folder)),
      path_(os::path_of(folder_.get())) {}

std::string store::path(std::string_view name, std::string_view inside) const {
  return os::joined(os::joined(path_, name), inside);
}

std::vector<listed_change> store::list() const {
  std::vector<listed_change> all;
  for (const auto& name : os::names_in(path_)) {
    if (!is_change_id(name)) continue;
    const auto steps = path(name, journal_file);
    if (auto head = heading_in(steps); head && head->id == name)
      all.push_back({std::move(*head), state_at(steps).modified_ns});
  }
  std::ranges::sort(all, {}, [](const listed_change& each) { return each.head.started_ns; });
  return all;
}

bool store::is_open(const std::string& id) const {
  const auto steps = os::open_if_exists(path(id, journal_file), O_RDONLY);
  return steps && os::is_locked(steps);
}

void store::note_unknown_change(std::int64_t time_ns) const {
  const std::array times{timespec_of(time_ns), timespec_of(time_ns)};
  if (time_ns > last_unknown_change_ns())
    ::utimensat(AT_FDCWD, path(unknown_change_file).c_str(), times.data(), 0);
}

std::int64_t store::last_unknown_change_ns() const {
  const auto note = state_at(path(unknown_change_file));
  return note.exists() ? note.modified_ns : INT64_MAX;
}

std::string store::copy_of(const file_state& state) const {
  if (!state.is_file() || state.content.empty()) return {};
  std::vector<std::string> places;
  if (state.change_id) {
    places = {path(*state.change_id, state.content),
              path(*state.change_id, std::string{output_prefix} + state.content)};
  }
  // The name of a large copy may have passed to other contents.
  if (state.is_small()) places.push_back(pooled(state.content));
  const auto found = std::ranges::find_if(places, [&](const std::string& each) {
    const auto copy = state_at(each);
    return copy.exists() && copy.size == state.length();  // A power cut may have emptied it.
  });
  return found == places.end() ? "" : *found;
}

std::function<reliance(const effect&)> store::reliance_on(const std::string& id) const {
  const auto listed = os::names_in(path(id));
  return [names =
              std::unordered_set<std::string>{listed.begin(), listed.end()}](const effect& made) {
    auto most = reliance::nothing;
    for (const auto& each : made.edits) {
      const auto& [before, after] = each;
      if (before.start > 0 && after.start != before.start && !each.leaves_content())
        return reliance::missing_copy;  // It was opened to be appended to, and then overwritten.
      if (!each.needs_copy()) continue;
      const bool is_own = is_copy(before.content) && names.contains(before.content);
      if (!is_own && !names.contains(std::string{output_prefix} + before.content))
        return reliance::missing_copy;
      most = std::max(most, is_own ? reliance::own_copy : reliance::output_copy);
    }
    return most;
  };
}

std::int64_t store::spare_disk_bytes() const {
  struct statvfs disk {};
  os::checked(::fstatvfs(folder_.get(), &disk), keeping.folder);
  if (disk.f_blocks == 0) return INT64_MAX;  // It has no bound.
  const auto left_to_others =
      keeping.limits.jobs_free_bytes +
      std::min<std::uint64_t>(ample_free_bytes,
                              disk.f_blocks * disk.f_frsize / shares_of_small_disk);
  return static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize - left_to_others);
}

store::usage::usage(const store& counted, os::if_busy choice)
    : store_(counted),
      file_(os::lock_file(counted.path("usage"), choice)),
      bytes_(std::strtoull(os::read_at(file_.get(), 0, usage_digits).c_str(), nullptr, 10)) {}

store::usage::~usage() {
  auto digits = std::to_string(bytes_);
  digits.insert(0, usage_digits - digits.size(), '0');
  // If a full disk refuses this, then it has refused what it counts as well.
  [[maybe_unused]] const auto written = ::pwrite(file_.get(), digits.data(), digits.size(), 0);
}

void store::usage::remove_copy(const std::string& id, const std::string& name) {
  const auto own = store_.path(id, name);
  const auto pooled = store_.pooled(content_in(name));
  const auto copy = state_at(own);
  if (::unlink(own.c_str()) != 0) return;
  const auto left = state_at(pooled);
  const bool is_pooled = left.inode == copy.inode;
  if (is_pooled && left.names == 1) ::unlink(pooled.c_str());
  if ((is_pooled ? left.names : copy.names) == 1) subtract(bytes_of_copy(copy.size));
}

void store::usage::remove_copies(const std::string& id,
                                 const std::function<bool(std::string_view)>& goes) {
  for (const auto& name : os::names_in(store_.path(id))) {
    if (is_copy(name) && goes(name)) remove_copy(id, name);
  }
}

void store::usage::remove_change(const std::string& id) {
  const auto steps = store_.path(id, journal_file);
  subtract(state_at(steps).size + bytes_per_change);
  ::unlink(steps.c_str());  // First, so that nobody finds half a change.
  remove_copies(id, [](std::string_view) { return true; });
  for (const auto& name : os::names_in(store_.path(id))) ::unlink(store_.path(id, name).c_str());
  ::rmdir(store_.path(id).c_str());
}

void store::usage::count_again() {
  std::uint64_t total = 0;
  for (const auto& id : os::names_in(store_.path_)) {
    if (!is_change_id(id)) continue;
    const auto steps = state_at(store_.path(id, journal_file));
    if (!heading_in(store_.path(id, journal_file)) && steps.modified_ns + stray_after_ns < now_ns())
      remove_change(id);
    if (steps.exists()) total += steps.size + bytes_per_change;
    for (const auto& name : os::names_in(store_.path(id))) {
      const auto copy = state_at(store_.path(id, name));
      if (is_copy(name) && copy.inode != state_at(store_.pooled(content_in(name))).inode)
        total += bytes_of_copy(copy.size);
    }
  }
  for (const auto& name : os::names_in(store_.pooled({}))) {
    const auto copy = state_at(store_.pooled(name));
    if (copy.names > 1 || ::unlink(store_.pooled(name).c_str()) != 0)
      total += bytes_of_copy(copy.size);
  }
  bytes_ = total;
}

void write_summary(const store& kept, const std::string& id, const summary& told) {
  const auto path = kept.path(id, summary_file);
  const auto draft = path + ".new";
  ::unlink(path.c_str());  // An old one must not outlast a failure.
  os::write_all(os::open_file(draft, O_WRONLY | O_CREAT | O_TRUNC).get(), told.encode());
  os::checked(::rename(draft.c_str(), path.c_str()), path);
}

std::string_view content_in(std::string_view name) {
  return name.substr(name.starts_with(output_prefix) ? output_prefix.size() : 0);
}

}  // namespace bulkhead::changes
