// bulkhead-screen ROWS COLS: keeps a terminal's screen for the keeper at its standard input. See
// keeper/terminal_protocol.hpp.

#include <sys/time.h>
#include <unistd.h>

#include "base/computing_only.hpp"
#include "base/record_channel.hpp"
#include "keeper/screen/program/emulator.hpp"

using namespace bulkhead::os;

namespace {

/// Some sequences send libvterm into an endless loop, which must not outlive the job.
void die_if_stuck() {
  constexpr itimerval cpu_time{.it_value = {.tv_sec = 2}};
  ::setitimer(ITIMER_PROF, &cpu_time, nullptr);
}

record answer(emulator& screen, const record& request) {
  if (request.kind() == "output")
    return record{"answer"}.add("bytes", screen.show(request.text("bytes")));
  if (request.kind() == "resize") screen.resize(read_terminal_size(request));
  return to_record(terminal_view{screen.image(read_form(request))});
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) return 2;
  emulator screen{
      read_terminal_size(record{"size"}.add("rows", arguments[1]).add("cols", arguments[2]))};
  record_channel keeper{descriptor{STDIN_FILENO}};
  confine_to_computing({"setitimer"});
  while (const auto request = keeper.receive()) {
    die_if_stuck();
    write_all(keeper.fd(), answer(screen, *request).encode());
  }
  ::_exit(0);  // A sanitizer's last checks need calls that are denied by now.
} catch (const std::exception&) {
  ::_exit(1);
}
