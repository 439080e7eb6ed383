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
         os::lease{file.get(), os::lease::against::writers, {}}.is_held();
}

bool link_open_file(const os::descriptor& file, const std::string& path) {
  return ::linkat(AT_FDCWD, os::path_of(file.get()).c_str(), AT_FDCWD, path.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

std::string copies::keep(const os::descriptor& file, file_state& state, std::string_view bytes,
                         keep_order order) {
  if (state.length() == 0) return {};
  const std::string prefix{order.is_output ? output_prefix : ""};
  const auto cost = bytes_of_copy(state.length());
  if (cost > store_.keeping.limits.max_bytes && order.right != claim::regardless) return {};
  const bool is_kept = state.is_small()
                           ? link_from_pool(state, store_.path(id_, prefix + state.content))
                           : find_equal(file, state, prefix);
  const auto name = prefix + state.content;
  const auto own = store_.path(id_, name);
  if (order.right != claim::on_output && unsynced_.size() <= max_single_syncs)
    unsynced_.push_back(own);
  if (is_kept) return {};
  if (order.is_leaving && can_be_own_copy(file, state)) {
    if (!room_.take(cost, order.right, false)) return {};
    if (link_open_file(file, own)) return name;
    room_.put_back(cost);
  }
  if (!room_.take(cost, order.right)) return {};
  try {
    write(file, state, bytes, own);
    confirm(name, true);
  } catch (const std::system_error& error) {
    room_.put_back(cost);
    if (error.code().value() == EEXIST) return {};
    ::unlink(own.c_str());
    if (order.right == claim::regardless) throw;
  }
  return {};
}

void copies::write(const os::descriptor& file, const file_state& state, std::string_view bytes,
                   const std::string& own) const {
  const auto copy = os::open_file(own, O_WRONLY | O_CREAT | O_EXCL);
  const auto shown = "a copy in " + store_.keeping.folder;
  if (state.is_small()) return os::write_all(copy.get(), bytes, shown);
  os::append_copy(file.get(), state.start, state.length(), copy.get(), shown);
}

void copies::confirm(const std::string& name, bool has_left) {
  const auto own = store_.path(id_, name);
  if (has_left) {
    // If another change was quicker, ours is only not found by later ones.
    [[maybe_unused]] const auto made = ::link(own.c_str(), store_.pooled(content_in(name)).c_str());
  } else {
    store::usage{store_}.remove_copies(id_, [&](std::string_view each) { return each == name; });
  }
}

bool copies::link_from_pool(const file_state& state, const std::string& own) const {
  const auto pooled = store_.pooled(state.content);
  struct stat status {};
  if (::stat(pooled.c_str(), &status) != 0) return false;
  if (std::cmp_equal(status.st_size, state.length()))
    return ::link(pooled.c_str(), own.c_str()) == 0 || errno == EEXIST;
  ::unlink(pooled.c_str());  // A power cut has emptied it.
  return false;
}

bool copies::holds(const std::string& content) const {
  return ::access(store_.path(id_, content).c_str(), F_OK) == 0 ||
         ::access(store_.path(id_, std::string{output_prefix} + content).c_str(), F_OK) == 0;
}

/// Large files with one sample are numbered, and compared byte for byte.
bool copies::find_equal(const os::descriptor& file, file_state& state,
                        const std::string& prefix) const {
  const auto sample = state.content.substr(0, digest_letters) + '-';
  const auto own_bytes = [&](std::uint64_t offset, std::size_t size) {
    return os::read_at(file.get(), state.start + offset, size);
  };
  for (int number = 0; number < max_compared_copies; ++number) {
    state.content = sample + std::to_string(number);
    const auto other = os::open_if_exists(store_.pooled(state.content), O_RDONLY);
    if (!other && !holds(state.content)) return false;
    if (!other || !have_same_bytes(own_bytes, bytes_of(other.get()), state.length())) continue;
    const auto own = store_.path(id_, prefix + state.content);
    if (link_open_file(other, own)) return true;
    const auto ours = os::open_if_exists(own, O_PATH);
    if (ours && os::status_of(ours.get()).st_ino == os::status_of(other.get()).st_ino) return true;
  }
  state.content = sample + os::random_token(8);
  return false;
}

void copies::share(const std::string& path, file_state& state, bool is_output) {
  // Two changes may know different large contents by one name.
  state.content = content_in(os::name_in_folder(path));
  if (!state.is_small() && holds(state.content)) state.content += '-' + os::random_token(8);
  const auto own = store_.path(id_, std::string{is_output ? output_prefix : ""} + state.content);
  if (::link(path.c_str(), own.c_str()) != 0 && errno != EEXIST)
    os::throw_errno("a copy in " + store_.keeping.folder);
}

void copies::sync() {
  const auto paths = std::exchange(unsynced_, {});
  if (paths.size() > max_single_syncs)
    return void(::syncfs(os::open_file(store_.path(id_), O_RDONLY).get()));
  std::vector<os::descriptor> files;
  for (const auto& each : paths) {
    if (auto file = os::open_if_exists(each, O_RDONLY)) files.push_back(std::move(file));
  }
  // Once all are on their way, one commit of the file system takes them all.
  for (const auto& each : files) ::sync_file_range(each.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  for (const auto& each : files) ::fsync(each.get());
}

}  // namespace bulkhead::changes
