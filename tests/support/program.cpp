#include "support/program.hpp"

#include <sys/wait.h>

#include <csignal>
#include <set>

#include "base/child.hpp"
#include "base/random_id.hpp"

namespace bulkhead::testing {

program_options after_mounting(const std::string& script) {
  return {.program = {"unshare", "-Urm", "sh", "-ec", script + R"(; exec "$0" "$@")",
                      BULKHEAD_PROGRAM}};
}

program_options without_namespaces() {
  return {
      .program = {
          "unshare", "-Uc", "--keep-caps", "sh", "-ec",
          R"(echo 0 > /proc/sys/user/max_user_namespaces; exec setpriv --ambient-caps=-all "$0" "$@")",
          BULKHEAD_PROGRAM}};
}

pid_t start_program(const scratch& place, const std::vector<std::string>& arguments,
                    const program_options& options, std::vector<int> standard_streams) {
  os::spawn_request request{.program = "env",
                            .argv = {"env", "-C", place.root},
                            .env = place.environment(),
                            .descriptors = std::move(standard_streams)};
  const auto command = std::find(arguments.begin(), arguments.end(), "--");
  for (const auto& words : {options.env,
                            options.program,
                            {arguments.begin(), command},
                            options.flags,
                            {"--config", place.config, "--state-dir", place.state},
                            {command, arguments.end()}}) {
    request.argv.insert(request.argv.end(), words.begin(), words.end());
  }
  const std::set<std::string> with_commands{"serve", "call", "smoke", "doctor"};
  if (!is_sandboxed() && with_commands.contains(arguments.at(0)) &&
      std::ranges::count(request.argv, "--sandbox") == 0)
    request.argv.emplace_back("--no-sandbox");
  return os::spawn(request);
}

std::string write_script(const scratch& place, const std::string& name, const std::string& body) {
  const auto path = place.base / "bin" / name;
  write_file(path, "#!/bin/bash\n" + body + '\n');
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

program_options with_scripts(const scratch& place) {
  return {.env = {"PATH=" + (place.base / "bin").string() + ":/usr/bin:/bin"}};
}

std::string shell(const scratch& place, const std::string& script) {
  std::vector<std::string> words{"env", "-i", "-C", place.root};
  for (const auto& variable : place.environment()) words.push_back(variable);
  words.insert(words.end(), {"bash", "-euo", "pipefail", "-c", script});
  auto [status, output] = os::run_program(words, std::chrono::minutes{25});
  if (status != 0) throw std::runtime_error{script + "\nfailed:\n" + output};
  return output;
}

void write_private(const fs::path& path, const std::string& bytes) {
  write_file(path, bytes);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
}

std::string install_copy(const scratch& place) {
  const auto build = fs::path{BULKHEAD_PROGRAM}.parent_path().parent_path();
  fs::create_directory(place.base / "prefix");
  for (const auto* folder : {"bin", "libexec"}) {
    fs::copy(build / folder, place.base / "prefix" / folder, fs::copy_options::recursive);
  }
  return place.base / "prefix/bin/bulkhead";
}

int await_exit(pid_t pid) {
  int status = 0;
  if (!eventually([&] { return ::waitpid(pid, &status, WNOHANG) == pid; })) {
    ::kill(pid, SIGKILL);
    throw std::runtime_error{"the program did not exit"};
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

program_output run_program(const scratch& place, const std::vector<std::string>& arguments,
                           const std::string& input, const program_options& options) {
  const auto stem = (place.base / os::random_token(8)).string();
  write_file(stem + ".in", input);
  const auto in = os::open_file(stem + ".in", O_RDONLY);
  const auto out = os::open_file(stem + ".out", O_WRONLY | O_CREAT);
  const auto err = os::open_file(stem + ".err", O_WRONLY | O_CREAT);
  const int status =
      await_exit(start_program(place, arguments, options, {in.get(), out.get(), err.get()}));
  return {status, read_file(stem + ".out"), read_file(stem + ".err")};
}

}  // namespace bulkhead::testing
