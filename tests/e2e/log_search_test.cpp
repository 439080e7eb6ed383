#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("until waits for a line that comes in pieces and in colour") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start(R"(printf 'starting\nnow \e[32mliste';)" + until_exists("go") +
                             R"(; printf 'n\e[0ming on 80'; sleep 600)");
  const auto so_far = mcp.await_output(job, "liste");
  const auto offset = GENERATE(true, false) ? so_far["next_offset"] : json(0);
  const json waits{{"job_id", job}, {"until", "now listening on \\d+"}, {"offset", offset}};

  auto impatient = waits;
  impatient["wait_ms"] = 20;
  CHECK(mcp.call("job_output", impatient)["matched"] == false);

  const int waiting = mcp.begin("job_output", waits);
  REQUIRE(eventually([&] { return mcp.call("runtime_status")["calls"]["awaiting_jobs"] == 1; }));
  CHECK(mcp.call("runtime_status")["calls"]["running"] == 0);
  place.touch("go");

  const auto found = mcp.await(waiting);
  CHECK(found["matched"] == true);
  CHECK_THAT(found.text, has("ning on 80") && has("`until` matched"));

  impatient["offset"] = found["next_offset"];
  CHECK(mcp.call("job_output", impatient)["matched"] == false);
}

TEST_CASE("a match beyond the page moves the page, and the reply says what it skipped") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("seq 500000; echo listening; seq 500000; sleep 600");

  const auto found = mcp.await_output(job, "^listening$", {{"limit", 100}});

  CHECK(found.string("text").ends_with("499999\n500000\nlistening\n"));
  CHECK(found.string("text").size() <= 100);
  CHECK(found["skipped_bytes"] == found["offset"]);
  CHECK_THAT(found.text, has("skipped") && has("from offset 0"));
}

TEST_CASE("until skips nothing to reach a character or sequence that is still being written") {
  const scratch place;
  server mcp{place};
  const std::string unfinished = GENERATE("\xe6\x97", "\xf0\x9f\x98", "\x1b[38;5");
  place.write("so_far", "a" + unfinished);
  const auto job = mcp.start("cat so_far; sleep 600");
  REQUIRE(eventually([&] { return mcp.status(job)["output_bytes"] == unfinished.size() + 1; }));

  const auto page = mcp.call("job_output", {{"job_id", job}, {"until", "never"}, {"wait_ms", 0}});

  CHECK(page["text"] == "a");
  CHECK(page["offset"] == 0);
  CHECK(page["next_offset"] == 1);
}

