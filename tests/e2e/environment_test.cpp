#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* two_commits =
    "git init -q . && git config user.name t && git config user.email t@example.com && "
    "git commit -q --allow-empty -m first && touch a && git add a && git commit -qm old";

}  // namespace

TEST_CASE("a variable that holds a password is not inherited, whatever its name", "[unconfined]") {
  const scratch place;
  const std::vector<std::string> harmless{"PLAIN_URL=postgres://app@db:5432/app",
                                          "REGISTRY=https://npm.example:4873/@scope/",
                                          "REMOTE=ssh://git@example.org/a:b",
                                          "SSH_AUTH_SOCK=/run/agent",
                                          "BYPASS=1",
                                          "PGPASSFILE=/etc/pgpass"};
  program_options options{
      .env = {"DATABASE_URL=postgres://app:hidden@db/app", "CACHE=redis://:hidden@cache:6379",
              "BROKERS=amqp://a:1,amqp://me:hid/hidden@b", "https_proxy=http://me:hidden@proxy",
              "UPSTREAM=https://hidden0123456789abcdef@example.org/r.git",
              "JDBC=jdbc:mysql://db/app?user=a&password=hidden", "PG=host=db password=hidden",
              "ODBC=Server=db;Uid=a;Pwd=hidden", "GO_DSN=app:hidden@tcp(db)/app",
              "MYSQL_PWD=hidden", "DB_PASS=hidden", "SSHPASS=hidden", "REDISCLI_AUTH=hidden",
              "BORG_PASSPHRASE=hidden", "GITHUB_PAT=hidden", "GIT_CONFIG_COUNT=1",
              "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: hidden"}};
  options.env.insert(options.env.end(), harmless.begin(), harmless.end());
  server mcp{place, options};

  const auto seen = mcp.run("env").string("stdout");

  CHECK_THAT(seen, !has("hidden"));
  for (const auto& entry : harmless) CHECK_THAT(seen, has(entry));
  CHECK(mcp.run("git init -q . && git status")["exit_code"] == 0);
}

TEST_CASE("commands get a UTF-8 locale unless one is chosen") {
  const scratch place;
  const std::string replace = "echo café | sed 's/caf./tea/' | wc -c";
  server bare{place, {.program = {"env", "-u", "LANG", BULKHEAD_PROGRAM}}};
  CHECK(bare.run(replace)["stdout"] == "4\n");
  CHECK(bare.run(replace, {{"env", {"LANG=C"}}})["stdout"] == "5\n");
  CHECK(server{place, {.env = {"LANG=", "LC_TIME=C"}}}.run(replace)["stdout"] == "4\n");
  CHECK(server{place, {.env = {"LANG=C"}}}.run(replace)["stdout"] == "5\n");
}

TEST_CASE("a locale that is not installed gives way to one with UTF-8") {
  const scratch place;
  const std::string replace = "echo café | sed 's/caf./tea/' | wc -c";
  const std::string name = GENERATE("LANG", "LC_ALL", "LC_CTYPE", "LC_PAPER");
  server mcp{place, {.env = {name + GENERATE("=xx_XX.UTF-8", "=UTF-8"), "LC_TERMINAL=iTerm2"}}};

  const auto ran = mcp.run(replace);
  CHECK(ran["stdout"] == "4\n");
  CHECK_THAT(ran.text, !has("setlocale"));
  CHECK(mcp.run("echo $LC_TERMINAL $LANG", {{"env", {"LANG=yy_YY"}}})["stdout"] ==
        "iTerm2 yy_YY\n");
  CHECK(server{place, {.env = {"LANG=xx_XX.UTF-8", "LC_ALL=POSIX"}}}.run(replace)["stdout"] ==
        "5\n");
}

TEST_CASE("git runs the editor that a command chooses, however it does") {
  const scratch place;
  server mcp{place, {.env = {"GIT_EDITOR=true", "VISUAL=true"}}};
  REQUIRE(mcp.run(two_commits)["exit_code"] == 0);
  const std::string reword = "'sed -i \"1s/pick/reword/; 1s/^old/new/\"'";
  const auto command = GENERATE_COPY(
      "git -c core.editor=" + reword + " commit --amend",
      "EDITOR=" + reword + " git commit --amend", "VISUAL=" + reword + " git commit --amend",
      "GIT_EDITOR=" + reword + " git commit --amend",
      "git config core.editor " + reword + "; git commit --amend",
      "git -c core.editor=" + reword + " rebase -i @~",
      "EDITOR='sed -i 1s/old/new/' git -c sequence.editor='sed -i 1s/pick/r/' rebase -i @~");
  CAPTURE(command);
  // The sandbox lets no command store a setting that names a program, but heeds the user's own.
  if (command.starts_with("git config")) shell(place, command.substr(0, command.rfind(';')));

  CHECK(mcp.run(command)["exit_code"] == 0);

  CHECK(mcp.run("git log -1 --format=%s")["stdout"] == "new\n");
}

