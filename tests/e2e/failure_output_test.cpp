// A failure is cheap to read.
#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the first error is shown, though it lies in the middle of 5 MB") {
  const scratch place;
  const auto noise = numbered_lines(1, 400'000);
  server mcp{place};
  for (const std::string error :
       {"a.c:3:1: error: expected ';'", "error[E0308]: mismatched types", "--- FAIL: TestSum",
        "Traceback (most recent call last):", "\033[1;31mTypeError:\033[0m x is not a function"}) {
    const auto words = error.substr(error.size() - 8);
    place.write("log",
                fmt::format("{0}{1}\n  its detail\n{0}b.c: error: later\n{0}", noise, error));

    const auto ran = mcp.run("cat log; exit 2");
    CHECK(ran.text.size() < 4500);
    CHECK_THAT(ran.string("stdout"), has(words + "\n  its detail\n") && !has("later") &&
                                         has(fmt::format("at offset {}:", noise.size())));

    const auto ended = mcp.await_end(mcp.start("cat log; exit 2"));
    CHECK(ended["first_error"]["offset"] == noise.size());
    CHECK_THAT(ended.text, has(words + "\n  its detail\n") && has("400000"));
  }
}

TEST_CASE("repeats are folded with a count, only where output must be cut") {
  const scratch place;
  server mcp{place};
  const auto retries = [&](int count) {
    return mcp.run(fmt::format("echo first; yes $'trying\\n  again' | head -{}; echo last", count));
  };

  CHECK(retries(4)["stdout"] == "first\ntrying\n  again\ntrying\n  again\nlast\n");
  const auto folded = retries(4000);
  CHECK(folded["stdout"] ==
        "first\ntrying\n  again\n[those 2 lines are repeated 1999 more times]\nlast\n");
  CHECK(mcp.output(folded.string("job_id")).size() == folded["stdout_bytes"]);
}

TEST_CASE("grep gives the lines around each match, and none twice") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("seq 9");
  mcp.await_end(job);

  const auto found = mcp.call("job_output", {{"job_id", job}, {"grep", "[128]"}, {"context", 1}});

  CHECK(found["text"] == "1\n2\n3\n7\n8\n9\n");
  CHECK_THAT(found.text, has("byte 4: 3\n--\nbyte 12: 7\n"));
}
