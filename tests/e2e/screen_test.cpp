#include <pty.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Waits are long enough that one which is sat out fails the test.
const std::string patient = "shell.max_timeout_ms = 600000\n";

const std::string new_repository =
    "git init -q . && git config user.name A && git config user.email a@example.org && ";

/// A job on a terminal of 24 by 80, as an agent drives it.
struct screen_job {
  screen_job(server& mcp, const std::string& command, const std::string& until)
      : mcp(&mcp),
        last(call("job_start", {{"command", command}, {"rows", 24}, {"cols", 80}}, until)),
        id(last.string("job_id")) {}

  const tool_reply& press(const std::vector<std::string>& keys, const std::string& until = "") {
    return last = call("job_input", {{"job_id", id}, {"keys", keys}}, until);
  }
  const tool_reply& enter(const std::string& line, const std::string& until = "") {
    return last = call("job_input", {{"job_id", id}, {"text", line}, {"keys", {"Enter"}}}, until);
  }
  const tool_reply& look(const std::string& until = "") {
    return last = call("job_output", {{"job_id", id}}, until);
  }
  std::string screen() const { return last.string("screen"); }
  json exit_code() const { return mcp->await_end(id)["exit_code"]; }

  tool_reply call(const std::string& tool, json arguments, const std::string& until) const {
    arguments.update({{"screen", true}, {"until", until}, {"wait_ms", 600'000}});
    auto reply = mcp->call(tool, std::move(arguments));
    INFO(reply.text);
    REQUIRE(reply.error.empty());
    REQUIRE((until.empty() || reply["matched"] == true));
    return reply;
  }

  server* mcp;
  tool_reply last;
  std::string id;
};

/// `bulkhead jobs attach`, on a terminal that the test holds.
struct attached_person {
  attached_person(const scratch& place, const std::string& job) {
    int ours = -1;
    int theirs = -1;
    const winsize window{31, 100};
    REQUIRE(::openpty(&ours, &theirs, nullptr, nullptr, &window) == 0);
    keyboard = os::descriptor{ours};
    terminal = os::descriptor{theirs};
    pid = start_program(place, {"jobs", "attach", job}, {}, {theirs, theirs, theirs});
  }

  void await(const std::string& text) {
    for (std::array<char, 4096> bytes{}; shown.find(text) == std::string::npos;) {
      INFO(shown);
      REQUIRE(os::is_readable(keyboard.get(), std::chrono::seconds{30}));
      shown.append(bytes.data(), ::read(keyboard.get(), bytes.data(), bytes.size()));
    }
  }
  void type(const std::string& keys) const { os::write_all(keyboard.get(), keys); }

  os::descriptor keyboard;
  os::descriptor terminal;
  pid_t pid;
  std::string shown;
};

}  // namespace

TEST_CASE("vim edits a file, across a restart of the server") {
  const scratch place{patient};
  std::optional<server> mcp{place};
  mcp->run("printf 'one\\ntwo 日本\\nthree\\n' > notes");
  screen_job vim{*mcp, "vi -u NONE -N -n notes", "three"};
  CHECK(vim.screen().starts_with("one\ntwo 日本\nthree\n~\n"));
  vim.press({"Down", "A", "!", "Escape"}, "日本!");

  vim.mcp = &mcp.emplace(place);

  CHECK(vim.look()["cursor_row"] == 2);
  CHECK(vim.last["cursor_col"] == 9);
  CHECK(vim.last["activity"] == "waiting");
  CHECK_THAT(mcp->call("job_input", {{"job_id", vim.id}, {"text", "ggdd"}}).text,
             has("a full-screen program is running"));
  vim.press({":wq", "Enter"});
  CHECK(vim.exit_code() == 0);
  CHECK(read_file(place.root / "notes") == "two 日本!\nthree\n");
}

TEST_CASE("top is read and left") {
  const scratch place{patient};
  server mcp{place};
  screen_job top{mcp, "top", "PID +USER"};
  CHECK(top.screen().starts_with("top - "));
  CHECK_THAT(top.press({"h"}, "Help for Interactive").text, !has("%CPU"));
  top.press({"Escape"}, "PID +USER");
  top.press({"q"});
  CHECK(top.exit_code() == 0);
}

TEST_CASE("less is paged and searched") {
  const scratch place{patient};
  server mcp{place};
  screen_job less{mcp, "seq -f 'line %g' 500 | less", "^line 23$"};
  less.press({"PageDown", "Down"}, "^line 47$");
  CHECK(less.screen().starts_with("line 25\n"));
  CHECK(less.enter("/line 400", "^line 422$")["highlighted"] ==
        json::parse(R"([{"row": 1, "text": "line 400"}])"));
  less.press({"q"});
  CHECK(less.exit_code() == 0);
}

TEST_CASE("git add -p stages one hunk of two") {
  const scratch place{patient};
  server mcp{place};
  mcp.run(new_repository +
          "seq 30 > f && git add f && git commit -qm f && sed -i 's/^2$/two/; s/^29$/late/' f");
  screen_job git{mcp, "git add -p", R"(\(1/2\) Stage this hunk)"};
  git.enter("n", R"(\(2/2\) Stage this hunk)");
  git.enter("y");
  CHECK(git.exit_code() == 0);
  CHECK(mcp.run("git diff --cached | grep '^+[a-z]'")["stdout"] == "+late\n");
}

TEST_CASE("git rebase -i drops a commit in the editor") {
  const scratch place{patient};
  server mcp{place};
  mcp.run(new_repository + "for n in a b c; do touch $n; git add $n; git commit -qm $n; done");
  screen_job git{mcp, "EDITOR='vi -u NONE -N -n' git rebase -i HEAD~2", "^pick .* c$"};
  git.press({"d", "d", "Z", "Z"}, "Successfully rebased");
  CHECK(git.exit_code() == 0);
  CHECK(mcp.run("git log --format=%s")["stdout"] == "c\na\n");
}

TEST_CASE("gdb runs a program to a breakpoint, and is interrupted") {
  const scratch place{patient};
  server mcp{place};
  REQUIRE(
      mcp.run(
          R"(echo 'int twice(int n) { return 2 * n; } int main() { twice(21); write(1, "spins\n", 6); for (;;); }' > p.c && gcc -include unistd.h -g p.c)")
          ["exit_code"] == 0);
  const std::string prompt = R"(^\(gdb\) $)";
  screen_job gdb{mcp, "gdb -q -nx a.out", prompt};
  gdb.enter("break twice", "^Breakpoint 1 at");
  gdb.enter("run", "n=21");
  gdb.enter("print n * 2", "= 42$");
  gdb.enter("continue", "^spins$");
  CHECK(gdb.last["activity"] == "busy");
  gdb.press({"C-c"}, "received signal SIGINT");
  gdb.enter("quit", "Quit anyway");
  gdb.enter("y");
  CHECK(gdb.exit_code() == 0);
}

TEST_CASE("an arrow-key menu shows its choice, in either mode of the arrows") {
  const scratch place{patient};
  server mcp{place};
  write_file(place.root / "menu.py", R"(import curses, sys
def menu(screen):
    fruit, at, is_curses = ["apple", "banana", "cherry"], 0, sys.argv[1] == "application"
    screen.keypad(is_curses)
    while True:
        for row, name in enumerate(fruit):
            screen.addstr(row, 2, name, curses.A_REVERSE if row == at else 0)
        screen.refresh()
        key = screen.getkey() if is_curses else sys.stdin.buffer.raw.read(99).decode()
        if key in "\r\n": return fruit[at]
        at += {"KEY_DOWN": 1, "KEY_UP": -1, "\x1b[B": 1, "\x1b[A": -1}[key]
print("chose", curses.wrapper(menu))
)");
  screen_job menu{mcp, std::string{"python3 menu.py "} + GENERATE("application", "normal"),
                  "cherry"};

  CHECK_THAT(menu.press({"Down", "down", "ArrowUp"}).text, has("[highlighted in row 2: banana]"));

  menu.press({"Enter"}, "^chose banana$");
  CHECK(menu.exit_code() == 0);
}

TEST_CASE("the screen is right after the log has dropped its start, and after the job's end") {
  const scratch place{patient + "jobs.max_log_bytes = 65536"};
  server mcp{place};
  screen_job job{
      mcp, R"(printf '\e[2J\e[HTitle\e[3;24r\e[3;1H'; seq 50000; echo $TERM $(stty size); read)",
      "^xterm-256color 24 80$"};
  CHECK(mcp.call("job_output", {{"job_id", job.id}})["dropped_bytes"] > 200'000);
  CHECK(job.screen().starts_with("Title\n\n49981\n"));

  job.press({"Enter"});
  CHECK(job.exit_code() == 0);

  CHECK(job.look()["state"] == "completed");
  CHECK(job.screen().starts_with("Title\n\n49982\n"));
}

TEST_CASE("keys are sent as a terminal sends them, and a slip types nothing") {
  const scratch place{patient};
  server mcp{place};
  screen_job job{mcp, R"(stty raw -echo; printf 'ready\r\n'; head -c 23 | cat -vT)", "ready"};
  for (const char* slip : {"Entr", "C-", "C-1", ""})
    CHECK(mcp.call("job_input", {{"job_id", job.id}, {"text", "x"}, {"keys", {"a", slip}}}).error ==
          "invalid_argument");

  job.press(
      {"C-c", "Ctrl+D", "M-x", "S-Tab", "C-Left", "F5", "Space", "Backspace", "-", "Tab", "Enter"},
      "\\^C");

  CHECK_THAT(job.screen(), has("^C^D^[x^[[Z^[[1;5D^[[15~ ^?-^I^M"));
}

TEST_CASE("a program that asks where the cursor is gets an answer") {
  const scratch place{patient};
  server mcp{place};
  const screen_job job{
      mcp, R"(stty -echo; printf '\e[5;7H\e[6n'; read -rd R at; echo "at ${at#*[}")", "at "};
  CHECK_THAT(job.screen(), has("at 5;7"));
}

TEST_CASE("a question that stray output asks does not spoil the next line") {
  const scratch place{patient};
  server mcp{place};
  screen_job job{mcp, R"(printf '\e[cready'; read; echo ${#REPLY} letters)", "ready"};
  CHECK_THAT(job.enter("abc", "letters").text, has("\n3 letters"));
}

TEST_CASE("on a screen, neither an old prompt nor the echo passes for the answer") {
  const scratch place{patient};
  server mcp{place};
  screen_job bash{mcp, "PS1='prompt> ' bash --norc", "prompt>"};
  bash.enter("true", "prompt>");

  bash.enter("sleep 0.5; echo $((6 * 7))", "prompt>");

  CHECK_THAT(bash.screen(), has("\n42\nprompt> "));
}

TEST_CASE("no output breaks a job by way of its screen") {
  const scratch place{patient};
  server mcp{place};
  const auto job = mcp.start(R"(stty -echo; python3 -c 'import random, sys
random.seed(1)
pieces = [b"\x1b[", b"\x1b]", b"\x1bP", b";" * 40, b"9999999999", b"b", b"@", b"r", b"\x1b#6", "日\u0301".encode()]
sys.stdout.buffer.write(b"".join(random.choice(pieces + [random.randbytes(2)]) for _ in range(20000)))'
    while printf '\e\\\ecalive\n'; do sleep 0.05; done)",
                             {{"interactive", true}});

  CHECK(mcp.await_output(job, "^alive$", {{"screen", true}})["matched"] == true);
}

TEST_CASE("a screen shows no secret that was printed in pieces") {
  const scratch place{patient + "[shell.secret_env]\nS = 'env:VALUE'"};
  server mcp{place, {.env = {"VALUE=quiet-4f9a1c"}}};
  screen_job job{mcp, R"(printf '%s\e[1m%s' "${S:0:8}" "${S:8}")", "redacted"};
  CHECK(job.exit_code() == 0);
  CHECK_THAT(read_file(place.state / "jobs" / job.id / "screen"),
             has("[redacted]") && !has("4f9a1c"));
}

TEST_CASE("a screen is refused where there is none") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("sleep 600");
  CHECK_THAT(mcp.call("job_output", {{"job_id", job}, {"screen", true}}).text, has("no terminal"));
  CHECK_THAT(mcp.call("job_start", {{"command", "true"}, {"rows", 201}}).text, has("at most 200"));
  CHECK_THAT(run_program(place, {"jobs", "attach", job}).err, has("has no terminal"));
  const auto typed = mcp.start("cat", {{"interactive", true}});
  CHECK_THAT(run_program(place, {"jobs", "attach", typed}).err, has("Run this in a terminal"));
}

TEST_CASE("a person attaches, types a password and detaches, and the job goes on") {
  const scratch place{patient};
  server mcp{place};
  screen_job job{mcp,
                 R"(printf '\e]52;c;eA==\a\e[31mred\e[0m\n'; read -sp 'Password: ' p
    printf '\e]0;title\a'; echo ${#p} in $(stty size); read; stty size; read)",
                 "Password"};
  attached_person person{place, job.id};
  person.await("Password:");

  person.type("hunter2\r");
  person.await("7 in 30 100");
  person.type("\x1d");

  CHECK(await_exit(person.pid) == 0);
  person.await(job.id + " goes on");
  CHECK_THAT(person.shown, has("\x1b[0;38;5;1mred") && !has("\x1b]") && !has("hunter2"));
  termios mode{};
  ::tcgetattr(person.terminal.get(), &mode);
  CHECK((mode.c_lflag & ECHO) != 0);
  job.press({"Enter"}, "^24 80$");

  attached_person again{place, job.id};
  again.await("24 80");
  again.type("\x03");
  again.await("failed (killed by SIGINT)");
  CHECK(await_exit(again.pid) == 0);
}
