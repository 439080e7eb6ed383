#include "features/video/staging.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "base/untrusted_tree.hpp"
#include "features/video/order.hpp"
#include "messages/mcp.hpp"
#include "tools/files/disk/listing.hpp"

namespace bulkhead::video {
namespace {

constexpr const char* attempt_file = "attempt";
constexpr std::size_t max_result_bytes = 64 * mib;

}  // namespace

staging::staging(const workspace& place, const std::string& name)
    : place_(place),
      root_(place.roots.locate_writable(".").root),
      path_(os::joined(staging_parent, name)) {}

/// The path is kept as it is, so that opening it refuses a link.
os::rooted_path staging::entry(const std::string& path) const {
  return {place_.roots.locate_writable(".").root, path};
}

std::optional<struct stat> staging::status_of_file(const std::string& name) const {
  const auto status =
      name.find('/') == std::string::npos ? root_.status(shown(name)) : std::nullopt;
  return status && S_ISREG(status->st_mode) ? status : std::nullopt;
}

std::optional<std::string> staging::read(const std::string& file, std::size_t max_bytes) const {
  const auto status = status_of_file(file);
  if (!status || std::cmp_greater(status->st_size, max_bytes)) return std::nullopt;
  const auto opened = os::open_regular(entry(shown(file)));
  return os::read_at(opened.handle.get(), 0, std::min<std::size_t>(opened.size(), max_bytes));
}

std::optional<json> staging::result() const {
  const auto stored = mcp::frame_of(read(result_file, max_result_bytes).value_or(""));
  if (stored.outline.max_depth() > mcp::max_json_depth) return std::nullopt;
  auto fields = json::parse(stored.text, nullptr, false);
  const auto written = status_of_file(result_file);
  const auto is_there = [&](const json& artifact) {
    const auto& name = member(artifact, "path");
    const auto status = name.is_string() ? status_of_file(name) : std::nullopt;
    return status && written && member(artifact, "size") == status->st_size &&
           std::pair{status->st_mtim.tv_sec, status->st_mtim.tv_nsec} <=
               std::pair{written->st_mtim.tv_sec, written->st_mtim.tv_nsec};
  };
  const auto& artifacts = member(fields, "artifacts");
  if (!artifacts.is_array() || !std::all_of(artifacts.begin(), artifacts.end(), is_there))
    return std::nullopt;
  return std::optional<json>{std::in_place, std::move(fields)};
}

/// Hashed with the folder's name, so that whoever writes the file cannot choose another's job.
std::optional<std::string> staging::job_id() const {
  const auto attempt = read(attempt_file, kib);
  return attempt ? std::optional{"job_" + sha256(absolute() + *attempt).substr(0, 20)}
                 : std::nullopt;
}

std::string staging::claim(const os::patience& caller) const {
  const auto create = [&](const std::string& path, const std::string& bytes) {
    const auto file = entry(path);
    const os::file_update update{file, os::file_update::parents::create, caller};
    if (!update.before()) update.replace(bytes);
  };
  create(os::joined(staging_parent, ".gitignore"), "*\n");
  create(shown(attempt_file), os::random_token(26) + '\n');
  if (auto id = job_id()) return std::move(*id);
  throw failure{error_class::conflict,
                fmt::format("Something else is changing {}. Delete it, and try again.", path_)};
}

bool staging::has_leftovers() const {
  const auto folder = root_.try_open(path_, O_RDONLY | O_DIRECTORY);
  if (!folder) return false;
  const auto entries = os::list_folder(folder.get(), {}, 3, {}).entries;
  return std::any_of(entries.begin(), entries.end(), [](const auto& each) {
    return each.name != attempt_file && !each.name.starts_with('.');
  });
}

void staging::discard(const std::string& job) const {
  const auto parent = root_.try_open(staging_parent, O_PATH | O_DIRECTORY);
  if (!parent || job_id().value_or(job) != job) return;
  os::remove_tree(os::joined(os::path_of(parent.get()), os::name_in_folder(path_)));
}

}  // namespace bulkhead::video