TEST_CASE("git does not wait for the user's own editor", "[unconfined]") {
  const scratch place;
  write_file(place.base / ".gitconfig", "[core]\neditor = tail -f\n[sequence]\neditor = tail -f\n");
  server mcp{place};
  REQUIRE(mcp.run(two_commits)["exit_code"] == 0);

  CHECK_THAT(mcp.run("git commit --allow-empty").string("stderr"),
             has("empty commit message") && has("git -c core.editor="));
  CHECK(mcp.run("git rebase -i --autosquash @~")["exit_code"] == 0);
  CHECK(mcp.run("git config core.editor")["stdout"] == "tail -f\n");
}

TEST_CASE("on a terminal an editor and a pager are the command's to choose") {
  const scratch place;
  server mcp{place, {.env = {"GIT_EDITOR=true", "GIT_PAGER=cat"}}};
  REQUIRE(mcp.run(two_commits)["exit_code"] == 0);
  const auto on_terminal = [&](const std::string& command) {
    const auto job = mcp.start(command, {{"interactive", true}});
    mcp.await_end(job);
    return mcp.output(job);
  };

  CHECK_THAT(on_terminal("EDITOR='echo chosen' git rebase -i @~"), has("chosen"));
  CHECK(on_terminal("git -c core.pager='tr a-z A-Z' log -1 --format=%s") == "OLD\n");
  CHECK(on_terminal("PAGER='tr a-z A-Z' git log -1 --format=%s") == "OLD\n");
  CHECK(on_terminal("git log -1 --format=%s") == "old\n");
}

TEST_CASE("a variable can be added to, and any other dollar is text") {
  const scratch place;
  server mcp{place};
  const auto value_of = [&](const std::string& name, const std::vector<std::string>& env) {
    return mcp.run("printenv " + name, {{"env", env}}).string("stdout");
  };
  const auto path = value_of("PATH", {});
  auto home = value_of("HOME", {});
  home.pop_back();

  CHECK(value_of("PATH", {"PATH=/x/bin:$PATH"}) == "/x/bin:" + path);
  CHECK(value_of("PATH", {"PATH=$HOME/a:~/b:${PWD}/c:${PATH}"}) ==
        home + "/a:" + home + "/b:" + place.root.string() + "/c:" + path);
  CHECK(value_of("CFLAGS", {"CFLAGS=$CFLAGS-g", "CFLAGS=$CFLAGS -O2"}) == "-g -O2\n");
  CHECK(value_of("LD_RUN_PATH", {"LD_RUN_PATH=$ORIGIN/lib"}) == "$ORIGIN/lib\n");
  CHECK(value_of("LDFLAGS", {"LDFLAGS=$LDFLAGS-L$HOME -R'${ORIGIN}' -DA=\"b\""}) ==
        "-L" + home + " -R'${ORIGIN}' -DA=\"b\"\n");
  CHECK(value_of("GOPATH", {"GOPATH=~:/o'brien/~"}) == home + ":/o'brien/~\n");
  CHECK(value_of("JSONPATH", {"JSONPATH=$.a['b']"}) == "$.a['b']\n");
  CHECK(value_of("HASH", {"HASH=$2b$HOME$$ ${"}) == "$2b$HOME$$ ${\n");

  const auto refused = mcp.run("ls", {{"env", {"PATH=$(pwd)/bin:$PATH"}}});
  CHECK(refused.error == "invalid_argument");
  CHECK_THAT(refused.text, has("$(pwd)") && has("export PATH"));
  CHECK(mcp.run("ls", {{"env", std::vector<std::string>(64, "A=x$A$A")}}).error ==
        "invalid_argument");
}

TEST_CASE("a value that only a shell could expand is refused with the remedy") {
  const scratch place;
  server mcp{place};

  for (const std::string entry :
       {"LD_LIBRARY_PATH=/x${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}", "PATH=\"/x/bin:$PATH\"",
        "PATH=/x/bin:'/y'", "PATH=/my\\ bin:$PATH", "PATH=~root/bin", "PYTHONPATH=$(pwd)/src",
        "PYTHONPATH=`pwd`/src", "PYTHONPATH=$NOT_SET/src", "CFLAGS=\"$CFLAGS -g\"",
        "CFLAGS=-g \"$CFLAGS\"", "CFLAGS=${CFLAGS:--O2}", "CFLAGS=$CFLAGS $(pkg-config x)"}) {
    CAPTURE(entry);
    CHECK_THAT(mcp.run("true", {{"env", {entry}}}).text,
               has("invalid_argument") && has("export " + entry.substr(0, entry.find('='))));
  }
}
