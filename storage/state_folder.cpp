#include "storage/state_folder.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/uuid/name_generator_sha1.hpp>

#include "base/failure.hpp"
#include "changes/store/clearing.hpp"
#include "messages/job.hpp"
#include "storage/local_disk.hpp"

namespace bulkhead {

namespace fs = std::filesystem;

state_folder::state_folder(const fs::path& root) try : root_(root.string()) {
  require_local_disk(root);
  os::make_private_folders(root_);
  // A folder that already holds other things is not ours to close; ours within it are private.
  if (fs::is_empty(root)) fs::permissions(root, fs::perms::owner_all);
  for (const auto& folder : {store(), jobs(), doorbell({})}) os::make_private_folders(folder);
} catch (const std::system_error& error) {
  throw failure{error_class::storage_failed,
                fmt::format("The user with id {} cannot use the state folder {}: {}. state_dir in "
                            "the settings names another.",
                            ::geteuid(), root.string(), error.code().message())};
}

void state_folder::ring(const std::string& tenant) const {
  if (os::open_if_exists(doorbell(tenant), O_WRONLY)) return;
  ::mkdir(doorbell({}).c_str(), 0700);  // A cleaner of old files may have taken that too.
  os::open_file(doorbell(tenant), O_WRONLY | O_CREAT);
}

void state_folder::require_room() const {
  const auto path = root_ + "/probe";
  const auto file = os::open_file(path, O_WRONLY | O_CREAT);
  ::unlink(path.c_str());
  os::write_all(file.get(), std::string(std::size_t{16} * 1024, '\n'));
}

void state_folder::remove_strays(const std::function<bool(const std::string&)>& is_recorded) const {
  const auto is_old = [](const fs::path& path) {
    std::error_code missing;
    return fs::last_write_time(path, missing) <
           fs::file_time_type::clock::now() - std::chrono::days{1};
  };
  const auto stamp = root_ + "/swept";
  if (!is_old(stamp)) return;
  for (const auto& entry : fs::directory_iterator{jobs()}) {
    const auto id = entry.path().filename().string();
    if (!is_job_id(id) || is_recorded(id) || !is_old(entry)) continue;
    if (!job(id).inspect().keeper_alive) job(id).remove();
  }
  changes::remove_expired_everywhere(changes({}));
  const os::descriptor touched{
      ::open(stamp.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
}

std::string workspace_tenant(const fs::path& first_root) {
  const auto digest =
      boost::uuids::name_generator_sha1{boost::uuids::ns::url()}("file://" + first_root.string());
  return fmt::format("ws-{:02x}", fmt::join(digest.begin(), digest.begin() + 10, ""));
}

std::string sandbox_id(const fs::path& first_root) {
  return workspace_tenant(first_root).replace(0, 2, "sb");
}

}  // namespace bulkhead
