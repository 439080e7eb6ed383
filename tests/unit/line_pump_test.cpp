#include "transport/line_pump.hpp"

#include <unistd.h>

#include "support/catch.hpp"

using namespace bulkhead;

namespace {

struct pumped {
  os::event_loop loop;
  os::pipe_ends in = os::make_pipe();
  os::pipe_ends out = os::make_pipe();
  line_pump lines{loop, std::move(in.read), std::move(out.write), 100, [] {}};

  std::string next_line() {
    for (;; loop.run_ready()) {
      if (auto line = lines.take_line()) return line->text;
      if (lines.has_ended()) return "(end)";
    }
  }
};

}  // namespace

TEST_CASE("a pump reads only when asked, and gives a last line that has no line end") {
  pumped peer;
  os::write_all(peer.in.write.get(), "1\n\n2\n3");
  peer.in.write = {};
  peer.loop.run_ready();
  CHECK(peer.lines.unread_bytes() == 0);

  for (const auto* expected : {"1", "2", "3", "(end)"}) CHECK(peer.next_line() == expected);
}

TEST_CASE("a pump hangs up only when a slow peer has all that was sent") {
  pumped peer;
  const std::string line(1'000'000, 'x');
  peer.lines.send(line);
  peer.lines.send("last");
  peer.lines.hang_up();
  peer.loop.run_ready();
  CHECK(peer.lines.unsent_bytes() > 0);

  std::string received;
  std::array<char, 4096> block{};
  while (const auto size = ::read(peer.out.read.get(), block.data(), block.size())) {
    received.append(block.data(), static_cast<std::size_t>(size));
    peer.loop.run_ready();
  }
  CHECK(received == line + "\nlast\n");
}

TEST_CASE("a pump that sends nothing still learns that its peer has gone") {
  pumped peer;
  peer.out.read = {};
  peer.loop.run_ready();
  REQUIRE(peer.lines.is_deaf());

  peer.lines.send("dropped");

  CHECK(peer.lines.unsent_bytes() == 0);
}
