#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

tool_reply in_shell(server& mcp, const std::string& command, json arguments = json::object()) {
  arguments.emplace("shell", "main");
  return mcp.run(command, std::move(arguments));
}

}  // namespace

TEST_CASE("a named shell keeps its folder, exported variables and functions over a restart") {
  const scratch place;
  std::optional<server> mcp{place};
  const auto first = in_shell(*mcp, R"(mkdir 'a b'; cd 'a b'; export A=$'x\ny=z' ; B=2; unset PAGER
    shopt -s extglob
    greet() { case $1 in @(you|me)) echo "hi $1";; esac; }; exit 3)");
  CHECK(first["exit_code"] == 3);
  CHECK(first["notes"].is_null());

  mcp.emplace(place);

  const std::string probe = R"(echo "${PWD##*/}|$A|$B|${PAGER-none}"; greet you)";
  CHECK(in_shell(*mcp, probe)["stdout"] == "a b|x\ny=z||none\nhi you\n");
  CHECK(in_shell(*mcp, "cd - >/dev/null; unset -f greet; ls")["stdout"] == "a b\n");
  for (const auto& other : {json::object(), json{{"shell", "other"}}, json{{"shell", ""}}})
    CHECK(mcp->run(R"(echo "$A|$PAGER"; ls)", other)["stdout"] == "|cat\na b\n");
  CHECK(in_shell(*mcp, "greet you")["exit_code"] == 127);
}

TEST_CASE("a named shell keeps its umask, and not a script's options") {
  const scratch place;
  server mcp{place};

  in_shell(mcp, "set -euo pipefail; umask 077");

  CHECK(in_shell(mcp, "false; touch key; stat -c %a key")["stdout"] == "600\n");
  CHECK(in_shell(mcp, "shopt -q extglob")["exit_code"] == 1);
  mcp.run("f() { :; }", {{"shell", "other"}});
  CHECK(shell(place, "grep -rl umask ../state/shells | wc -l") == "1");
}

TEST_CASE("a virtual environment lasts until it is deactivated, and jobs start in it") {
  const scratch place;
  server mcp{place};
  REQUIRE(
      in_shell(mcp,
               "python3 -m venv --without-pip .venv && source .venv/bin/activate")["exit_code"] ==
      0);
  const std::string which = "command -v python3";

  CHECK_THAT(in_shell(mcp, which).text, has(".venv/bin/python3"));
  const auto job = mcp.start(which + "; deactivate; cd /",
                             {{"shell", "main"}, {"interactive", GENERATE(false, true)}});
  CHECK(mcp.await_end(job)["exit_code"] == 0);
  CHECK_THAT(mcp.output(job), has(".venv/bin/python3"));
  CHECK_THAT(in_shell(mcp, which + "; ls -d .venv").text, has(".venv/bin/python3\n.venv\n"));

  in_shell(mcp, "deactivate");
  CHECK(in_shell(mcp, which)["stdout"] == mcp.run(which)["stdout"]);
}

