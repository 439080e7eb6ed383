#include "features/gateway/importing/variables.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <boost/algorithm/string/trim.hpp>

#include "app/options.hpp"
#include "base/descriptor.hpp"
#include "base/lines.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "features/gateway/catalog/secret_signs.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& file) {
  const auto text = os::start_of_file(file, mib);
  if (!text) throw usage_error{"there is no file " + in_quotes(file.native())};
  return std::string{without_bom(*text)};
}

/// It finds the text before a variable, and the variable in one of two forms.
const char* pattern_of(const client& by) {
  if (by.expands[0] == "${") return R"((?s)(.*?)\$\{([^}]*)\}())";
  if (by.expands[0] == "$") return R"((?s)(.*?)\$(?:\{([^}]*)\}|(\w+)))";
  return R"((?s)(.*?)\{((?:env|file):[^}]*)\}())";
}

std::string value_of(const std::string& name, const fs::path& settings_file, expansion& whole) {
  if (name == "workspaceFolder" || name == "workspaceRoot" || name == "cwd")
    return fs::current_path();
  if (name == "workspaceFolderBasename") return fs::current_path().filename();
  if (name == "userHome") return os::home_folder();
  if (name == "pathSeparator" || name == "/") return "/";
  if (name.starts_with("file:")) {
    whole.uses_environment = whole.uses_secret = true;
    return boost::trim_copy(
        contents_of(settings_file.parent_path() / os::expand_home(name.substr(5))));
  }
  std::string variable;
  std::string fallback;
  if (!RE2::FullMatch(name, R"((?s)(?:env:)?(\w+)(:-.*)?)", &variable, &fallback))
    throw usage_error{fmt::format("only the client knows the value of {}", in_quotes(name))};
  const char* value = std::getenv(variable.c_str());
  if ((value == nullptr || *value == '\0') && !fallback.empty()) return fallback.substr(2);
  whole.only_variable = variable;
  whole.uses_environment = true;
  whole.uses_secret |= seems_secret(variable, value == nullptr ? "" : value);
  if (value == nullptr && whole.unset.empty()) whole.unset = variable;
  return value == nullptr ? "" : value;
}

}  // namespace

expansion expand(const std::string& written, const client& by, const fs::path& settings_file) {
  if (by.expands[0].empty()) return {written};
  const RE2 pattern{pattern_of(by)};
  expansion whole;
  re2::StringPiece rest{written};
  std::size_t count = 0;
  std::string before;
  for (std::string braced, bare; RE2::Consume(&rest, pattern, &before, &braced, &bare); ++count)
    whole.text += before + value_of(braced.empty() ? bare : braced, settings_file, whole);
  whole.text.append(rest.data(), rest.size());
  if (count != 1 || !rest.empty() || (!before.empty() && before != "Bearer "))
    whole.only_variable.clear();
  return whole;
}

variable_map variables_in_file(const fs::path& file) {
  static const RE2 assignment{
      R"re(\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(.*?))(?:\s+#.*|\s*))re"};
  const auto text = contents_of(file);
  variable_map variables;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string line{files::take_line(rest)};
    std::string name;
    std::array<std::string, 3> forms;
    if (RE2::FullMatch(line, assignment, &name, forms.data(), &forms[1], &forms[2]))
      variables[name] = forms[0] + forms[1] + forms[2];
  }
  return variables;
}

}  // namespace bulkhead::cli
