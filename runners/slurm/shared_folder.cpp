#include "runners/slurm/shared_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "keeper/line_buffering.hpp"

namespace bulkhead::os::slurm {
namespace {

constexpr const char* keeper_file = "bulkhead-keeper";

/// Whole or not at all, unless it is there already.
void install(const std::string& folder, const std::string& name, std::string_view contents) {
  const auto path = folder + '/' + name;
  if (open_if_exists(path, O_PATH)) return;
  make_private_folders(folder);
  const auto draft = path + '.' + random_token(8);
  try {
    write_synced(draft, contents);
    checked(::chmod(draft.c_str(), 0700), draft);
    checked(::rename(draft.c_str(), path.c_str()), path);
  } catch (const std::system_error& error) {
    ::unlink(draft.c_str());  // Or each retry on a full disk would leave another.
    ::rmdir(folder.c_str());
    throw std::system_error{error.code(), folder};
  }
  sync_path(folder);
  sync_path(folder + "/..");
}

}  // namespace

std::string shared_folder::provide(const keeper_program& keeper) const {
  const auto program = keeper.contents();
  const auto library = keeper.line_buffering_contents();
  // No copy is ever replaced: on NFS, that would crash the programs that have it loaded.
  const auto copy = "keepers/" + sha256(program + library.value_or(""));
  const auto folder = path_ + '/' + copy;
  if (library) install(folder, line_buffering_file, *library);
  install(folder, keeper_file, program);
  return "../../" + copy + '/' + keeper_file;
}

}  // namespace bulkhead::os::slurm
