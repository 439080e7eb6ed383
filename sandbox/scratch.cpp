#include "sandbox/scratch.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/subordinate_ids.hpp"
#include "base/untrusted_tree.hpp"
#include "sandbox/own_files.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t short_enough_bytes = 40;
constexpr milliseconds turn_patience{10'000};

bool is_older(const timespec& time, milliseconds age) {
  const timestamp then{milliseconds{time.tv_sec * 1000 + time.tv_nsec / 1'000'000}};
  return then + age < wall_clock_now();
}

std::string short_name(const std::string& folder) {
  return "/tmp/bulkhead-" + std::to_string(std::hash<std::string>{}(folder) % 1'000'000'000'000);
}

/// Caches break if they lose single files, so the home goes whole, and only when it is not in use.
void tidy(const std::string& folder, milliseconds fallback) {
  const auto use = open_file(folder + "/use", O_RDONLY | O_CREAT);
  const auto noted = read_note(folder + "/use");
  const auto retention = noted ? milliseconds{noted->number("retention_ms")} : fallback;
  struct stat status {};
  ::fstat(use.get(), &status);
  if (is_older(status.st_mtim, retention) && ::flock(use.get(), LOCK_EX | LOCK_NB) == 0) {
    for (const char* name : {"/home", "/tmp", "/copies", "/usage"}) remove_tree(folder + name);
    if (link_target(short_name(folder + "/tmp"))) ::unlink(short_name(folder + "/tmp").c_str());
    return;
  }
  const auto tmp = open_if_exists(folder + "/tmp", O_PATH);
  for (const auto& name : names_in(folder + "/tmp")) {
    bool is_stale = true;
    visit_tree(tmp.get(), name, [&](int, const std::string&, const struct stat& each) {
      // A socket may be in use at any age, as may a mount point.
      is_stale = is_stale && is_older(each.st_mtim, retention) && !S_ISSOCK(each.st_mode) &&
                 !is_mount_point(each) &&
                 (S_ISDIR(each.st_mode) ||
                  (is_older(each.st_atim, retention) && is_older(each.st_ctim, retention)));
    });
    if (is_stale) visit_tree(tmp.get(), name, remove_entry, S_IRWXU);
  }
}

}  // namespace

std::string first_folder_in_tmp(std::string_view path) {
  for (const std::string_view tmp : {"/tmp", "/var/tmp"}) {
    if (is_within(path, tmp)) return std::string{path.substr(0, path.find('/', tmp.size() + 1))};
  }
  return {};
}

std::string short_name_for(const std::string& folder) {
  auto link = short_name(folder);
  if (folder.size() <= short_enough_bytes) return folder;
  [[maybe_unused]] const auto made = ::symlink(folder.c_str(), link.c_str());
  struct stat status {};
  const bool is_ours = ::lstat(link.c_str(), &status) == 0 && status.st_uid == ::getuid();
  return is_ours && link_target(link) == folder ? link : folder;
}

scratch_space::scratch_space(const confinement& cell)
    : folder_(cell.folder), retention_(cell.retention) {
  make_private_folders(folder_);
  use_ = open_file(folder_ + "/use", O_RDWR | O_CREAT);
  checked(::flock(use_.get(), LOCK_SH), folder_);
  for (const auto& [folder, mode] :
       {std::pair{tmp_of(cell), 01777}, std::pair{home_of(cell), 0700}}) {
    make_private_folders(folder);
    checked(::chmod(folder.c_str(), static_cast<mode_t>(mode)), folder);
  }
  try_writing(folder_ + "/use", record{"use"}.add("retention_ms", retention_.count()).encode());
}

descriptor scratch_space::take_turn_to_furnish() const {
  auto turn = open_file(folder_ + "/furnishing", O_RDONLY | O_CREAT);
  const auto begun = steady_clock::now();
  const auto gives_up = [&] { return elapsed_since(begun) > turn_patience; };
  return lock_unless(turn.get(), holders::one, gives_up) ? std::move(turn) : descriptor{};
}

void scratch_space::install(const std::map<std::string, std::string>& settings_copies) const {
  const auto home = open_file(folder_ + "/home", O_PATH);
  for (const auto& [path, contents] : settings_copies) try {
      auto stamp = path;
      std::ranges::replace(stamp, '/', '+');
      stamp.insert(0, folder_ + "/copies/");
      const bool is_there = contents.empty() || open_without_links(home.get(), path, O_PATH, 0);
      if (is_there && read_if_exists(stamp).value_or("") == contents) continue;
      const auto folder = make_way(home.get(), folder_of(path));
      const auto file = joined(path_of(folder.get()), name_in_folder(path));
      const auto draft = file + ".new";
      ::unlink(draft.c_str());
      write_all(open_file(draft, O_WRONLY | O_CREAT | O_EXCL).get(), contents);
      checked(::rename(draft.c_str(), file.c_str()), file);
      if (contents.empty()) ::unlink(file.c_str());
      make_private_folders(folder_ + "/copies");
      try_writing(stamp, contents);
    } catch (const std::system_error&) {
      // The disk is full, or a command has closed the way. Neither may stop the next command.
    }
}

void scratch_space::note_use() const {
  ::futimens(use_.get(), nullptr);
}

void scratch_space::tidy_if_due() const {
  const std::string all{folder_of(folder_)};
  if (name_in_folder(all) != "sandboxes") return;
  const acting_as self{process_ids()};  // This is for all tenants.
  const auto stamp = all + "/tidied";
  struct stat status {};
  const bool is_first = ::stat(stamp.c_str(), &status) != 0;
  if (!is_first &&
      !is_older(status.st_mtim, std::min<milliseconds>(retention_, std::chrono::days{1})))
    return;
  try_writing(stamp, "\n");
  if (is_first) return;
  run_as_orphan([&] {
    close_all_but({});
    for (const auto& name : names_in(all)) {
      if (::access(joined(all, name + "/tmp").c_str(), F_OK) == 0)
        tidy(joined(all, name), retention_);
    }
  });
}

}  // namespace bulkhead::os
