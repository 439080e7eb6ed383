#include "os/slurm/shared_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "messages/digest.hpp"
#include "os/random_id.hpp"

namespace bulkhead::os::slurm {

std::string shared_folder::provide(const keeper_program& keeper) const {
  const auto program = keeper.contents();
  const auto name = "/keepers/" + sha256(program);
  if (const auto path = path_ + name; !open_if_exists(path, O_PATH)) {
    make_private_folders(path_ + "/keepers");
    const auto draft = path + '.' + random_token(8);
    try {
      write_synced(draft, program);
      checked(::chmod(draft.c_str(), 0700), draft);
      checked(::rename(draft.c_str(), path.c_str()), path);
    } catch (const std::system_error& error) {
      ::unlink(draft.c_str());  // Or each retry on a full disk would leave another.
      throw std::system_error{error.code(), path_ + "/keepers"};
    }
    sync_path(path_ + "/keepers");
  }
  return "../.." + name;
}

}  // namespace bulkhead::os::slurm