TEST_CASE("the end of a long line is never shown from inside a colour code") {
  const scratch place;
  server mcp{place};
  const auto command = fmt::format(R"(printf '\e[38;5;196mx\e[0m%.0s' $(seq 300); echo {})",
                                   std::string(GENERATE(range<std::size_t>(1, 16, 3)), 'y'));

  const auto started = mcp.call("job_start", {{"command", command}, {"wait_ms", 30'000}});
  CHECK_THAT(started.text, has("from offset 0]\nxxx"));
  CHECK(
      mcp.await_output(started["job_id"], "y", {{"limit", 100}}).string("text").starts_with("xxx"));
  CHECK_THAT(mcp.run(command, {{"max_output_bytes", 200}}).text, has("omitted ...]\nxxx"));
}

TEST_CASE("until gives up when the job ends, and shows how it ended") {
  const scratch place{"shell.max_timeout_ms = 600000"};
  server mcp{place};
  const auto job = mcp.start("seq 100000; echo port in use; exit 1");

  const auto last =
      mcp.call("job_output", {{"job_id", job}, {"until", "listening"}, {"wait_ms", 600'000}});

  CHECK(last["matched"] == false);
  CHECK(last["eof"] == true);
  CHECK(last["exit_code"] == 1);
  CHECK(last.string("text").ends_with("port in use\n"));
}

TEST_CASE("grep pages through the matching lines of a large log, and tells where each is") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("seq 2000000");
  mcp.await_end(job);
  std::string expected;
  for (int line = 777; line <= 2'000'000; line += 1000) expected += std::to_string(line) + '\n';

  std::string found;
  for (json offset = 0;;) {
    const auto page = mcp.call(
        "job_output", {{"job_id", job}, {"grep", "777$"}, {"offset", offset}, {"limit", 4000}});
    const auto text = page.string("text");
    found += text;
    CHECK(page.text.size() < 4200);
    const auto there =
        mcp.call("job_output", {{"job_id", job}, {"offset", page["line_offsets"][0]}});
    CHECK(there.string("text").starts_with(text.substr(0, text.find('\n') + 1)));
    if (page["eof"]) break;
    REQUIRE(page["budget_hit"] == "bytes");
    offset = page["next_offset"];
  }
  CHECK(found == expected);
}

TEST_CASE("grep that runs out of time says so, and goes on from there") {
  const scratch place{"files.default_timeout_ms = 1"};
  server mcp{place};
  const auto job = mcp.start("seq 5000000; echo needle");
  mcp.await_end(job);
  // With no text to skip ahead to, each byte takes a step, and so no machine is done in one look.
  json asked{{"job_id", job}, {"grep", R"(^[^\d\s]+$)"}};

  auto page = mcp.call("job_output", asked);
  CHECK(page["budget_hit"] == "time");
  while (page["text"] == "") {
    REQUIRE(page["next_offset"] > page["offset"]);
    asked["offset"] = page["next_offset"];
    page = mcp.call("job_output", asked);
  }
  CHECK(page["text"] == "needle\n");
}

TEST_CASE("grep waits for a line to be finished, and reports what the log has dropped") {
  const scratch place{"jobs.max_log_bytes = 4096"};
  server mcp{place};
  const auto job = mcp.start("echo error: early; seq 10000; printf 'error: ha';" +
                             until_exists("go") + "; echo lf; sleep 600");
  mcp.await_output(job, "error: ha");

  const auto none = mcp.call("job_output", {{"job_id", job}, {"grep", "error"}});
  CHECK(none["text"] == "");
  CHECK_THAT(none.text, has("dropped") && has("no line matches"));

  place.touch("go");
  CHECK(mcp.call("job_output", {{"job_id", job},
                                {"grep", "error"},
                                {"offset", none["next_offset"]},
                                {"wait_ms", 30'000}})["text"] == "error: half\n");
}

TEST_CASE("with both, until decides the wait and grep what is shown") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo warning: a; seq 9; echo warning: b; echo built; sleep 600");
  const auto found = mcp.await_output(job, "built", {{"grep", "(?i)WARNING"}});
  CHECK(found["text"] == "warning: a\nwarning: b\n");
  CHECK(found.text.starts_with("byte 0: warning: a\nbyte 29: warning: b\n"));
  CHECK(found["matched"] == true);
  CHECK_THAT(mcp.call("job_output", {{"job_id", job}, {"grep", "a("}}).text,
             has("`grep` is not valid") && !has("literal"));
}

TEST_CASE("job_start waits for a line, or for the end of a job that never prints it") {
  const scratch place{"shell.max_timeout_ms = 600000"};
  server mcp{place};
  const auto start = [&](const char* command, const char* until) {
    return mcp.call("job_start", {{"command", command}, {"until", until}, {"wait_ms", 600'000}});
  };

  const auto up = start("echo listening; sleep 600", "listen");
  CHECK(up["state"] == "running");
  CHECK(up["matched"] == true);
  CHECK(up["next_offset"] == 10);
  CHECK_THAT(up.text, has("\nlistening\n"));

  const auto down = start("seq 9000; echo port in use; exit 1", "listen");
  CHECK(down["exit_code"] == 1);
  CHECK(down["matched"] == false);
  CHECK_THAT(down.text, has("port in use"));
  CHECK(down.text.size() < 2500);

  CHECK(start("true", "(").error == "invalid_argument");
  CHECK(mcp.call("job_list")["jobs"].size() == 2);
}
