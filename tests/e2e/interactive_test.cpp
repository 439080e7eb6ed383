#include <fmt/core.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Waits are long enough that one which is sat out fails the test.
constexpr const char* patient = "shell.max_timeout_ms = 600000";

std::string start_at_prompt(server& mcp, const std::string& command, const std::string& prompt) {
  auto job = mcp.start(command, {{"interactive", true}});
  REQUIRE(mcp.await_output(job, prompt)["matched"] == true);
  return job;
}

tool_reply type(server& mcp, const std::string& job, const std::string& text,
                json arguments = json::object()) {
  arguments.update({{"job_id", job}, {"text", text}});
  arguments.emplace("wait_ms", 600'000);
  return mcp.call("job_input", std::move(arguments));
}

}  // namespace

TEST_CASE("a Python REPL is driven, interrupted and ended, across a restart") {
  const scratch place{patient};
  const json prompt{{"until", "^>>> $"}};
  std::optional<server> mcp{place};
  const auto job = start_at_prompt(*mcp, "python3 -q", ">>> ");
  CHECK(mcp->status(job)["interactive"] == true);
  CHECK(type(*mcp, job, "x = 6 * 7\n", prompt)["text"] == "x = 6 * 7\n>>> ");

  mcp.emplace(place);

  CHECK(type(*mcp, job, "x\n", prompt)["text"] == "x\n42\n>>> ");
  const auto looping = type(
      *mcp, job, "print('go', flush=True); any(False for _ in iter(int, 1))\n", {{"until", "go"}});
  CHECK(looping["matched"] == true);
  CHECK_THAT(type(*mcp, job, "\x03", prompt).text, has("KeyboardInterrupt"));
  CHECK_THAT(type(*mcp, job, "def f():\n  return x + 1\n\nf()\n", {{"until", ">>> "}}).text,
             has("\n43\n>>> "));

  CHECK(type(*mcp, job, "", {{"eof", true}, {"until", "never"}})["eof"] == true);
  CHECK(mcp->status(job)["exit_code"] == 0);
}

TEST_CASE("a read prompt is answered, with either line end, and a password is not shown") {
  const scratch place{patient};
  server mcp{place};
  const std::string enter = GENERATE("\n", "\r\n", "\r");
  const auto job = start_at_prompt(
      mcp, R"(read -p 'Name? ' n; read -sp 'Password: ' p </dev/tty; echo "$n has ${#p}"; exit 3)",
      "Name");

  CHECK(type(mcp, job, "Zoë" + enter, {{"until", "Password"}})["text"] == "Zoë\nPassword: ");
  const auto last = type(mcp, job, "hunter2" + enter, {{"until", "never"}});

  CHECK(last["text"] == "Zoë has 7\n");
  CHECK(last["exit_code"] == 3);
  CHECK(last["matched"] == false);
}

TEST_CASE("without a pattern, input returns when the output goes quiet") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(mcp, "echo ready; cat", "ready");

  const auto echoed = type(mcp, job, "hello");
  CHECK(echoed["state"] == "running");
  CHECK(echoed["offset"] == 7);
  CHECK_THAT(echoed.text, has("line feed for Enter"));
  mcp.await_output(job, "hello");
  CHECK(type(mcp, job, " again", {{"until", "again"}, {"wait_ms", 50}})["matched"] == false);
}

TEST_CASE("with an offset, input also gives what was printed since the last reply") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(
      mcp, "stty -echo; echo ready; read a;" + until_exists("go") + "; echo late; cat", "ready");
  const auto first = type(mcp, job, "one\n", {{"wait_ms", 0}});
  CHECK(first["next_offset"] == 7);
  CHECK(first["notes"] == json::array({"no answer yet: `until` waits for one"}));
  place.touch("go");
  mcp.await_output(job, "late");

  CHECK(type(mcp, job, "", {{"offset", 7}, {"until", "late"}})["text"] == "late\n");
  CHECK(type(mcp, job, "later\n", {{"offset", 7}, {"until", "late"}, {"limit", 100}})["text"] ==
        "late\nlater\n");
}

