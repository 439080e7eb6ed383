#include "features/gateway/adding/source.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <boost/algorithm/string/predicate.hpp>

#include "app/options.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/secret_signs.hpp"

namespace bulkhead::cli {
namespace {

using enum server_source::origin;

server_source npm_package(const std::string& written) {
  server_source source{npm};
  if (RE2::FullMatch(written, R"(((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.+^~<>=* -]*))?)",
                     &source.name, &source.version) &&
      !RE2::PartialMatch(written, R"(\.(tgz|tar|tar\.gz)$)"))
    return source;
  throw usage_error{fmt::format(
      "{} is not a package of npm, which is NAME or @SCOPE/NAME, with or without @VERSION",
      in_quotes(written))};
}

server_source python_package(const std::string& written) {
  server_source source{pypi};
  std::string exact;
  if (!RE2::FullMatch(
          written,
          R"(([[:alnum:]][\w.-]*(?:\[[\w.,-]+\])?)(?:@(\w[\w.+!]*)|([=<>~!][\w.+!=<>~,*]+))?)",
          &source.name, &exact, &source.version))
    throw usage_error{
        fmt::format("{} is not a package of PyPI, which is NAME, NAME@VERSION or NAME==VERSION",
                    in_quotes(written))};
  if (!exact.empty() && exact != "latest") source.version = "==" + exact;
  return source;
}

server_source remote(const std::string& written) {
  if (seems_secret({}, written))
    throw usage_error{
        "the URL seems to hold a secret, which would be stored and shown. Put it in a header with "
        "--secret Authorization=file:PATH"};
  const auto parsed = http::url::parse(written);
  if (!parsed || !parsed->is_private())
    throw usage_error{"a server's URL is https, or http on loopback, with no user name"};
  return {url, parsed->text()};
}

}  // namespace

server_source server_source::parse(const std::string& written) {
  const auto rest = written.substr(written.find(':') + 1);
  if (boost::istarts_with(written, "npm:")) return npm_package(rest);
  if (boost::istarts_with(written, "pypi:")) return python_package(rest);
  if (boost::contains(written, "://")) return remote(written);
  std::error_code missing;
  const auto path = std::filesystem::canonical(os::expand_home(written), missing);
  if (is_directory(path, missing)) return {folder, path};
  throw usage_error{
      fmt::format("{} is not a folder. A source is npm:PACKAGE, pypi:PACKAGE, a folder or a URL",
                  in_quotes(written))};
}

std::string server_source::text() const {
  return (from == npm ? "npm:" : from == pypi ? "pypi:" : "") + name;
}

}  // namespace bulkhead::cli
