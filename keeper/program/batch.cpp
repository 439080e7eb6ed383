#include "keeper/program/batch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/untrusted_tree.hpp"
#include "keeper/program/keeper.hpp"

namespace bulkhead::os {
namespace {

/// Tells the command what it was given, in place of what the server may have inherited.
void pass_on(const std::string& prefixes, std::vector<std::string>& env) {
  std::vector<std::string> wanted;
  boost::split(wanted, prefixes, boost::is_any_of(","));
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    const auto starts_it = [&](const std::string& prefix) { return entry.starts_with(prefix); };
    if (std::ranges::none_of(wanted, starts_it)) continue;
    const auto name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(env, [&](const std::string& other) { return other.starts_with(name); });
    env.emplace_back(entry);
  }
}

runner_notes notes_in(std::span<char*> assignments) {
  runner_notes notes;
  for (const std::string_view each : assignments) {
    const auto name = each.substr(0, each.find('='));
    notes.emplace(name, each.substr(name.size() + 1));
  }
  return notes;
}

/// The sandbox's /tmp, home and network, for this job alone. The tenant's own are on the server.
class scratch_folder {
 public:
  scratch_folder() {
    if (::mkdtemp(path.data()) == nullptr) throw_errno("cannot make a sandbox in /tmp");
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;

  ~scratch_folder() { remove_tree(path); }

  std::string path = "/tmp/bulkhead-sandbox-XXXXXX";
};

}  // namespace

int run_batch(const std::string& passed_prefixes, std::span<char*> notes) try {
  std::array<char, PATH_MAX> here{};
  if (::getcwd(here.data(), here.size()) == nullptr) throw_errno("getcwd");
  const job_folder folder{here.data()};
  if (folder.is_cancel_requested())
    folder.forestall({.ending = ending::cancelled, .ended_at = wall_clock_now()});
  if (folder.inspect().claimed) return 0;
  auto spec = folder.read_launch();
  pass_on(passed_prefixes, spec.env);
  std::optional<scratch_folder> scratch;
  if (spec.sandbox) {
    spec.sandbox->folder = scratch.emplace().path;
    spec.sandbox->changes.reset();  // Their store is on the server's machine.
    spec.sandbox->share.reset();    // The runner gives the job its share of this one.
  }
  spec.ends_leftovers = true;  // They would hold the node's resources with no job to show for it.

  record_channel no_server;
  std::unique_ptr<sandbox> walls;
  keeper{no_server, folder, walls, notes_in(notes)}.run_job(std::move(spec));
  return folder.inspect().exit.value_or(command_exit{}).exit_code.value_or(1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace bulkhead::os
