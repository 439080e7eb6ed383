// What a command controls: its output, its shell's report and its name in /proc.
#include <sys/prctl.h>

#include <algorithm>

#include "app/temporary_folder.hpp"
#include "base/process.hpp"
#include "base/utf8.hpp"
#include "base/visible_text.hpp"
#include "governance/redaction.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/jobs/logs/echo.hpp"
#include "tools/shell/cut_output.hpp"

// The keeper is a program, so no library has this.
#include "keeper/program/shell_report.cpp"  // NOLINT(bugprone-suspicious-include)

using namespace bulkhead;

namespace {

constexpr const char* token = "tok-12345";

bool has_token(std::string_view text) {
  return text.find(token) != std::string_view::npos;
}

void check_masking(fuzz_input input) {
  static const os::secret_mask mask{{token, "abababab", "first line\nsecond line"}};
  const auto step = input.take_number() + 1;
  const auto output = input.rest();
  os::masked_stream stream{mask};
  std::string shown;
  for (std::size_t at = 0; at < output.size(); at += step)
    shown += stream.pass(output.substr(at, step));
  shown += stream.release();
  const auto whole = mask.apply(output);
  assert(!has_token(shown) && !has_token(whole));
  // Only a stream keeps the colours inside a secret.
  assert(shown == whole || os::visible_text::differs_from(output));

  static const redactor secrets{{token}};
  std::string cleaned{output};
  secrets.clean(cleaned);
  assert(!has_token(cleaned));
}

void check_any_secret(fuzz_input input) {
  const std::string value{input.rest()};
  assert(os::secret_mask{{value}}.apply(value) ==
         (value.size() < os::secret_mask::min_secret_bytes ? value : os::secret_mask::mark));
}

void check_folding(fuzz_input input) {
  const auto budget = 500 + input.take_number() * 4;
  const auto repeats = input.take_number();
  const auto line = std::string{input.take_line().substr(0, 100)} + '\n';
  std::string output;
  for (std::size_t count = 0; count < repeats; ++count) output += line;
  output += input.rest();
  const std::string_view all = output;
  const auto captured = std::min(all.size(), 2 * budget);
  const auto ends =
      folded_ends({all.substr(0, captured), all.substr(all.size() - captured), all.size()}, false,
                  budget, repeats % 2 == 0 ? "" : "error\n");
  assert(is_utf8(ends.text) && ends.text.size() <= budget);
}

/// A wait finds its way back to the log by counting lines.
void check_echo(fuzz_input input) {
  logs::echo_filter echo{input.take_line(), nullptr};
  std::string lines{input.rest()};
  echo.remove_from(lines);
  assert(std::ranges::count(lines, '\n') == std::ranges::count(input.rest(), '\n'));
}

void check_shell_report(fuzz_input input) {
  static const cli::temporary_folder folder{cli::system_temporary_folder()};
  const std::string file = folder.path() / "shell";
  launch spec{.command = std::string{input.take_line()}};
  if (spec.command.empty()) spec.memory = {.file = file, .secrets = {{"TOKEN", token}}};
  const auto report = os::shell_report::arrange_for(spec);
  if (!report) return;
  os::write_all(report->fd(), input.rest());
  os::command_exit exit{.exit_code = 0};
  report->add_to(exit);
  assert(exit.stage_exit_codes.size() <= os::max_stages);

  assert(!has_token(os::read_if_exists(file).value_or("")));
  for (const auto& [name, value] : os::shell_file{file, {{"TOKEN", token}}}.read().variables)
    assert(input.rest().find(value.value_or(name)) != std::string_view::npos);
  ::unlink(file.c_str());
}

void check_process_name(fuzz_input input) {
  std::array<char, 16> own_name{};
  ::prctl(PR_GET_NAME, own_name.data());
  ::prctl(PR_SET_NAME, std::string{input.rest()}.c_str());
  const auto entry = os::read_entry(::getpid()).value();
  ::prctl(PR_SET_NAME, own_name.data());
  assert(entry.group == ::getpgrp() && entry.session == ::getsid(0) && !entry.has_exited);
  os::number_after("Pss_Anon:", input.rest());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_masking, check_any_secret, check_folding, check_echo,
                              check_shell_report, check_process_name});
  return 0;
}
