#include "features/gateway/importing/command_source.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <boost/algorithm/string.hpp>
#include <deque>

#include "app/options.hpp"
#include "base/path.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

class command_reader {
 public:
  command_reader(const std::vector<std::string>& words, fs::path cwd)
      : words_(words.begin(), words.end()), cwd_(std::move(cwd)) {}

  command_source read() {
    const auto path = take();
    const std::string program{os::name_in_folder(path)};
    if (program == "npx" || program == "bunx" ||
        (RE2::FullMatch(program, "npm|pnpm|yarn|bun") && skip("exec|dlx|x")))
      return package("npm:", "-p|--package");
    if (program == "uvx" || (program == "pipx" && skip("run")))
      return package("pypi:", "--from|--spec");
    if (program == "uv")
      return skip("tool") && skip("run") ? package("pypi:", "--from") : uv_project();
    if (RE2::FullMatch(program, R"(node|python[\d.]*)")) return interpreted();
    if (path.find('/') != std::string::npos &&
        !RE2::FullMatch(program, "docker|podman|(ba)?sh|env"))
      return script(path);
    throw usage_error{fmt::format(
        "it is started by {}, and only a package of npm or PyPI, a folder or a URL can be pinned",
        in_quotes(program))};
  }

 private:
  std::string take() {
    if (words_.empty()) throw usage_error{"its command names no server"};
    auto word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  bool skip(const char* pattern) {
    const bool is_there = !words_.empty() && RE2::FullMatch(words_.front(), pattern);
    if (is_there) words_.pop_front();
    return is_there;
  }

  /// Goes past the launcher's flags, and returns the value of the one that matters.
  std::string take_flags(const char* wanted) {
    std::string value;
    while (!words_.empty() && words_.front().starts_with('-')) {
      if (skip("--|-[yqu]|--yes|--quiet|--silent|--no-install|--frozen|--locked|--refresh|--no-"
               "cache|--isolated"))
        continue;
      const auto flag = take();
      const auto name = flag.substr(0, flag.find('='));
      if (!RE2::FullMatch(name, wanted) || !value.empty())
        throw usage_error{fmt::format("its launcher's {} cannot be carried over", in_quotes(name))};
      value = name == flag ? take() : flag.substr(name.size() + 1);
    }
    return value;
  }

  command_source with_rest(server_source source, std::string program) {
    return {std::move(source), std::move(program), {words_.begin(), words_.end()}};
  }

  command_source package(const std::string& scheme, const char* naming_flag) {
    const auto named = take_flags(naming_flag);
    const auto first = take();
    auto source = server_source::parse(scheme + (named.empty() ? first : named));
    // That is only a bridge, for clients that cannot reach a URL themselves.
    if (source.name == "mcp-remote" && words_.size() == 1)
      return with_rest(server_source::parse(take()), {});
    return with_rest(std::move(source), named.empty() ? "" : first);
  }

  command_source uv_project() {
    auto folder = take_flags("--directory|--project");
    if (!skip("run"))
      throw usage_error{"of uv's commands, only `run` and `tool run` can be carried over"};
    folder += take_flags("--directory|--project");
    cwd_ /= os::expand_home(folder);
    skip("python3?");
    const auto program = take();
    return fs::is_regular_file(cwd_ / program) ? script(program)
                                               : with_rest(server_source::parse(cwd_), program);
  }

  command_source interpreted() {
    if (const auto module = take_flags("-m"); !module.empty())
      throw usage_error{
          fmt::format("it runs the module {}, whose package has to be named, as in pypi:PACKAGE",
                      in_quotes(module))};
    return script(take());
  }

  /// Its package is the project that it lies in, or else its own folder.
  command_source script(const std::string& written) {
    const auto real = os::real_path(cwd_ / os::expand_home(written));
    if (!real) throw usage_error{"there is no " + in_quotes(written)};
    const auto own = fs::path{*real}.parent_path();
    const auto home = os::home_folder();
    auto folder = own;
    for (auto each = own; !os::is_within(home, each.native()) && each != "/";
         each = each.parent_path()) {
      if (!exists(each / "package.json") && !exists(each / "pyproject.toml") &&
          !exists(each / "requirements.txt"))
        continue;
      folder = each;
      break;
    }
    if (folder.filename() == "bin")
      throw usage_error{fmt::format(
          "{} is among other programs, and a server needs a folder of its own to be pinned",
          in_quotes(*real))};
    return with_rest(server_source::parse(folder), os::below(*real, folder.native()));
  }

  std::deque<std::string> words_;
  fs::path cwd_;
};

}  // namespace

command_source source_of_command(std::vector<std::string> words, const fs::path& cwd) {
  // People write the whole line as the command, which some clients take.
  if (words.size() == 1 && !fs::exists(cwd / words.front())) {
    const auto line = boost::trim_copy(words.front());
    boost::split(words, line, boost::is_space(), boost::token_compress_on);
  }
  return command_reader{words, cwd}.read();
}

}  // namespace bulkhead::cli