TEST_CASE("a call's env is for that call, and its cwd moves the shell") {
  const scratch place;
  server mcp{place};
  in_shell(mcp, "mkdir -p a/b; export PATH=/kept:$PATH; cd a/b");

  const auto given = in_shell(mcp, R"(echo "$ONCE ${PATH:0:11}")",
                              {{"env", {"ONCE=1", "PATH=/once:$PATH"}}, {"cwd", "a"}});

  CHECK(given["stdout"] == "1 /once:/kept\n");
  CHECK(in_shell(mcp, R"(echo "$ONCE ${PATH:0:5} ${PWD##*/}")")["stdout"] == " /kept a\n");
}

TEST_CASE("nothing runs elsewhere when a shell's folder has gone") {
  const scratch place;
  server mcp{place};
  in_shell(mcp, "mkdir gone; cd gone");
  mcp.run("rmdir gone");

  const auto refused = in_shell(mcp, "touch stray");

  CHECK(refused.error == "not_found");
  CHECK_THAT(refused.text, has("`cwd`"));
  CHECK(in_shell(mcp, "ls", {{"cwd", "."}})["stdout"] == "");
  CHECK(in_shell(mcp, "true")["exit_code"] == 0);
}

TEST_CASE("a shell stores no secret, and has the new value of one that was changed") {
  const scratch place{"[shell.secret_env]\nS = 'env:VALUE'"};
  std::optional<server> mcp{std::in_place, place, program_options{.env = {"VALUE=old-4f9a1c"}}};
  in_shell(*mcp, R"(export AUTH="Bearer $S"; eval "show() { echo $S; }")");
  const std::string probe = R"([[ $AUTH == "Bearer $S" && $(show) == "$S" ]] && echo ${#S})";
  CHECK(in_shell(*mcp, probe)["stdout"] == "10\n");
  for (const auto& file : fs::recursive_directory_iterator{place.state}) {
    INFO(file.path().string());
    if (file.is_regular_file()) CHECK(read_file(file).find("4f9a1c") == std::string::npos);
  }

  mcp.emplace(place, program_options{.env = {"VALUE=rotated-4f9a1c"}});

  CHECK(in_shell(*mcp, probe)["stdout"] == "14\n");
}

TEST_CASE(
    "commands that overlap in a shell keep each other's changes, also one that became a job") {
  const scratch place;
  server mcp{place};
  const auto slow = in_shell(mcp, "export SLOW=1;" + until_exists("go"),
                             {{"timeout_ms", 50}, {"on_timeout", "detach"}});
  REQUIRE(slow["state"] == "running");
  in_shell(mcp, "export QUICK=2; mkdir sub; cd sub");

  place.touch("go");
  mcp.await_end(slow.string("job_id"));

  CHECK(in_shell(mcp, "echo $SLOW $QUICK ${PWD##*/}")["stdout"] == "1 2 sub\n");
}

TEST_CASE("keeping a shell does not show in what a command does") {
  const scratch place;
  server mcp{place};
  mcp.run("echo 'own=read' > own.sh");
  const std::string command =
      GENERATE("ls /proc/self/fd", "set -eux; false", "echo $BASH_ENV $own; declare -F",
               "IFS=:; no-such-program", "printf() { echo no; }; env() { echo no; }; PATH=; exit 7",
               "cat <<END\nunfinished", "if then", "exec 3>&1 2>&-; echo x >&3");
  const json env{{"env", {"BASH_ENV=own.sh"}}};

  const auto fresh = mcp.run(command, env);
  const auto named = in_shell(mcp, command, env);

  for (const char* field : {"stdout", "stderr", "exit_code"}) CHECK(named[field] == fresh[field]);
  CHECK(named["notes"].is_null());
}

TEST_CASE("a command whose changes cannot be kept says so, and leaves the shell as it was") {
  const scratch place;
  server mcp{place};
  in_shell(mcp, "export A=1");
  const std::string spoiler =
      GENERATE("exec true", "trap 'echo bye' EXIT", "export BIG=$(seq 100000)",
               R"(eval "f() { : $(seq -s, 200000); }")");

  CHECK_THAT(in_shell(mcp, "export A=2; " + spoiler).text,
             has("the shell keeps nothing from this command"));

  CHECK(in_shell(mcp, "echo $A")["stdout"] == "1\n");
}

TEST_CASE("nothing that a shell keeps can break it") {
  const scratch place;
  server mcp{place};
  in_shell(mcp, GENERATE("export POSIXLY_CORRECT=1", "function a=b { :; }",
                         "export SHELLOPTS; set -eu"));

  in_shell(mcp, "unset POSIXLY_CORRECT; export A=1");

  CHECK(in_shell(mcp, "echo $A ${POSIXLY_CORRECT-none}")["stdout"] == "1 none\n");
}

TEST_CASE("a shell's name is no path, and the shell used longest ago makes room") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.run("true", {{"shell", "/bin/zsh"}}).error == "invalid_argument");
  for (int each = 0; each < 70; ++each) {
    mcp.run(fmt::format("export N={}", each), {{"shell", each == 0 ? ".." : std::to_string(each)}});
    mcp.run("true", {{"shell", ".."}});
  }

  CHECK(mcp.run("echo $N", {{"shell", ".."}})["stdout"] == "0\n");
  CHECK(mcp.run("echo $N", {{"shell", "1"}})["stdout"] == "\n");
  CHECK(mcp.run("echo $N", {{"shell", "69"}})["stdout"] == "69\n");
}

TEST_CASE("a pipeline exits as in bash, and says if a stage failed") {
  const scratch place;
  server mcp{place};
  const json shell = GENERATE(json::object(), json{{"shell", "main"}});

  const auto hidden = mcp.run("cd . && (echo oops; exit 2) 2>&1 | cat | tail", shell);
  CHECK(hidden["exit_code"] == 0);
  CHECK(hidden["stage_exit_codes"] == json{2, 0, 0});
  CHECK_THAT(hidden.text, has("a stage of the pipeline failed: its exit codes were 2 | 0 | 0"));
  for (const char* fine : {"yes | head -1", "true | false", "false || true", "false | true; true"})
    CHECK(mcp.run(fine, shell)["stage_exit_codes"].is_null());
  CHECK(mcp.run("ls /proc/self/fd | cat", shell)["stdout"] == "0\n1\n2\n3\n");

  CHECK(mcp.run("sh -c ': | :; kill -KILL $$'")["signal"] == "SIGKILL");

  const auto job = mcp.start("false | true", shell);
  CHECK(mcp.await_end(job)["state"] == "completed");
  CHECK(server{place}.status(job)["stage_exit_codes"] == json{1, 0});
}
