#include "sandbox/ledger.hpp"

#include <sys/file.h>

#include <algorithm>
#include <system_error>

#include "base/descriptor.hpp"
#include "sandbox/own_files.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* file_name = "/ledger";

descriptor lock(const std::string& path) {
  descriptor file{::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)};
  ::flock(file.get(), LOCK_EX);
  return file;
}

tenant_use use_in(const std::string& path) {
  const auto fields = read_note(path).value_or(record{""});
  const auto count = [&](const char* name) {
    return static_cast<std::uint64_t>(fields.optional_number(name).value_or(0));
  };
  return {milliseconds{count("cpu_ms")}, count("peak_memory_bytes"), count("calls")};
}

}  // namespace

void publish_share(const confinement& cell) {
  const auto& share = cell.share.value();
  const auto wanted = record{"share"}
                          .add("memory_bytes", share.memory_bytes)
                          .add("processes", share.processes)
                          .add("disk_bytes", share.disk_bytes);
  if (read_note(cell.folder + "/share") == wanted) return;
  try {
    make_private_folders(cell.folder);
    try_writing(cell.folder + "/share", wanted.encode());
  } catch (const std::system_error&) {
    // A full disk must not stop the start.
  }
}

void take_published_share(confinement& cell) {
  const auto fields = cell.share ? read_note(cell.folder + "/share") : std::nullopt;
  const auto count = [&](const char* name) {
    return static_cast<std::uint64_t>(fields->number(name));
  };
  if (fields) cell.share = {count("memory_bytes"), count("processes"), count("disk_bytes")};
}

tenant_use read_ledger(const std::string& folder) {
  const auto turn = lock(folder + file_name);
  return use_in(folder + file_name);
}

void add_to_ledger(const std::string& folder, const tenant_use& more) {
  const auto path = folder + file_name;
  const auto turn = lock(path);
  const auto before = use_in(path);
  try_writing(path, record{"ledger"}
                        .add("cpu_ms", (before.cpu_time + more.cpu_time).count())
                        .add("peak_memory_bytes",
                             std::max(before.peak_memory_bytes, more.peak_memory_bytes))
                        .add("calls", before.calls + more.calls)
                        .encode());
}

}  // namespace bulkhead::os
