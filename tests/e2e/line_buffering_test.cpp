#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// It prints how its stdout is buffered. With an argument it then waits for ever.
void compile_printer(const scratch& place, const std::string& flags = {}) {
  place.write("printer.c", R"(#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>
int main(int argc, char** argv) {
  puts(__flbf(stdout) ? "by line" : "by block");
  if (argc > 1) pause();
})");
  shell(place, "cc printer.c -o printer " + flags);
}

}  // namespace

TEST_CASE("a C program's lines arrive as they are printed") {
  const scratch place;
  compile_printer(place);
  server mcp{place};

  const auto job = mcp.start("./printer waits");
  CHECK(mcp.await_output(job, "by line")["matched"] == true);
  CHECK(mcp.run("./printer; ./printer >&2").text.starts_with("by line\n[stderr]\nby line\n"));
}

TEST_CASE("output to a file or another program keeps its buffer, and nothing seems a terminal") {
  const scratch place;
  compile_printer(place);
  server mcp{place};
  CHECK(mcp.run("./printer > file; cat file; ./printer | cat")["stdout"] == "by block\nby block\n");
  CHECK(mcp.run("test -t 1")["exit_code"] == 1);
}

TEST_CASE("a command can choose its own buffering and its own preloads") {
  const scratch place;
  compile_printer(place);
  server mcp{place};
  CHECK(mcp.run("stdbuf -o4096 ./printer")["stdout"] == "by block\n");
  CHECK(mcp.run("./printer", {{"env", {"LD_PRELOAD="}}})["stdout"] == "by block\n");
  const auto both = mcp.run("./printer; grep -c libm.so /proc/self/maps > /dev/null",
                            {{"env", {"LD_PRELOAD=libm.so.6"}}});
  CHECK(both["stdout"] == "by line\n");
  CHECK(both["exit_code"] == 0);
}

TEST_CASE("a program that is built with AddressSanitizer still starts") {
  const scratch place;
  compile_printer(place, "-fsanitize=address");
  const auto reply = server{place}.run("ASAN_OPTIONS=detect_leaks=0 ./printer");
  CHECK(reply["stderr"] == "");
  CHECK(reply["stdout"] == "by line\n");
}
