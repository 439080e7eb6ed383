#include "tools/shell/named_shell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_name_bytes = 64;

void require_plain(const std::string& name) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte != '/'; };
  if (std::ranges::all_of(name, is_plain)) return;
  throw failure{error_class::invalid_argument,
                fmt::format("`shell` is a name that you choose, such as \"main\", and not {}. The "
                            "shell is always bash.",
                            in_quotes(name))};
}

named_shell read_shell(const std::string& name, const workspace& place) {
  // What a sandboxed command has defined must never run outside.
  shell_memory memory{.file = fmt::format("{}/{}.{}", place.state.shells(place.tenant), name,
                                          place.sandbox ? "confined" : "unconfined")};
  for (const auto& [variable, secret] : place.settings.shell.secret_env)
    memory.secrets[variable] = secret.value;
  try {
    auto kept = os::shell_file{memory.file, memory.secrets}.read();
    memory.definitions =
        kept.umask.value_or("") + kept.definitions.value_or(kept.umask ? "shopt -u extglob\n" : "");
    return {std::move(kept), std::move(memory)};
  } catch (const std::runtime_error& error) {
    throw failure{
        error_class::storage_failed,
        fmt::format("Nothing was run: the shell {} cannot be read ({}). Use another name.",
                    in_quotes(name), error.what())};
  }
}

}  // namespace

parameter shell_parameter(const char* description) {
  return {.name = "shell",
          .kind = value_kind::text,
          .description = description,
          .max_bytes = max_name_bytes};
}

call_plan plan_in_shell(const arguments& given, const workspace& place,
                        const command_planner& plan) {
  const auto name = given.text("shell").value_or("");
  require_plain(name);
  if (!name.empty() && place.sandbox && given.flag("unsandboxed")) {
    throw failure{error_class::invalid_argument,
                  "`unsandboxed` does not go with `shell`, whose variables and functions the user "
                  "would not see."};
  }
  auto planned = plan(given, {});
  if (name.empty()) return planned;
  planned.run = [given, name, plan, &place](call& self) {
    self.offload([name, &place](const auto&) { return read_shell(name, place); },
                 [given, plan, &self](const named_shell& shell) { plan(given, shell).run(self); });
  };
  return planned;
}

}  // namespace bulkhead