TEST_CASE("what was printed between two calls is shown once, before the answer") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(
      mcp, "echo ready;" + until_exists("go") + "; seq 2000; while read a; do echo got $a; done",
      "ready");
  place.touch("go");
  mcp.await_output(job, "^2000$", {{"grep", "^2000$"}});

  const auto first = type(mcp, job, "a\n", {{"until", "got"}});
  CHECK(first.string("text").starts_with("a\ngot a"));
  CHECK_THAT(first.text, has("from offset 7]") && has("\n2000\n[since then:]\na\ngot a"));
  CHECK(first.text.size() < 2500);

  CHECK_THAT(type(mcp, job, "b\n", {{"until", "got"}}).text, !has("2000"));
}

TEST_CASE("with nothing to type, earlier output is shown and is no answer, also after a restart") {
  const scratch place{patient};
  const auto job = server{place}.start("read -p 'Name? ' n", {{"interactive", true}});
  server mcp{place};
  REQUIRE(eventually([&] { return mcp.status(job)["output_bytes"] == 6; }));

  const auto first = type(mcp, job, "", {{"until", "Name"}, {"wait_ms", 0}});

  CHECK_THAT(first.text, has("before this call:]\nName? \n"));
  CHECK(first["text"] == "");
  CHECK(first["matched"] == false);
  CHECK_THAT(type(mcp, job, "", {{"wait_ms", 0}}).text, !has("Name"));
}

TEST_CASE("a prompt that job_start has shown is not shown again") {
  const scratch place{patient};
  server mcp{place};
  const auto started = mcp.call(
      "job_start", {{"command", "read -p 'Name? ' n"}, {"interactive", true}, {"until", "Name"}});
  CHECK_THAT(started.text, has("\nName? \n"));
  CHECK_THAT(type(mcp, started["job_id"], "Ann\n", {{"until", "never"}}).text, !has("Name"));
}

TEST_CASE("the echo of what was typed does not pass for the answer") {
  const scratch place{patient};
  server mcp{place};
  const std::string shell = GENERATE("bash --norc", "sh");
  const auto job = start_at_prompt(mcp, "PS1='ready> ' " + shell, "ready> ");
  const auto padding = std::string(GENERATE(0, 500), ' ');

  const int waiting = mcp.begin(
      "job_input", {{"job_id", job},
                    {"text", "touch began; " + until_exists("go") + padding + "; echo DONE\n"},
                    {"until", "DONE"},
                    {"wait_ms", 600'000}});
  REQUIRE(eventually([&] { return place.has_file("began"); }));
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["awaiting_jobs"] == 1; }));
  place.touch("go");

  CHECK_THAT(mcp.await(waiting).string("text"), has("\nDONE\n"));
}

