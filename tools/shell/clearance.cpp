#include "tools/shell/clearance.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <span>

#include "base/digest.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "sandbox/helper.hpp"

namespace bulkhead {
namespace {

/// Nobody reads more than this before they say yes.
constexpr std::size_t max_question_bytes = 8 * kib;

/// Indented, so that no line of it passes for one of ours. Characters that turn text around are
/// spelled out.
std::string quoted_block(std::string_view text) {
  auto shown = printable(text, "\n\t");
  for (const auto* unseen : {"\xE2\x80\x8B", "\xE2\x80\x8E", "\xE2\x80\x8F", "\xE2\x80\xAA",
                             "\xE2\x80\xAB", "\xE2\x80\xAC", "\xE2\x80\xAD", "\xE2\x80\xAE",
                             "\xE2\x81\xA6", "\xE2\x81\xA7", "\xE2\x81\xA8", "\xE2\x81\xA9"})
    boost::replace_all(
        shown, unseen,
        fmt::format(
            "\\x{:02x}",
            fmt::join(std::span{reinterpret_cast<const unsigned char*>(unseen), 3}, "\\x")));
  return "    " + boost::replace_all_copy(shown, "\n", "\n    ") + '\n';
}

std::string question_about(const arguments& given, const launch& command) {
  auto text = "Run this command outside the sandbox, with all your rights?\n\n" +
              quoted_block(command.command) + "\nIn the folder:\n" + quoted_block(command.cwd);
  if (const auto env = given.text_list("env"); !env.empty())
    text += "With these variables:\n" + quoted_block(fmt::to_string(fmt::join(env, "\n")));
  if (const auto input = given.text("stdin").value_or(""); !input.empty())
    text += "With this input:\n" + quoted_block(input);
  return text;
}

}  // namespace

clearance::clearance(const arguments& given, launch& command, const workspace& place,
                     leave from_client)
    : place_(place), from_client_(from_client) {
  if (!place.sandbox || !given.flag("unsandboxed")) return;
  if (place.sandbox->grants == nullptr)
    throw failure{error_class::denied,
                  "Nothing was run: every command on this server runs in the sandbox."};
  if (command.has_terminal || !given.text("runner").value_or("").empty()) {
    throw failure{error_class::invalid_argument,
                  "`unsandboxed` is for one command on this machine, which the user can read in "
                  "full. It goes with neither `interactive` nor `runner`."};
  }
  const auto text = question_about(given, command);
  if (text.size() > max_question_bytes) {
    throw failure{error_class::invalid_argument,
                  fmt::format("An unsandboxed command, with its `env` and `stdin`, may have {} "
                              "bytes, since the user must read it.",
                              max_question_bytes)};
  }
  const std::string root = place.settings.roots.front();
  const json all{os::shown_name(root), command.command, os::shown_name(command.cwd),
                 given.text_list("env"), given.text("stdin").value_or("")};
  request_ = {root, place.secrets.apply(text), hash_of(all)};
  command.sandbox.reset();
  wanted_env_ = given.text_list("env");
}

parameter clearance::wish_parameter() {
  return {"unsandboxed", value_kind::flag,
          "Ask the user to let this one command run outside the sandbox."};
}

launch clearance::cleared(launch command) const {
  if (!place_.sandbox) return command;
  const auto cell = place_.sandbox->current();
  if (!request_) {
    command.sandbox = cell;
    return command;
  }
  auto open = place_.settings;
  open.sandbox.enabled = false;
  // What the user has read must not mean a program that a sandboxed command has put in the way.
  auto env = wanted_env_;
  env.insert(env.begin(), "PATH=" + os::trusted_search_path(cell));
  command.env = command_environment{open, environ}.with(env, command.cwd);
  command.shell = os::find_trusted(cell, "bash");
  use_leave(*place_.sandbox->grants, *request_, from_client_ == leave::is_given, cell.allow_flags);
  return command;
}

}  // namespace bulkhead
