#include "features/gateway/adding/installer.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/shell_word.hpp"
#include "base/user.hpp"
#include "features/gateway/adding/package_contents.hpp"
#include "features/gateway/catalog/package.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;
using enum server_source::origin;

constexpr const char* start_script = "bulkhead-start";

/// A project's folder often has these, and its server is to get only the secrets that the user
/// names.
constexpr std::array places_of_secrets{".env",      ".env.*",      ".envrc",    ".npmrc",
                                       ".netrc",    "./.mcp.json", "./.claude", "./.codex",
                                       "./.cursor", "./.gemini",   "./.vscode", "./opencode.json*"};

// Each prints its interpreter, which a version manager's shim would hide, and then its registries.
constexpr const char* node_survey =
    R"(node -p process.execPath; npm config list --json | grep 'registry":' || true)";
constexpr const char* python_survey = R"sh(
  python=$(command -v python3 || uv python find)
  "$python" -c 'import os, sys; print(os.path.realpath(sys._base_executable)); print(sys.base_prefix)'
  echo https://pypi.org https://files.pythonhosted.org
  { "$python" -m pip config list; env; cat "${XDG_CONFIG_HOME:-$HOME/.config}/uv/uv.toml"; } 2>/dev/null | grep -iE 'index|^url' || true)sh";

// What uv notes of a project that it has built differs from one run to the next.
constexpr const char* python_install = R"sh(
  if {0} -m pip --version >/dev/null 2>&1 || ! command -v uv >/dev/null; then
    {0} -m pip install --quiet --no-compile --disable-pip-version-check --no-warn-conflicts --target {1} {2}
  else
    uv pip install --quiet --python {0} --link-mode copy --target {1} {2}
    find {1} -maxdepth 2 -name uv_cache.json -execdir rm uv_cache.json RECORD ';'
  fi)sh";

class installer {
 public:
  installer(const server_wish& wish, const settings& resolved, const staging_folder& staging,
            const std::stop_token& stop)
      : wish_(wish),
        source_(wish.source),
        sandbox_(wish, resolved, staging, stop),
        package_(staging / "package") {}

  installation run(const std::stop_token& stop) {
    const auto written_in = source_.from == npm    ? language::node
                            : source_.from == pypi ? language::python
                                                   : language_of(source_.name, wish_.program);
    if (written_in != language::other) survey(written_in);
    if (source_.from == folder) copy_folder(written_in);
    if (written_in == language::node) install_node_packages();
    if (written_in == language::python) install_python_packages();
    sandbox_.move_package(package_);
    const auto found = program_in(package_, source_, written_in, wish_.program);
    write_start_script(found, written_in);
    return {{package_, hash_package(package_, stop), start_script}, found.version, runtime_};
  }

 private:
  void survey(language written_in) {
    const bool is_node = written_in == language::node;
    const auto said = sandbox_.run(
        is_node ? node_survey : python_survey,
        fmt::format("It needs {} on your PATH", is_node ? "Node and npm" : "python3 or uv"));
    std::string_view lines = said;
    interpreter_ = files::take_line(lines);
    runtime_ =
        is_node ? os::installation_with(std::string{os::folder_of(interpreter_)}, os::home_folder())
                : files::take_line(lines);
    runtime_ = os::real_path(runtime_).value_or("");
    if (os::is_system_folder(runtime_) && !os::is_within(runtime_, os::home_folder()))
      runtime_.clear();
    sandbox_.allow_hosts_in(std::string{lines});
  }

  bool source_has(const char* name) const { return fs::exists(fs::path{source_.name} / name); }

  void copy_folder(language written_in) const {
    std::string left_out = "--exclude=.git --exclude=__pycache__";
    for (const char* each : places_of_secrets) left_out += " --exclude=" + shell_word(each);
    if (written_in == language::python)
      left_out += " --exclude=./.venv --exclude=./venv";  // One that has moved does not work.
    sandbox_.run(
        fmt::format("tar -cf - {} -C {} . | tar -xf -", left_out, shell_word(source_.name)),
        "The folder could not be copied");
  }

  void install_node_packages() const {
    const auto npm_install = fmt::format(
        "npm install --prefix . --omit=dev --no-audit --no-fund --no-update-notifier "
        "--loglevel=error{}",
        wish_.skips_scripts ? " --ignore-scripts" : "");
    if (source_.from == npm) {
      const auto wanted =
          source_.name + '@' + (source_.version.empty() ? "latest" : source_.version);
      sandbox_.run(fmt::format(R"(echo '{{"name":"server"}}' >package.json; {} {})", npm_install,
                               shell_word(wanted)),
                   "npm could not install it");
    } else if (has_node_dependencies(source_.name) && !source_has("node_modules")) {
      sandbox_.run(npm_install, "npm could not install what it depends on");
    }
  }

  void install_python_packages() const {
    const auto wanted = source_.from == pypi           ? shell_word(source_.name + source_.version)
                        : source_has("pyproject.toml") ? "."
                        : source_has("requirements.txt") ? "-r requirements.txt"
                                                         : "";
    if (!wanted.empty())
      sandbox_.run(fmt::format(fmt::runtime(python_install), shell_word(interpreter_),
                               python_packages, wanted),
                   "It could not be installed");
  }

  /// A client may start Bulkhead with another PATH than this terminal has.
  void write_start_script(const found_program& found, language written_in) const {
    std::string script = "#!/bin/sh\n";
    if (written_in != language::other)
      script += fmt::format("export PATH={}:\"$PATH\"\n", shell_word(os::folder_of(interpreter_)));
    if (written_in == language::python)
      script += fmt::format("export PYTHONPATH=\"$PWD/{}\" PYTHONNOUSERSITE=1\n", python_packages);
    script += fmt::format("exec {}{} \"$@\"\n",
                          found.needs_interpreter ? shell_word(interpreter_) + ' ' : "",
                          shell_word("./" + found.path));
    fs::remove(package_ / start_script);
    const auto file = os::open_file(package_ / start_script, O_WRONLY | O_CREAT | O_EXCL);
    os::write_all(file.get(), script);
    os::checked(::fchmod(file.get(), 0755), start_script);
  }

  const server_wish& wish_;
  const server_source& source_;
  install_sandbox sandbox_;
  const fs::path package_;
  std::string interpreter_;
  std::string runtime_;
};

}  // namespace

installation install(const server_wish& wish, const settings& resolved,
                     const staging_folder& staging, const std::stop_token& stop) {
  return installer{wish, resolved, staging, stop}.run(stop);
}

}  // namespace bulkhead::cli
