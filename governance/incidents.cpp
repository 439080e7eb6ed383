#include "governance/incidents.hpp"

#include "base/path.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_file_bytes = 256 * kib;
constexpr std::size_t max_command_bytes = 16 * kib;
constexpr const char* earlier = ".earlier";

std::string file_of(const state_folder& state, const std::string& tenant) {
  return state.root() + "/incidents/" + tenant;
}

os::record encode(const incident& noted) {
  os::record fields{"incident"};
  fields.add("command", abbreviated(noted.command, max_command_bytes))
      .add("exit_code", noted.exit_code)
      .add("signal", noted.signal)
      .add("output", noted.output)
      .add("ran_outside", noted.ran_outside ? 1 : 0)
      .add("has_change", noted.has_change ? 1 : 0)
      .add("at_ns", noted.at.time_since_epoch().count());
  for (const auto& [kind, target, remedy] : noted.blocked)
    fields.add("blocked", kind).add("blocked", target).add("blocked", remedy);
  return fields;
}

incident decode(const os::record& fields) {
  incident noted{.command = fields.text("command"),
                 .blocked = {},
                 .exit_code = fields.optional_number("exit_code"),
                 .signal = fields.optional_number("signal"),
                 .output = fields.text("output"),
                 .ran_outside = fields.number("ran_outside") != 0,
                 .has_change = fields.number("has_change") != 0,
                 .at = decltype(incident::at){std::chrono::nanoseconds{fields.number("at_ns")}}};
  const auto parts = fields.every("blocked");
  for (std::size_t first = 0; first + 2 < parts.size(); first += 3)
    noted.blocked.push_back({parts[first], parts[first + 1], parts[first + 2]});
  return noted;
}

}  // namespace

void note_incident(const state_folder& state, const std::string& tenant,
                   const incident& noted) try {
  const auto path = file_of(state, tenant);
  os::make_private_folders(std::string{os::folder_of(path)});
  const auto file = os::open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  os::write_all(file.get(), encode(noted).encode());
  if (std::cmp_greater(os::status_of(file.get()).st_size, max_file_bytes))
    std::filesystem::rename(path, path + earlier);
} catch (const std::system_error&) {
  // The call's result has it too.
}

std::vector<incident> noted_incidents(const state_folder& state, const std::string& tenant) {
  std::vector<incident> all;
  for (const char* ending : {earlier, ""}) try {
      const auto bytes = os::read_if_exists(file_of(state, tenant) + ending).value_or("");
      std::string_view rest = bytes;
      while (const auto each = os::record::take(rest)) all.push_back(decode(*each));
    } catch (const os::record::malformed&) {
      // A full disk has cut one short.
    }
  std::ranges::stable_sort(all, {}, &incident::at);
  return all;
}

}  // namespace bulkhead
