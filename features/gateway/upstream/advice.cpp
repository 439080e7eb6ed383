#include "features/gateway/upstream/advice.hpp"

#include <fmt/format.h>

#include <set>

#include "base/shell_word.hpp"
#include "base/utf8.hpp"

namespace bulkhead {

std::string advice_on(const std::vector<blocked_access>& refusals, const std::string& server) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> refused;
  std::set<std::string> flags;
  for (const auto& [kind, target, remedy] : refusals) {
    if (refused.size() == most_named) break;
    const auto shown = printable(abbreviated(target, 200));
    refused.push_back(kind == "host" ? "connect to " + shown : fmt::format("{} {}", kind, shown));
    const bool is_one_host = kind == "host" && shown.find(' ') == std::string::npos;
    flags.insert(fmt::format("--{} {}", kind,
                             is_one_host      ? shell_word(shown)
                             : kind == "host" ? "HOST"
                                              : "DIR"));
  }
  if (refused.empty()) return {};
  return fmt::format(
      " Its sandbox has not let it {}. If it should, the user can run `bulkhead mcp update {} {}`.",
      fmt::join(refused, ", or "), server, fmt::join(flags, " "));
}

std::string advice_on(const link_ending& ending, const std::string& server) {
  if (!ending.wants_login()) return advice_on(ending.refusals, server);
  return fmt::format(
      " Unless its policy gives it a token, the user must run `bulkhead mcp login {}`.", server);
}

}  // namespace bulkhead