TEST_CASE("nor does the second echo of a line that was typed ahead") {
  const scratch place{patient};
  server mcp{place};
  const auto job =
      start_at_prompt(mcp, "echo busy;" + until_exists("free") + "; PS1='$ ' bash --norc", "busy");
  const int waiting = mcp.begin("job_input", {{"job_id", job},
                                              {"text", until_exists("go") + "; echo DONE\n"},
                                              {"until", "DONE"},
                                              {"wait_ms", 600'000}});
  mcp.await_output(job, "echo DONE");
  place.touch("free");
  mcp.await_output(job, "^\\$ .*echo DONE");
  place.touch("go");

  CHECK_THAT(mcp.await(waiting).string("text"), has("\nDONE\n"));
}

TEST_CASE("input arrives whole, however long its lines, and eof ends it in mid-line too") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(mcp, "echo ready; cat > got", "ready");
  const auto text = GENERATE(std::string(4000, 'x'), std::string(60'000, 'x') + "\nend",
                             numbered_lines(1, 12'000));

  type(mcp, job, text, {{"eof", true}, {"until", "never"}});

  CHECK(mcp.status(job)["state"] == "completed");
  CHECK((place.read("got") == text));
}

TEST_CASE("a job that reads nothing is sent only so much, and Ctrl-C still reaches it") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(mcp, "stty -echo; echo ready; exec sleep 600", "ready");

  std::string error;
  for (int sent = 0; sent < 20 && error.empty(); ++sent) {
    error = type(mcp, job, numbered_lines(1, 12'000), {{"wait_ms", 0}}).error;
  }
  CHECK(error == "overloaded");
  CHECK(type(mcp, job, "\x03", {{"until", "never"}})["signal"] == "SIGINT");
}

TEST_CASE("all that a job prints to its terminal is kept, up to its last moment") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("stty -opost; seq 100000", {{"interactive", true}});
  CHECK(mcp.await_end(job)["state"] == "completed");
  CHECK((mcp.output(job, {{"raw", true}}) == numbered_lines(1, 100'000)));
}

TEST_CASE("a job that lets go of its terminal is not hung up on") {
  const scratch place{patient};
  server mcp{place};
  const auto job = mcp.start(
      "exec </dev/null &>/dev/null; touch began;" + until_exists("go") + "; echo back > /dev/tty",
      {{"interactive", true}});
  REQUIRE(eventually([&] { return place.has_file("began"); }));
  type(mcp, job, "", {{"wait_ms", 0}});
  place.touch("go");
  CHECK(mcp.await_end(job)["state"] == "completed");
  CHECK(mcp.output(job) == "back\n");
}

TEST_CASE("an interactive shell's jobs end with it, by a cancel or with its keeper") {
  const scratch place{patient};
  server mcp{place};
  const auto job = start_at_prompt(
      mcp, "echo $BULKHEAD_JOB_ID $PPID > keeper; PS1='ready> ' bash --norc", "ready> ");
  const bool loses_keeper = GENERATE(false, true);
  // A sweep has only the environment to go by, once the hang-up has ended the shell.
  type(mcp, job,
       fmt::format("nohup {} sh -c 'echo '$BULKHEAD_JOB_ID' $$ $PPID > pids; exec sleep 600' &\n",
                   loses_keeper ? "" : "env -i"),
       {{"wait_ms", 0}});
  const auto pids = place.await_pids("pids", 2);

  if (loses_keeper) {
    ::kill(place.await_pids("keeper").front(), SIGKILL);
    CHECK(mcp.await_end(job)["state"] == "lost");
  } else {
    CHECK(mcp.call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
  }
  CHECK(eventually([&] { return !is_alive(pids[0]) && !is_alive(pids[1]); }));
}

TEST_CASE("input that cannot be typed is refused with the reason") {
  const scratch place{std::string{patient} + "\njobs.max_running = 1"};
  server mcp{place};
  const auto plain = mcp.start("sleep 600");
  const auto queued = mcp.start("read line", {{"interactive", true}});

  CHECK_THAT(type(mcp, plain, "x").text, has("invalid_argument") && has("interactive"));
  CHECK_THAT(type(mcp, plain, "\x03").text, has("invalid_argument") && has("job_cancel"));
  CHECK_THAT(type(mcp, queued, "x").text, has("conflict") && has("queued"));
  CHECK(type(mcp, queued, std::string(70'000, 'x')).error == "invalid_argument");
  CHECK(type(mcp, queued, "x", {{"until", "("}}).error == "invalid_argument");
  mcp.call("job_cancel", {{"job_id", queued}});
  CHECK_THAT(type(mcp, queued, "x").text, has("conflict") && has("cancelled"));
}

TEST_CASE("a terminal works below a state folder whose path is too long for a socket") {
  const scratch place;
  const auto state = (place.base / std::string(200, 's')).string();
  const auto call = [&](const std::string& words) {
    return shell(place, fmt::format("{} call {} --json --state-dir {} {} || true", BULKHEAD_PROGRAM,
                                    words, state, is_sandboxed() ? "" : "--no-sandbox"));
  };
  const std::string job =
      json::parse(call("job_start interactive=true command='read a; exit $a'"))["job_id"];
  CHECK(json::parse(call("job_input text=$'5\\n' until=never job_id=" + job))["exit_code"] == 5);
}

TEST_CASE("with no terminal to be had, a job fails and says so", "[unconfined]") {
  const scratch place;
  server mcp{place, after_mounting("mount -t devpts -o newinstance,max=1,ptmxmode=666 none "
                                   "/dev/pts; mount --bind /dev/pts/ptmx /dev/ptmx")};
  mcp.start("sleep 600", {{"interactive", true}});
  const auto second = mcp.await_end(mcp.start("true", {{"interactive", true}}));
  CHECK(second["state"] == "failed");
  CHECK_THAT(second.text, has("no terminal is free"));
}
