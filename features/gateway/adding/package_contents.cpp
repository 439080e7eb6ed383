#include "features/gateway/adding/package_contents.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <map>

#include "base/descriptor.hpp"
#include "base/json_text.hpp"
#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/sizes.hpp"
#include "base/utf8.hpp"
#include "messages/mcp.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

using program_paths = std::map<std::string, std::string>;  // By name.

std::string text_of(const fs::path& file) {
  return std::string{without_bom(os::start_of_file(file, mib).value_or(""))};
}

json package_json_in(const fs::path& folder) {
  auto parsed = mcp::parse(mcp::frame_of(text_of(folder / "package.json")));
  return parsed.index() == 0 ? std::get<json>(std::move(parsed)) : json{};
}

language language_of_file(const fs::path& file) {
  const auto text = os::start_of_file(file, 256).value_or("");
  if (RE2::PartialMatch(text, R"(^#!.*\bnode\b)") ||
      RE2::PartialMatch(file.native(), R"(\.[mc]?js$)"))
    return language::node;
  return RE2::PartialMatch(text, R"(^#!.*\bpython)") || file.extension() == ".py" ? language::python
                                                                                  : language::other;
}

std::string choose(const program_paths& programs, const std::string& wanted,
                   const std::string& usual) {
  if (const auto named = programs.find(wanted.empty() ? usual : wanted); named != programs.end())
    return named->second;
  std::vector<std::string> names;
  for (const auto& [name, path] : programs) names.push_back(printable(name));
  const auto is_as_first = [&](const auto& each) {
    return each.second == programs.begin()->second;
  };
  if (wanted.empty() && !programs.empty() && std::ranges::all_of(programs, is_as_first))
    return programs.begin()->second;
  throw failure{error_class::invalid_argument,
                programs.empty()
                    ? "The package has no program. If it is a folder, name the file to run after "
                      "--, as in `-- server.js`."
                    : fmt::format("Choose one of the package's programs with --bin: {}.",
                                  fmt::join(names, ", "))};
}

found_program node_program(const fs::path& package, const server_source& source,
                           const std::string& wanted) {
  const auto own = source.from == server_source::origin::npm ? "node_modules/" + source.name : ".";
  const auto about = package_json_in(package / own);
  const std::string usual{os::name_in_folder(text_at(about, "name"))};
  program_paths programs;
  for (const auto& each : member(about, "bin").items()) {
    if (each.value().is_string())
      programs[member(about, "bin").is_string() ? usual : each.key()] = each.value();
  }
  if (programs.empty() && !text_at(about, "main").empty()) programs[usual] = text_at(about, "main");
  return {.path = own + '/' + choose(programs, wanted, usual),
          .version = text_at(about, "version")};
}

std::string normal_python_name(std::string name) {
  name = boost::to_lower_copy(name.substr(0, name.find('[')));
  RE2::GlobalReplace(&name, "[-_.]+", "-");
  return name;
}

found_program python_program(const fs::path& package, const server_source& source,
                             const std::string& wanted) {
  program_paths programs;
  found_program found;
  std::string usual;
  for (const auto& entry : os::names_in(package / python_packages)) {
    std::string name;
    std::string version;
    if (!RE2::FullMatch(entry, R"((.+)-([^-]+)\.dist-info)", &name, &version)) continue;
    const auto about = package / python_packages / entry;
    // Installers note where a package is from only if that is no index.
    if (source.from == server_source::origin::pypi
            ? normal_python_name(name) != normal_python_name(source.name)
            : text_of(about / "direct_url.json").find("dir_info") == std::string::npos)
      continue;
    found.version = version;
    usual = normal_python_name(name);
    const auto points = text_of(about / "entry_points.txt");
    std::string_view section;
    for (std::string_view rest = points; !rest.empty();) {
      const auto line = files::take_line(rest);
      if (line.starts_with('[')) section = line;
      if (section != "[console_scripts]" || line.find('=') == std::string_view::npos) continue;
      const auto script = boost::trim_copy(std::string{line.substr(0, line.find('='))});
      programs[script] = fmt::format("{}/bin/{}", python_packages, script);
    }
  }
  found.path = choose(programs, wanted, usual);
  return found;
}

program_paths runnable_files_in(const fs::path& folder) {
  program_paths programs;
  for (const auto& name : os::names_in(folder)) {
    const bool is_usual = RE2::FullMatch(name, R"((server|index|main)\.([mc]?js|py))");
    if (fs::is_regular_file(folder / name) &&
        (is_usual || ::access((folder / name).c_str(), X_OK) == 0))
      programs[name] = name;
  }
  return programs;
}

/// Empty if its package.json or pyproject.toml is to say.
std::string file_to_run(const fs::path& folder, const std::string& program) {
  if (!program.empty()) return fs::is_regular_file(folder / program) ? program : "";
  const auto about = package_json_in(folder);
  if (about.contains("bin") || about.contains("main") ||
      text_of(folder / "pyproject.toml").find("scripts") != std::string::npos)
    return {};
  return choose(runnable_files_in(folder), {}, {});
}

}  // namespace

language language_of(const fs::path& folder, const std::string& program) {
  if (const auto file = file_to_run(folder, program); !file.empty())
    return language_of_file(folder / file);
  return fs::exists(folder / "pyproject.toml") ? language::python
         : fs::exists(folder / "package.json") ? language::node
                                               : language::other;
}

bool has_node_dependencies(const fs::path& folder) {
  return !member(package_json_in(folder), "dependencies").empty();
}

found_program program_in(const fs::path& package, const server_source& source, language written_in,
                         const std::string& program) {
  found_program found;
  if (source.from == server_source::origin::folder) found.path = file_to_run(source.name, program);
  if (found.path.empty())
    found = written_in == language::python ? python_program(package, source, program)
                                           : node_program(package, source, program);
  const auto real = os::real_path(package / found.path);
  if (!real || !os::is_within(*real, package.native())) {
    throw failure{
        error_class::not_found,
        fmt::format("Its program {} is not in the package. If it has to be built, do that first.",
                    in_quotes(found.path))};
  }
  found.needs_interpreter = written_in != language::other && language_of_file(*real) == written_in;
  found.version = abbreviated(printable(found.version), 60);
  return found;
}

}  // namespace bulkhead::cli
