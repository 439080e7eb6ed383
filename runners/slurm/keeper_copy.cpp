#include "runners/slurm/keeper_copy.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/digest.hpp"
#include "base/replace_file.hpp"

namespace bulkhead::slurm {
namespace {

constexpr const char* keeper_file = "bulkhead-keeper";

/// Whole or not at all, unless it is there already.
void install(const std::string& folder, const std::string& name, std::string_view contents) {
  const auto path = folder + '/' + name;
  if (os::open_if_exists(path, O_PATH)) return;
  os::make_private_folders(folder);
  try {
    os::replace_file(path, contents, os::writers::may_race, S_IRWXU);
  } catch (const std::system_error& error) {
    ::rmdir(folder.c_str());
    throw std::system_error{error.code(), folder};
  }
  os::sync_path(folder + "/..");
}

}  // namespace

std::string copy_keeper(const os::keeper_program& keeper, const std::string& shared_folder) {
  const auto program = keeper.contents();
  const auto companions = keeper.companions();
  sha256_stream all;
  all.add(program);
  for (const auto& [name, contents] : companions) all.add(contents);
  // No copy is ever replaced: on NFS, that would crash the programs that have it loaded.
  const auto copy = "keepers/" + all.finish();
  const auto folder = shared_folder + '/' + copy;
  for (const auto& [name, contents] : companions) install(folder, name, contents);
  install(folder, keeper_file, program);
  return "../../" + copy + '/' + keeper_file;
}

}  // namespace bulkhead::slurm
