#include "config/secret.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_secret_bytes = 65536;

std::string read_secret_file(const fs::path& path) try {
  auto value =
      os::read_at(os::open_file(path, O_RDONLY | O_NONBLOCK).get(), 0, max_secret_bytes + 1);
  if (value.size() > max_secret_bytes || value.find('\0') != std::string::npos) {
    throw std::runtime_error{fmt::format("names {}, which is not UTF-8 text of at most {} bytes",
                                         path.string(), max_secret_bytes)};
  }
  // Editors add a byte order mark and a line end, and neither is part of the secret.
  return boost::trim_copy(std::string{without_bom(value)});
} catch (const std::system_error& error) {
  throw std::runtime_error{fmt::format("names {}: {}", path.string(), error.code().message())};
}

}  // namespace

secret_reference secret_reference::parse(const std::string& written, const path_resolver& resolve) {
  const auto scheme = boost::to_lower_copy(written.substr(0, written.find(':') + 1));
  const auto name = written.substr(scheme.size());
  if (scheme == "file:") return {source::file, resolve(name)};
  if (scheme == "env:") return {source::variable, name};
  if (scheme == "credential:" && name.find('/') == std::string::npos) {
    return {source::credential, name};
  }
  throw std::runtime_error{"must be file:PATH, env:NAME or credential:NAME, not the secret"};
}

std::string secret_reference::text() const {
  return (from == source::file       ? "file:"
          : from == source::variable ? "env:"
                                     : "credential:") +
         name;
}

variable_map own_variables() {
  variable_map variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string read_secret(const secret_reference& reference, const variable_map& variables) {
  const auto read_variable = [&](const std::string& name) {
    if (variables.contains(name)) return variables.at(name);
    throw std::runtime_error{fmt::format("needs ${}, which is not set", name)};
  };
  using enum secret_reference::source;
  const auto& [from, name] = reference;
  auto value = from == variable ? read_variable(name)
               : from == file   ? read_secret_file(name)
                              : read_secret_file(read_variable(credentials_variable) + '/' + name);
  if (from == file) require_private(name);
  if (value.empty()) throw std::runtime_error{fmt::format("names {}, which is empty", name)};
  return value;
}

void require_private(const fs::path& file) {
  if ((fs::status(file).permissions() & (fs::perms::group_all | fs::perms::others_all)) !=
      fs::perms::none) {
    throw std::runtime_error{
        fmt::format("names {}, which others can access: chmod 600 it", file.string())};
  }
}

}  // namespace bulkhead
