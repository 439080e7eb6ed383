#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* with_secrets = "[shell.secret_env]\nS = 'env:ONE_LINE'\nPEM = 'env:LINES'";

program_options secret_values() {
  return {.env = {"ONE_LINE=quiet-4f9a1c", "LINES=BEGIN-4f9a1c-1\nEND-4f9a1c-2"}};
}

void check_nothing_is_stored(const scratch& place) {
  for (const auto& file : fs::recursive_directory_iterator{place.state}) {
    INFO(file.path().string());
    if (file.is_regular_file()) CHECK(read_file(file).find("4f9a1c") == std::string::npos);
  }
}

}  // namespace

TEST_CASE("a secret that a command prints is in neither its reply nor its log") {
  const scratch place{with_secrets};
  server mcp{place, secret_values()};

  const auto reply = mcp.run(R"(echo "a $S b"; printf %s "$PEM" >&2; printf quiet)");
  CHECK(reply["stdout"] == "a [redacted] b\nquiet");
  CHECK(reply["stderr"] == "[redacted]");

  const auto flood = mcp.run("yes $S | head -50000");
  CHECK(flood["stdout_bytes"] == 50'000 * std::string_view{"[redacted]\n"}.size());
  REQUIRE(flood["job_id"].is_string());
  check_nothing_is_stored(place);
}

TEST_CASE("a secret is masked when it is split over two writes, and on a terminal") {
  const scratch place{with_secrets};
  server mcp{place, secret_values()};
  const auto job = mcp.start(R"(printf 'first\n%s' "${S:0:8}";)" + until_exists("go") +
                                 R"(; echo "${S:8}"; echo "$PEM"; printf qui)",
                             {{"interactive", GENERATE(false, true)}});
  REQUIRE(mcp.await_output(job, "first")["matched"] == true);

  place.touch("go");

  mcp.await_end(job);
  CHECK(mcp.output(job) == "first\n[redacted]\n[redacted]\nqui");
  check_nothing_is_stored(place);
}

TEST_CASE("a prompt that ends in a secret's first letter is shown whole") {
  const scratch place{with_secrets};
  server mcp{place, secret_values()};
  const auto job = mcp.start("printf 'To leave, press q'; sleep 600");
  CHECK(mcp.await_output(job, "press q")["matched"] == true);
}

TEST_CASE("a command that holds a secret runs as written, and is shown and stored without it") {
  const scratch place{with_secrets};
  server mcp{place, secret_values()};

  const auto job = mcp.start("echo quiet-4f9a1c > seen; cat /proc/$$/cmdline > arguments; true",
                             {{"name", "with quiet-4f9a1c"}});

  const auto ended = mcp.await_end(job);
  CHECK_THAT(ended.string("command"), has("echo [redacted] > seen"));
  CHECK(ended["name"] == "with [redacted]");
  CHECK(place.read("seen") == "quiet-4f9a1c\n");
  CHECK_THAT(place.read("arguments"), has("bash") && !has("4f9a1c"));
  check_nothing_is_stored(place);
}

TEST_CASE("a secret is masked though grep colours a part of it, or its file is UTF-16") {
  const scratch place{with_secrets};
  server mcp{place, secret_values()};
  const std::string coloured = "echo \"S=$S\" | grep --color=always et-";

  CHECK(mcp.run(coloured)["stdout"] == "S=[redacted]\n");
  const auto job = mcp.start(coloured, {{"interactive", GENERATE(false, true)}});
  mcp.await_end(job);
  CHECK(mcp.output(job) == "S=[redacted]\n");
  check_nothing_is_stored(place);

  for (const std::string encoding : {"UTF-16LE", "UTF-16BE"}) {
    CHECK_THAT(mcp.run("echo \"S=$S\" | iconv -t " + encoding).string("stdout"),
               has("[redacted]") && !has("9"));
  }
}
