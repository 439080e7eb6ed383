#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/user.hpp"
#include "config/quoting.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const auto source_dir = quoting::shell_words({SOURCE_DIR});
const auto build_dir = quoting::shell_words({BUILD_DIR});

void build_deb(const scratch& place) {
  shell(place, "cpack --config " + build_dir +
                   "/CPackConfig.cmake -B ../pack; mv ../pack/*.deb ../bulkhead.deb");
}

/// Into a root of its own, which has none of the dependencies.
void install_deb(const scratch& place) {
  shell(place,
        "mkdir -p ../machine/var/lib/dpkg; PATH=$PATH:/usr/sbin:/sbin dpkg --root=$HOME/machine "
        "--log=/dev/null --force-not-root --force-depends -i ../bulkhead.deb");
}

/// Runs `program` as an ordinary user, for whom the checkout and the build are not there.
program_options as_stranger(const scratch& place, const fs::path& program) {
  shell(place, "chmod 777 . ..");
  const bool is_root = ::geteuid() == 0;
  const auto script = fmt::format(
      R"(mount -t tmpfs none {}; mount -t tmpfs none {}; exec {} "$0" "$@")", build_dir, source_dir,
      is_root ? "setpriv --reuid=65534 --regid=65534 --clear-groups"
              : "unshare --map-user=1000 --map-group=1000");
  return {.program = {"unshare", is_root ? "-m" : "-Urm", "sh", "-ec", script, program}};
}

void check_that_it_works(const scratch& place, const program_options& installed) {
  server mcp{place, installed};
  const auto job = mcp.start("id -u; ls -A " + source_dir, {{"wait_ms", 30'000}});
  CHECK(mcp.output(job) == (::geteuid() == 0 ? "65534\n" : "1000\n"));
  const check_report smoke{place, {"smoke"}, installed};
  INFO(smoke.fields.dump());
  CHECK(smoke.status == 0);
  CHECK(smoke.with_status("skip").empty());
}

}  // namespace

TEST_CASE("the package declares what it links, and works for an ordinary user") {
  const scratch place;
  build_deb(place);
  install_deb(place);

  shell(place, "apt-get install --simulate ../bulkhead.deb");
  const auto undeclared = shell(place, R"(
    depends=$(dpkg-deb -f ../bulkhead.deb Depends)
    for library in $(objdump -p ../machine/usr/bin/bulkhead | awk '/NEEDED/ {print $2}'); do
      owners=$(dpkg -S "*-linux-gnu*/$library" | cut -d: -f1)
      grep -qwFf <(echo "$owners") <<<"$depends" && echo -n . || echo -n " $library "
    done)");
  CHECK_THAT(undeclared, has("....") && !has("lib"));
  CHECK_THAT(shell(place, "dpkg-deb -f ../bulkhead.deb Depends"),
             has("libcjose0") && has("libcurl4") && has("libprometheus-cpp-core"));
  for (const auto* file : {"man/man1/bulkhead.1.gz", "bash-completion/completions/bulkhead",
                           "doc/bulkhead/docs/operations.md"}) {
    CHECK(fs::exists(place.base / "machine/usr/share" / file));
  }
  check_that_it_works(place, as_stranger(place, place.base / "machine/usr/bin/bulkhead"));
}

TEST_CASE("a clone that is built, installed and deleted works for an ordinary user") {
  const scratch place;
  // The developer's compiler cache makes this a matter of seconds. It goes by their locale.
  std::vector<std::string> variables{"HOME=" + os::home_folder()};
  for (const std::string name : {"LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"}) {
    if (const char* value = std::getenv(name.c_str())) variables.push_back(name + '=' + value);
  }
  shell(place,
        fmt::format(
            "unset LANG; export {}; git clone -q file://{} ../clone; cd ../clone; cmake --preset "
            "release; "
            "cmake --build build -j2; cmake --install build --prefix '../my prefix'; cd ..; rm -rf "
            "clone",
            quoting::shell_words(variables), source_dir));
  check_that_it_works(place, as_stranger(place, place.base / "my prefix/bin/bulkhead"));
}

// That one release takes over from another is for tests/upgrade.
TEST_CASE("a server and its jobs go on while dpkg replaces their programs") {
  const scratch place{"jobs.max_running = 1"};
  build_deb(place);
  install_deb(place);
  server mcp{place, as_stranger(place, place.base / "machine/usr/bin/bulkhead")};
  const auto running = mcp.start("echo $PPID > pids;" + until_exists("go") + "; exit 3");
  const auto queued = mcp.start("echo later");
  const auto keeper = place.await_pids("pids").front();

  install_deb(place);

  REQUIRE_THAT(fs::read_symlink(fmt::format("/proc/{}/exe", keeper)).string(), has("(deleted)"));
  CHECK(mcp.run("echo still")["stdout"] == "still\n");
  place.touch("go");
  CHECK(mcp.await_end(running)["exit_code"] == 3);
  CHECK(mcp.await_end(queued)["state"] == "completed");
}

TEST_CASE("the man page is well formed") {
  const scratch place;
  CHECK(shell(place,
              "MANWIDTH=200 man --warnings -l " + build_dir + "/packaging/bulkhead.1.gz > page")
            .empty());
}

TEST_CASE("bash completes commands, options, tools, arguments and jobs") {
  const scratch place;
  const auto job = server{place}.start("true");
  const auto [typed, offered] = GENERATE(table<std::string, std::string>({
      {"s", "serve smoke"},
      {"jobs ca", "cancel"},
      {"install --c", "--config --check"},
      {"jobs output --f", "--follow"},
      {"serve --profile k", "knowledge"},
      {"doctor --since ''", ""},
      {"client-config cl", "claude-code claude-desktop"},
      {"call --root . fs_re", "fs_read fs_read_many fs_related"},
      {"call shell_run c", "command= cwd="},
      {"jobs status --state-dir ../state j", "the job"},
  }));
  const auto replies = shell(place, fmt::format(R"(set +eu; source {}/packaging/completion.bash
      COMP_WORDS=({} {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
      _bulkhead "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}")",
                                                source_dir, BULKHEAD_PROGRAM, typed));
  CHECK(replies == (offered == "the job" ? job : offered));
}
