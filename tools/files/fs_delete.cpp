#include <fmt/core.h>
#include <unistd.h>

#include <boost/range/adaptor/reversed.hpp>

#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/disk/sandbox_reach.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_entries = 50'000;

struct doomed_entry {
  std::string path;
  bool is_folder;
};

struct statx status_with_mount(const os::root& root, const std::string& path) {
  struct statx status {};
  os::checked(::statx(root.open(path, O_PATH | O_NOFOLLOW).get(), "", AT_EMPTY_PATH,
                      STATX_TYPE | STATX_MNT_ID, &status),
              root.shown(path));
  return status;
}

/// Each folder before what it holds. All that could stop the work halfway is refused here.
std::vector<doomed_entry> survey(const os::rooted_path& top, bool is_recursive,
                                 const files::allowance& left) {
  const auto& root = top.root;
  const auto mount = status_with_mount(root, std::string{os::folder_of(top.path)}).stx_mnt_id;
  const auto entry_at = [&](const std::string& path) {
    const auto status = status_with_mount(root, path);
    if (status.stx_mnt_id == mount) return doomed_entry{path, S_ISDIR(status.stx_mode)};
    throw failure{error_class::denied, "Nothing was deleted: something is mounted at " +
                                           in_quotes(root.shown(path)) + '.'};
  };
  std::vector entries{entry_at(top.path)};
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (!entries[index].is_folder) continue;
    const auto path = entries[index].path;
    const auto folder = root.open(path, O_RDONLY | O_DIRECTORY);
    for (const auto& name : os::names_in(os::path_of(folder.get()))) {
      if (!is_recursive)
        throw failure{
            error_class::invalid_argument,
            "Nothing was deleted: " + in_quotes(top.shown()) + " is not empty. Set `recursive`."};
      if (entries.size() > max_entries || left.is_out_of_time())
        throw failure{error_class::invalid_argument,
                      fmt::format("Nothing was deleted: {} {} entries. Run rm -r with job_start.",
                                  entries.size() > max_entries ? "it holds over"
                                                               : "the time ran out after listing",
                                  entries.size() - 1)};
      os::checked(os::check_writable(folder.get(), "."), root.shown(path));
      entries.push_back(entry_at(os::joined(path, name)));
    }
  }
  return entries;
}

void remove_all(const os::root& root, const std::vector<doomed_entry>& entries,
                const files::allowance& left) {
  const auto partly = [](const std::string& why) {
    return failure{error_class::io_failed,
                   "Only a part was deleted, which fs_changes shows: " + why + '.'};
  };
  for (bool has_begun = false; const auto& [path, is_folder] : boost::adaptors::reverse(entries)) {
    if (has_begun && left.is_out_of_time()) throw partly("time ran out");
    try {
      const auto folder = root.open(std::string{os::folder_of(path)}, O_PATH | O_DIRECTORY);
      const auto watch = os::about_to(changes::intent::remove, root, path);
      os::checked(::unlinkat(folder.get(), std::string{os::name_in_folder(path)}.c_str(),
                             is_folder ? AT_REMOVEDIR : 0),
                  root.shown(path));
    } catch (const std::system_error& error) {
      if (has_begun) throw partly(printable(error.what()));
      throw;
    }
    has_begun = true;
  }
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  const auto top = os::recorded_by(recorder, place.roots.locate_removable(*given.text("path")));
  const auto& root = top.root;
  if (top.path.empty() || place.roots.is_pinned(top))
    throw failure{
        error_class::denied,
        in_quotes(top.shown()) + " is a root, or holds a root or the server's own files."};
  const auto entries = survey(top, given.flag("recursive"), left);
  if (place.sandbox) {
    std::vector<std::string> paths;
    paths.reserve(entries.size());
    for (const auto& each : entries) paths.push_back(root.absolute(each.path));
    os::sandbox_reach{*place.sandbox, place.settings.profile.runs_commands}.allow_removing(paths);
  }
  os::working_folder above{root, std::string{os::folder_of(top.path)}, os::parents::must_exist};
  above.take_turn(left.patience());
  left.patience().require_wanted();
  remove_all(root, entries, left);
  os::checked(::fsync(above.get()), top.shown());
  return {"Deleted " + printable(top.shown()), {{"path", top.shown()}}};
}

}  // namespace

tool fs_delete(const workspace& place) {
  return {
      .name = "fs_delete",
      .title = "Delete",
      .description = "Delete a file, link or folder.",
      .hints = {.destructive = true},
      .parameters = {path_parameter(), {"recursive", value_kind::flag, "With all that it holds."}},
      .result_fields = with_changes(schema::fields({{"path", "string"}})),
      .plan = plan_file_work(place, recorded("fs_delete", run))};
}

}  // namespace bulkhead
