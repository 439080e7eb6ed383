#include <csignal>

#include "app/terminal.hpp"
#include "cli/commands.hpp"
#include "cli/smoke/smoke_checks.hpp"

namespace bulkhead::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// A signal ends the wait that is under way, so that the trial still clears up after itself.
void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int) { interrupted = 1; });
}

}  // namespace

int smoke(const options& given) {
  catch_interruptions();
  checklist checks{given.json};
  trial test{given};
  const auto run = [&](std::span<const smoke_check> all) {
    for (const auto& check : all) {
      const auto outcome = outcome_of([&] { return check.run(test); });
      if (interrupted != 0) throw std::runtime_error{"interrupted"};
      checks.add(check.name, outcome);
    }
  };
  if (!test.chosen().host || test.chosen().tunnel) run(smoke_checks());
  if (test.chosen().host) run(host_checks());
  if (given.json) print(to_line(checks.fields()) + '\n');
  return checks.has_failed() ? exit_failed : exit_done;
}

}  // namespace bulkhead::cli
