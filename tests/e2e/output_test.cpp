#include <fmt/format.h>

#include <set>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::string numbers_up_to(int last) {
  std::string lines;
  for (int number = 1; number <= last; ++number) lines += std::to_string(number) + '\n';
  return lines;
}

std::string stored_log(const scratch& place, const std::string& job) {
  std::set<fs::path> segments;
  for (const auto& file : fs::directory_iterator{place.state / "jobs" / job}) {
    if (file.path().stem() == "log") segments.insert(file);
  }
  std::string bytes;
  for (const auto& segment : segments) bytes += read_file(segment);
  return bytes;
}

}  // namespace

TEST_CASE("an overflow keeps head and tail, and a job has the rest") {
  const scratch place;
  server mcp{place};

  const auto reply = mcp.run("seq 50000; echo 'error: at the end'; exit 2");

  const auto out = reply.string("stdout");
  const auto everything = numbers_up_to(50'000) + "error: at the end\n";
  CHECK(out.size() <= 4096);
  CHECK(out.starts_with("1\n2\n"));
  CHECK(out.ends_with("50000\nerror: at the end\n"));
  const auto marker = out.find("[... ");
  const auto shown = out.size() - (out.find('\n', marker) + 1 - marker);
  CHECK_THAT(out, has(fmt::format("[... {} bytes omitted, from offset {} ...]",
                                  everything.size() - shown, marker)));
  CHECK(reply["truncated"] == true);
  CHECK(reply["stdout_bytes"] == everything.size());
  CHECK_THAT(reply.text, has(reply.string("job_id")) && has("job_output"));
  CHECK(mcp.output(reply.string("job_id")) == everything);
  CHECK(mcp.status(reply.string("job_id"))["exit_code"] == 2);
}

TEST_CASE("the limit on a reply counts text, to the byte, and has a ceiling") {
  const scratch place;
  server mcp{place};
  const json ten{{"max_output_bytes", 10}};
  CHECK(mcp.run("printf 0123456789", ten)["truncated"] == false);
  CHECK(mcp.run("printf 0123456789a", ten)["truncated"] == true);

  const auto widened = mcp.run(R"(printf '\377\377\377\377')", ten);
  CHECK(widened["truncated"] == true);
  CHECK(stored_log(place, widened.string("job_id")) == "\377\377\377\377");

  const auto capped = mcp.run("seq 99999", {{"max_output_bytes", 1'000'000}}).string("stdout");
  CHECK(capped.size() > 60'000);
  CHECK(capped.size() <= 65'536);
}

TEST_CASE("600 MB without a newline give a bounded reply and a capped log") {
  const scratch place{"jobs.max_log_bytes = 1048576"};
  server mcp{place};
  const auto reply = mcp.run("head -c 600000000 /dev/zero", {{"timeout_ms", 30'000}});
  CHECK(reply["stdout_bytes"] == 600'000'000);
  CHECK(reply.string("stdout").size() <= 16384);
  CHECK_THAT(reply.text, has("newest part"));
  CHECK(stored_log(place, reply.string("job_id")).size() <= 1'048'576);
}

TEST_CASE("a job that floods stays within its cap, and offsets stay absolute") {
  const scratch place{"jobs.max_log_bytes = 65536"};
  server mcp{place};
  const auto job = mcp.start("yes 123456789");
  REQUIRE(eventually([&] { return mcp.status(job)["output_bytes"] > 1'000'000; }));
  mcp.call("job_cancel", {{"job_id", job}});

  const auto page = mcp.call("job_output", {{"job_id", job}, {"limit", 10}});

  const std::size_t offset = page["offset"];
  const auto stored = stored_log(place, job).size();
  CHECK(stored <= 65536);
  CHECK(page["total_bytes"] == offset + stored);
  CHECK(page["dropped_bytes"] == offset);
  CHECK(page["text"] == std::string{"123456789\n123456789\n"}.substr(offset % 10, 10));
  CHECK_THAT(page.text, has(std::to_string(offset) + " bytes were dropped"));
}

TEST_CASE("pages are cut between characters and join up to the original") {
  const scratch place{"jobs.max_log_bytes = 1024"};  // Segments of 128 bytes split characters too.
  server mcp{place};
  std::string original;
  for (int count = 0; count < 40; ++count) original += "a😀é€";
  const auto job = mcp.start("printf " + original);
  mcp.await_end(job);

  for (const int limit : {1, 3, 5, 127}) CHECK(mcp.output(job, {{"limit", limit}}) == original);
  CHECK(mcp.call("job_output", {{"job_id", job}, {"offset", -4}})["text"] == "€");
  CHECK(mcp.call("job_output", {{"job_id", job}, {"offset", 2}, {"limit", 2}})["text"] == "é");
  CHECK_THAT(mcp.run("printf " + original, {{"max_output_bytes", 101}}).string("stdout"),
             !has("\uFFFD"));
}

TEST_CASE("a character written in two halves is shown whole") {
  const scratch place;
  server mcp{place};
  const auto job =
      mcp.start(R"(printf 'a\360\237';)" + until_exists("go") + R"(; printf '\230\200')");
  const auto first = mcp.call("job_output", {{"job_id", job}, {"wait_ms", 30'000}});
  CHECK(first["text"] == "a");
  const int second = mcp.begin(
      "job_output", {{"job_id", job}, {"offset", first["next_offset"]}, {"wait_ms", 30'000}});
  place.touch("go");
  CHECK(mcp.await(second)["text"] == "😀");
}

TEST_CASE("NUL and invalid bytes are replaced in the text and exact in the log") {
  const scratch place;
  server mcp{place};
  const auto* command = R"(printf 'a\0b\377')";
  CHECK(mcp.run(command)["stdout"] == "a\uFFFDb\uFFFD");
  const auto job = mcp.start(command);
  mcp.await_end(job);
  CHECK(mcp.output(job) == "a\uFFFDb\uFFFD");
  CHECK(run_program(place, {"jobs", "output", job, "--raw"}).out == std::string{"a\0b\377", 4});
}

TEST_CASE("a progress bar shows its last state unless raw") {
  const scratch place;
  server mcp{place};
  const auto* command = R"(printf '\033[32m10%%\r100%%\033[0m\n')";
  const auto* exact = "\033[32m10%\r100%\033[0m\n";
  CHECK(mcp.run(command)["stdout"] == "100%\n");
  CHECK(mcp.run(command, {{"raw", true}})["stdout"] == exact);
  const auto job = mcp.start(command);
  mcp.await_end(job);
  CHECK(mcp.call("job_output", {{"job_id", job}})["next_offset"] == std::string{exact}.size());
  CHECK(mcp.output(job) == "100%\n");
  CHECK(mcp.output(job, {{"raw", true}}) == exact);
}

TEST_CASE("past their total, the logs of the jobs that ended first go, and nothing else") {
  const scratch place{"[jobs]\nmax_log_bytes = 10000\nmax_total_log_bytes = 25000"};
  server mcp{place};
  const std::string print = "head -c 9000 /dev/zero;";
  const auto longest = mcp.start(print + until_exists("go"));
  const auto first = mcp.start(print, {{"wait_ms", 30'000}, {"idempotency_key", "once"}});
  const auto second = mcp.start(print + "sleep 0.01", {{"wait_ms", 30'000}});
  place.touch("go");
  mcp.await_end(longest);

  const auto dropped = [&](const std::string& job) {
    return mcp.call("job_output", {{"job_id", job}})["dropped_bytes"];
  };
  CHECK(eventually([&] { return dropped(first) == 9000; }));
  CHECK(stored_log(place, first).empty());
  CHECK(dropped(second) == 0);
  CHECK(dropped(longest) == 0);
  CHECK(mcp.status(first)["exit_code"] == 0);
  CHECK(mcp.start(print, {{"idempotency_key", "once"}}) == first);
}

TEST_CASE("a budget too small for the omission line shows the head alone") {
  const scratch place;
  CHECK(server{place}.run("seq 20000", {{"max_output_bytes", 10}})["stdout"] == "1\n2\n3\n4\n5\n");
}

TEST_CASE("ended jobs expire by themselves, and free their keys") {
  const scratch place{"jobs.retention_days = 0.000005"};
  server mcp{place};
  const auto live = mcp.start("sleep 600");
  const auto lingering = mcp.start("sleep 600 &");
  const auto ended = mcp.start("true", {{"idempotency_key", "once"}});

  REQUIRE(eventually([&] { return !fs::exists(place.state / "jobs" / ended); }));

  CHECK(mcp.status(ended).error == "not_found");
  CHECK(mcp.status(live)["state"] == "running");
  CHECK(mcp.await_end(lingering)["processes_left"] == 1);
  CHECK(mcp.start("false", {{"idempotency_key", "once"}}) != ended);
}
