#include "config/secret_survey.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"
#include "config/environment.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/// The plain part of systemd's format: one NAME=value to a line, perhaps in quotes.
variable_map read_environment_file(const fs::path& file) try {
  variable_map variables;
  const auto text = os::read_to_end(os::open_file(file, O_RDONLY).get());
  std::istringstream lines{std::string{without_bom(text)}};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    boost::trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const auto equals = line.find('=');
    const auto name = boost::trim_copy(line.substr(0, equals));
    const bool hides_name = number == 1 && text.starts_with(byte_order_mark);
    if (equals == std::string::npos || !is_variable_name(name) || hides_name) {
      throw std::runtime_error{
          fmt::format("is wrong at {}:{}: systemd takes only NAME=value, with no {}", file.string(),
                      number, hides_name ? "byte order mark" : "`export`")};
    }
    const auto value = boost::trim_copy(line.substr(equals + 1));
    const bool is_quoted = value.size() > 1 && value.front() == value.back() &&
                           (value.front() == '"' || value.front() == '\'');
    variables[name] = is_quoted ? value.substr(1, value.size() - 2) : value;
  }
  return variables;
} catch (const std::system_error& error) {
  throw std::runtime_error{fmt::format("names {}: {}", file.string(), error.code().message())};
}

/// tunnel-client reads it, and we cannot strip anything on its behalf.
void require_no_bom(const fs::path& file) {
  if (!os::read_if_exists(file).value_or("").starts_with(byte_order_mark)) return;
  throw std::runtime_error{fmt::format(
      "names {}, which starts with a byte order mark: save it without one", file.string())};
}

}  // namespace

secret_survey::secret_survey(const settings& chosen) {
  const auto attempt = [&](const std::string& key, const auto& look) {
    try {
      look();
    } catch (const std::runtime_error& error) {
      faults.push_back(key + ' ' + error.what());
    }
  };
  const auto& service = chosen.service;
  if (chosen.has_service && service.environment_file) {
    attempt("service.environment_file", [&] {
      service_variables = read_environment_file(*service.environment_file);
      require_private(*service.environment_file);
    });
  }
  auto variables = service_variables;
  if (!chosen.tunnel) variables.merge(own_variables());  // It may also be started by hand.
  const bool takes_stored_credentials =
      chosen.has_service && !variables.contains(credentials_variable);
  for (const auto& named : chosen.secret_references()) {
    auto reference = named.second;
    if (takes_stored_credentials && reference.from == secret_reference::source::credential) {
      reference = {secret_reference::source::file, service.stored_file(reference)};
    }
    attempt(named.first, [&] {
      values[named.first] = read_secret(reference, variables);
      if (named.first == "tunnel.api_key") require_no_bom(reference.name);
    });
  }
}

}  // namespace bulkhead
