#include "app/operator_context.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "app/startup.hpp"
#include "base/digest.hpp"

namespace bulkhead::cli {
namespace {

settings own_settings(const settings_flags& flags) {
  auto chosen = settings_for_state(flags);
  require_own_state_folder(chosen);
  return chosen;
}

}  // namespace

std::string operator_name() {
  const char* behind_sudo = std::getenv("SUDO_USER");
  return ::geteuid() == 0 && behind_sudo != nullptr ? behind_sudo : os::user_name();
}

operator_context::operator_context(const options& given)
    : who(operator_name()),
      chosen(own_settings(given.settings)),
      state(chosen.state_dir),
      store(state) {}

const std::string& required_reason(const options& given) {
  if (boost::trim_copy(given.reason).empty()) throw usage_error{"--reason must say why"};
  return given.reason;
}

std::string hash_from(const std::string& written, std::string_view flag) {
  auto hash = boost::to_lower_copy(boost::trim_copy(written));
  if (!is_sha256(hash))
    throw usage_error{fmt::format("{} takes a SHA-256, as 64 hex digits", flag)};
  return hash;
}

}  // namespace bulkhead::cli
