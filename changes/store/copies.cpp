#include "changes/store/copies.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/file_copy.hpp"
#include "base/lease.hpp"
#include "base/path.hpp"
#include "base/random_id.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

constexpr int max_compared_copies = 8;

/// Another name or a descriptor could go on writing it.
bool can_be_own_copy(const os::descriptor& file, const file_state& state) {
  return state.names == 1 && state.start == 0 && (state.mode & S_IRUSR) != 0 &&
         os::has_writer(file.get()) == false;
}

}  // namespace

copies::copies(const store& kept, std::string id, room& share)
    : store_(kept),
      id_(std::move(id)),
      room_(share),
      own_(os::open_file(kept.path(id_), O_RDONLY | O_DIRECTORY)),
      pool_(os::open_file(kept.pooled({}), O_PATH | O_DIRECTORY)) {}

std::string copies::keep(const os::descriptor& file, file_state& state, std::string_view bytes,
                         keep_order order) {
  if (state.length() == 0) return {};
  if (order.is_output && order.right == claim::on_ignored && !has_ignored_) {
    os::open_file(store_.path(id_, ignored_mark), O_WRONLY | O_CREAT);
    has_ignored_ = true;
  }
  const std::string prefix{order.is_output ? output_prefix : ""};
  const auto cost = bytes_of_copy(state.length());
  const bool fits = room_.can_hold(cost) || order.right == claim::regardless;
  if (cost > store_.keeping.limits.max_bytes && !fits && !order.is_for_rollback) return {};
  const bool is_kept =
      state.is_small() ? link_from_pool(state, prefix) : find_equal(file, state, prefix);
  auto name = prefix + state.content;
  if (!is_kept && !fits && !order.is_for_rollback) return {};
  if (!is_kept && !fits) surplus_.insert(name);
  // A file that is its own copy is as safe on the disk as it was before.
  if (!is_kept && order.is_leaving && can_be_own_copy(file, state) && link_as(file, name)) {
    if (room_.take(cost, order.right, false)) return name;
    ::unlinkat(own_.get(), name.c_str(), 0);
    return {};
  }
  if (order.right >= claim::on_oldest && unsynced_.size() <= max_single_syncs)
    unsynced_.insert(name);
  if (is_kept || ::faccessat(own_.get(), name.c_str(), F_OK, 0) == 0 ||
      !room_.take(cost, order.right))
    return {};
  try {
    write(file, state, bytes, store_.path(id_, name));
    confirm(name, true);
  } catch (const std::system_error&) {
    take_back(name, cost);
    if (order.right == claim::regardless) throw;
  }
  return {};
}

void copies::take_back(const std::string& name, std::uint64_t cost) const {
  ::unlinkat(own_.get(), name.c_str(), 0);
  store::usage{store_}.subtract(cost);
}

bool copies::link_as(const os::descriptor& file, const std::string& name) const {
  return ::linkat(AT_FDCWD, os::path_of(file.get()).c_str(), own_.get(), name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

void copies::write(const os::descriptor& file, const file_state& state, std::string_view bytes,
                   const std::string& own) const {
  const auto copy = os::open_file(own, O_WRONLY | O_CREAT | O_EXCL);
  const auto shown = "a copy in " + store_.keeping.folder;
  if (state.is_small()) return os::write_all(copy.get(), bytes, shown);
  os::append_copy(file.get(), state.start, state.length(), copy.get(), shown);
}

void copies::confirm(const std::string& name, bool has_left) {
  if (has_left) {
    // If another change was quicker, ours is only not found by later ones.
    [[maybe_unused]] const auto made =
        ::linkat(own_.get(), name.c_str(), pool_.get(), std::string{content_in(name)}.c_str(), 0);
  } else if (struct stat status{}; ::fstatat(own_.get(), name.c_str(), &status, 0) == 0) {
    take_back(name, bytes_of_copy(static_cast<std::uint64_t>(status.st_size)));
  }
}

bool copies::link_from_pool(const file_state& state, const std::string& prefix) const {
  const auto* pooled = state.content.c_str();
  struct stat status {};
  if (::fstatat(pool_.get(), pooled, &status, 0) != 0) return false;
  if (std::cmp_equal(status.st_size, state.length()))
    return ::linkat(pool_.get(), pooled, own_.get(), (prefix + pooled).c_str(), 0) == 0 ||
           errno == EEXIST;
  ::unlinkat(pool_.get(), pooled, 0);  // A power cut has emptied it.
  return false;
}

bool copies::has_copy(const std::string& content) const {
  return ::faccessat(own_.get(), content.c_str(), F_OK, 0) == 0 ||
         ::faccessat(own_.get(), (std::string{output_prefix} + content).c_str(), F_OK, 0) == 0;
}

/// Large files with one sample are numbered, and compared byte for byte.
bool copies::find_equal(const os::descriptor& file, file_state& state,
                        const std::string& prefix) const {
  const auto sample = state.content.substr(0, digest_letters) + '-';
  for (int number = 0; number < max_compared_copies; ++number) {
    state.content = sample + std::to_string(number);
    const auto other = os::open_if_exists(store_.pooled(state.content), O_RDONLY);
    if (!other && !has_copy(state.content)) return false;
    if (!other || !is_copy_of(file.get(), state.start, state.length(), other.get())) continue;
    if (link_as(other, prefix + state.content)) return true;
    const auto ours = os::open_if_exists(store_.path(id_, prefix + state.content), O_PATH);
    if (ours && os::status_of(ours.get()).st_ino == os::status_of(other.get()).st_ino) return true;
  }
  state.content = sample + os::random_token(8);
  return false;
}

void copies::share(const std::string& path, file_state& state, bool is_output) {
  // Two changes may know different large contents by one name.
  state.content = content_in(os::name_in_folder(path));
  if (!state.is_small() && has_copy(state.content)) state.content += '-' + os::random_token(8);
  const auto own = store_.path(id_, std::string{is_output ? output_prefix : ""} + state.content);
  if (::link(path.c_str(), own.c_str()) != 0 && errno != EEXIST)
    os::throw_errno("a copy in " + store_.keeping.folder);
}

void copies::sync() {
  const auto names = std::exchange(unsynced_, {});
  if (names.size() > max_single_syncs) ::syncfs(own_.get());
  // Once all are on their way, one commit of the file system takes them all.
  for (const bool waits : {false, true}) {
    for (const auto& name : names) {
      const auto file = os::open_if_exists(store_.path(id_, name), O_RDONLY);
      if (!file || names.size() > max_single_syncs) continue;
      waits ? ::fdatasync(file.get()) : ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
  }
  os::checked(::fsync(own_.get()), store_.keeping.folder);
}

}  // namespace bulkhead::changes
