#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "app/command_line.hpp"
#include "app/terminal.hpp"
#include "base/subordinate_ids.hpp"
#include "base/user.hpp"
#include "cli/standby.hpp"
#include "cli/wiring.hpp"
#include "storage/standby.hpp"

namespace bulkhead::cli {
namespace {

void prepare_process() {
  // A closed standard stream's number would go to the next file opened, and our output with it.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  os::hide_from_same_user();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);  // Our only children are keepers, which report for themselves.
}

int report(const std::exception& error, int status) {
  print_error(fmt::format("bulkhead: {}\n", error.what()));
  return status;
}

}  // namespace
}  // namespace bulkhead::cli

int main(int argc, char** argv) {
  using namespace bulkhead::cli;
  try {
    prepare_process();
    bulkhead::os::keep_power_to_self();
    if (argc == 2 && argv[1] == bulkhead::standby_argument) return stand_by(all_parts());
    std::string help_flag = "--help";
    if (argc > 1 && std::string_view{argv[1]} == "help")
      *std::rotate(argv + 1, argv + 2, argv + argc) = help_flag.data();
    return run_command_line(all_parts(), argc, argv);
  } catch (const bulkhead::settings_error& error) {
    return report(error, exit_bad_usage);
  } catch (const usage_error& error) {
    return report(error, exit_bad_usage);
  } catch (const output_closed&) {
    return exit_failed;
  } catch (const std::exception& error) {
    return report(error, exit_failed);
  }
}
