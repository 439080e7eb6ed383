#include "tools/files/syntax/syntax.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "base/lines.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "keeper/helper_run.hpp"
#include "sandbox/helper.hpp"

namespace bulkhead::syntax {
namespace {

constexpr milliseconds time_for_parser{2000};
constexpr std::size_t max_report_bytes = 16 * kib;
constexpr std::size_t max_cause_bytes = 200;

struct parser {
  std::vector<std::string> argv;               // Without a program, it is our own.
  const char* report = R"((?s)^(\d+): (.*))";  // Finds the line and the cause in its stderr.
};

constexpr const char* python_check = R"(import sys
try: compile(sys.stdin.buffer.read(), '', 'exec')
except SyntaxError as e: sys.exit(f'{e.lineno or 1}: {e.msg}, for Python 3.{sys.version_info.minor}'))";

parser node_for(const char* kind) {
  return {{"node", std::string{"--input-type="} + kind, "--check"},
          R"((?s)\[stdin\]:(\d+).*?\nSyntaxError: ([^\n]*))"};
}

/// The text is sound if any of them takes it.
std::vector<parser> parsers_for(std::string_view path, std::string_view text) {
  const auto name = boost::to_lower_copy(std::string{os::name_in_folder(path)});
  const auto ending = name.find('.') == std::string::npos ? "" : name.substr(name.rfind('.') + 1);
  const auto first_line = text.starts_with("#!") ? text.substr(0, text.find('\n')) : "";
  const auto is_run_by = [&](const char* pattern) {
    return (ending.empty() || ending == "sh") && RE2::PartialMatch(piece_of(first_line), pattern);
  };
  static const RE2 lenient_json{
      R"((?i)(^|/)([tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.vscode/[^/]*)\.json$|\.jsonc$)"};
  static const RE2 template_line{R"((?m)^[ \t]*\{[{%])"};
  if (RE2::PartialMatch(piece_of(path), lenient_json)) return {{{"", "jsonc"}}};
  if (ending == "json" || ending == "toml") return {{{"", ending}}};
  if ((ending == "yaml" || ending == "yml") && !RE2::PartialMatch(piece_of(text), template_line))
    return {{{"", "yaml"}}};
  if (ending == "py" || ending == "pyi" || is_run_by(R"(\bpython3?\b)"))
    return {{{"python3", "-I", "-S", "-W", "ignore", "-c", python_check}}};
  if ((ending == "sh" && first_line.empty()) || ending == "bash" || is_run_by(R"(\b(ba|da)?sh\b)"))
    return {{{"bash", "--norc", "-O", "extglob", "-n"},
             R"(line (\d+): ((?:syntax|unexpected)[^\n]*))"}};
  if (ending == "mjs") return {node_for("module")};
  if (ending == "cjs") return {node_for("commonjs")};
  if (ending == "js" || is_run_by(R"(\bnode\b)")) return {node_for("module"), node_for("commonjs")};
  return {};
}

struct parse_outcome {
  bool is_known = false;
  int line = 0;  // 0 if it is sound.
  std::string cause;
};

/// A program in a root would be the project's own code.
launch launch_of(const parser& chosen, const workspace& place) {
  launch command{.command = "a syntax check",
                 .cwd = "/",
                 .timeout = time_for_parser,
                 .max_log_bytes = max_report_bytes,
                 .limits = place.settings.limits.each_command,
                 .argv = chosen.argv};
  auto& program = command.argv.front();
  if (program.empty()) {
    program = installed_helper("bulkhead-syntax");
    return command;
  }
  if (place.sandbox) command.sandbox = place.sandbox->current();
  const auto cell = command.sandbox.value_or(
      confinement{.folder = place.state.root(),
                  .roots = {place.settings.roots.begin(), place.settings.roots.end()}});
  program = os::find_trusted(cell, program);
  command.env = {"PATH=" + os::trusted_search_path(cell), "LANG=C.UTF-8", "LANGUAGE=en"};
  return command;
}

/// As the parser is to get it, with the same lines. JSON that has comments may end a list in a
/// comma.
std::string input_for(const parser& chosen, std::string_view text) {
  static const RE2 last_comma{R"(,((?:\s|//[^\n]*\n)*[\]}]))", RE2::Latin1};
  auto input = boost::replace_all_copy(std::string{without_bom(text)}, "\r\n", "\n");
  if (chosen.argv.back() == "jsonc") RE2::GlobalReplace(&input, last_comma, R"(\1)");
  return input;
}

parse_outcome ask(const parser& chosen, std::string_view text, const workspace& place,
                  const std::stop_token& stop) try {
  auto spec = launch_of(chosen, place);
  if (spec.argv.front().empty()) return {};
  spec.input = input_for(chosen, text);
  const auto report = os::run_helper(place.keeper, std::move(spec), max_report_bytes, stop);
  parse_outcome found{.is_known = report.exit.value().exit_code == 0};
  if (!found.is_known)
    found.is_known = RE2::PartialMatch(report.err.head, chosen.report, &found.line, &found.cause);
  return found.cause == "Unexpected token '<'" ? parse_outcome{}
                                               : found;  // Node does not know JSX.
} catch (const std::exception&) {
  return {};  // The change has been made, and that is the answer.
}

/// Of several faults, the latest is that of the parser which understood the most.
parse_outcome judge(const std::vector<parser>& parsers, std::string_view text,
                    const workspace& place, const std::stop_token& stop) {
  parse_outcome latest;
  for (const auto& each : parsers) {
    auto found = ask(each, text, place, stop);
    if (found.line == 0) return found;
    if (found.line > latest.line) latest = std::move(found);
  }
  return latest;
}

}  // namespace

bool is_checked(std::string_view path, std::string_view text) {
  return text.size() <= max_checked_bytes && !parsers_for(path, text).empty();
}

std::optional<std::string> breakage(const std::string& shown_path, std::string_view before,
                                    std::string_view after, const workspace& place,
                                    const std::stop_token& stop) {
  if (!is_checked(shown_path, before) || !is_checked(shown_path, after)) return std::nullopt;
  const auto parsers = parsers_for(shown_path, after);
  // A cause quotes a part of the text, which must not be a part of a secret.
  const auto now = judge(parsers, place.secrets.apply(after), place, stop);
  if (now.line == 0) return std::nullopt;
  const auto earlier = judge(parsers, place.secrets.apply(before), place, stop);
  if (!earlier.is_known || earlier.line != 0) return std::nullopt;
  std::string_view cause = now.cause;
  return fmt::format("{}:{}: {}", shown_path, now.line,
                     abbreviated(files::take_line(cause), max_cause_bytes));
}

void add_warning(tool_result& result, const std::optional<std::string>& warning) {
  if (!warning) return;
  result.structured["warnings"].push_back("This no longer parses. " + *warning);
  result.text += fmt::format("{}[This no longer parses. {}]",
                             result.text.ends_with('\n') ? "" : "\n", printable(*warning));
}

json with_warnings(json fields) {
  fields["warnings"] = schema::list_of({{"type", "string"}});
  return fields;
}

}  // namespace bulkhead::syntax
