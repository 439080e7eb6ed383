#include <csignal>

#include "app/terminal.hpp"
#include "cli/commands.hpp"
#include "cli/smoke_checks.hpp"

namespace bulkhead::cli {
namespace {

struct smoke_options : options {
  std::optional<std::string> server;
};

volatile std::sig_atomic_t interrupted = 0;

/// A signal ends the wait that is under way, so that the fixture still clears up after itself.
void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int) { interrupted = 1; });
}

void end_if_interrupted() {
  if (interrupted != 0) throw std::runtime_error{"interrupted"};
}

int smoke(const smoke_options& given) {
  catch_interruptions();
  checklist checks{given.json, end_if_interrupted};
  smoke_fixture test{given, given.server};
  if (!test.chosen().has_tenants || test.chosen().tunnel) run_smoke_checks(checks, test);
  for (const auto run_checks : hooks_of(given.parts, &part::smoke)) run_checks(checks, test);
  if (given.json) print(to_line(checks.fields()) + '\n');
  return checks.has_failed() ? exit_failed : exit_done;
}

}  // namespace

void add_smoke(const command& top) {
  auto& given = top.new_options<smoke_options>();
  top.add("smoke", "Start a server and check it from outside", given, smoke)
      .with_workspace()
      .with_json()
      .option("--server", "FILE", &given.server, "Start this in place of bulkhead: a wrapper, say");
}

}  // namespace bulkhead::cli
