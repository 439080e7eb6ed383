#include "governance/refusals.hpp"

#include "base/path.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_file_bytes = 128 * kib;
constexpr std::size_t max_command_bytes = 2000;
constexpr const char* earlier = ".earlier";

std::string file_of(const state_folder& state, const std::string& tenant) {
  return state.root() + "/refusals/" + tenant;
}

}  // namespace

void note_refusals(const state_folder& state, const job& command,
                   const std::vector<blocked_access>& blocked) try {
  std::string bytes;
  for (const auto& [kind, target, remedy] : blocked) {
    bytes += os::record{"refusal"}
                 .add("kind", kind)
                 .add("target", target)
                 .add("remedy", remedy)
                 .add("command", abbreviated(command.command, max_command_bytes))
                 .add("at_ms", wall_clock_now().time_since_epoch().count())
                 .encode();
  }
  if (bytes.empty()) return;
  const auto path = file_of(state, command.tenant);
  os::make_private_folders(std::string{os::folder_of(path)});
  const auto file = os::open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  os::write_all(file.get(), bytes);
  if (std::cmp_greater(os::status_of(file.get()).st_size, max_file_bytes))
    std::filesystem::rename(path, path + earlier);
} catch (const std::system_error&) {
  // The command's result has them too.
}

std::vector<noted_refusal> noted_refusals(const state_folder& state, const std::string& tenant) {
  std::vector<noted_refusal> all;
  for (const char* ending : {earlier, ""}) try {
      const auto bytes = os::read_if_exists(file_of(state, tenant) + ending).value_or("");
      std::string_view rest = bytes;
      while (const auto each = os::record::take(rest))
        all.push_back({{each->text("kind"), each->text("target"), each->text("remedy")},
                       each->text("command"),
                       timestamp{milliseconds{each->number("at_ms")}}});
    } catch (const os::record::malformed&) {
      // A full disk has cut one short.
    }
  return all;
}

}  // namespace bulkhead
