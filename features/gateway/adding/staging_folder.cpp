// `mcp add` installs again for `--approve`, so nothing waits on the disk for a yes that may never
// come.

#include "features/gateway/adding/staging_folder.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <csignal>

#include "app/terminal.hpp"
#include "base/failure.hpp"
#include "base/path.hpp"
#include "base/untrusted_tree.hpp"

namespace bulkhead::cli {
namespace {

constexpr milliseconds look_interval{50};

}  // namespace

interruption::interruption()
    : signals_(os::take_over_signals({SIGINT, SIGTERM, SIGHUP})),
      listener_([this](const std::stop_token& ending) {
        while (!ending.stop_requested() && !stop_.stop_requested()) {
          if (os::is_readable(signals_.get(), look_interval)) stop_.request_stop();
        }
      }) {}

std::string interruption::ask(std::string_view question) const {
  print(question);
  std::string line;
  for (char next = 0; next != '\n'; line += next) {
    while (!stop_.stop_requested() && !os::is_readable(STDIN_FILENO, look_interval)) continue;
    if (stop_.stop_requested() || ::read(STDIN_FILENO, &next, 1) != 1) {
      print("\n");
      return {};
    }
  }
  return boost::to_lower_copy(boost::trim_copy(line));
}

staging_folder::staging_folder(const state_folder& state, const std::string& name)
    : path_(state.root() + "/adding-" + name) {
  os::make_private_folders(path_);
  lock_ = os::open_file(path_, O_RDONLY);
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 || os::status_of(lock_.get()).st_nlink == 0)
    throw failure{error_class::conflict,
                  "Another `bulkhead mcp` command is working on " + name + '.'};
  for (const auto& left : os::names_in(path_))
    os::remove_tree(path_ / left);  // By one that was killed.
}

staging_folder::~staging_folder() {
  os::remove_tree(path_);
}

}  // namespace bulkhead::cli
