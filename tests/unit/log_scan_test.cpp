#include "tools/jobs/logs/log_scan.hpp"

#include "base/lines.hpp"
#include "support/property.hpp"
#include "support/scratch.hpp"
#include "tools/jobs/logs/echo.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a scan finds the same lines however the writes and the blocks fall") {
  const files::line_pattern pattern{"aéb", {}, "grep"};
  check_property([&] {
    const auto output = text_made_of({"a", "é", "b", "aé", "éb", "aéb", "\x1b[1m", "\n", "\r\n"});
    std::vector<std::uint64_t> expected;
    std::size_t longest = 0;
    for (std::string_view rest = output; !rest.empty();) {
      const auto offset = output.size() - rest.size();
      const auto line = files::take_line(rest);
      longest = std::max(longest, line.size() + 2);
      const auto text = view_start(line, {view_style::terminal, output.size()}).text;
      if (text.find("aéb") != std::string::npos) expected.push_back(offset);
    }

    const scratch place;
    os::log_writer writer{place.root, 8 * output.size()};
    const auto block_bytes = *rc::gen::inRange<std::size_t>(1, 2 * longest + 2);
    logs::log_scan scan{0, logs::log_scan::start::with_line, view_style::terminal, block_bytes};
    std::vector<std::uint64_t> found;
    for (job owner; !owner.is_settled();) {
      writer.append(output.substr(owner.output_bytes, *rc::gen::inRange<std::size_t>(1, 20)));
      if (owner.output_bytes == output.size()) owner.state = job_state::completed;
      owner.output_bytes = writer.total_bytes();
      while (const auto lines = scan.next(os::log_reader{place.root}, owner)) {
        if (lines->is_unfinished) continue;
        lines->find(pattern, [&](const logs::found_line& line) {
          // A line that is longer than a block may match in several of its parts.
          if (block_bytes >= longest || found.empty() || found.back() != line.offset)
            found.push_back(line.offset);
          return true;
        });
      }
    }
    RC_ASSERT(found == expected);
    RC_ASSERT(scan.position() == output.size());
  });
}

TEST_CASE("each typed line is taken for echo once, after a prompt or not") {
  logs::echo_filter echo{"one\n\003two\nthr", nullptr};
  std::string lines = "noise\none\none\n> two";
  echo.remove_from(lines);
  CHECK(lines == "noise\n\none\n> two");
  CHECK(echo.expects_more());

  lines = "> ^Ctwo\ntwo\n";
  echo.remove_from(lines);
  CHECK(lines == "\ntwo\n");
  CHECK_FALSE(echo.expects_more());
}

TEST_CASE("an answer is not taken for an echo that never came") {
  for (const auto* typed : {"\n", "y\n"}) {
    std::string lines = "Ready\n";
    logs::echo_filter{typed, nullptr}.remove_from(lines);
    CHECK(lines == "Ready\n");
  }
}

TEST_CASE("a second echo is removed only where it would pass for the answer") {
  const auto filtered = [](const char* until) {
    const files::line_pattern awaited{until, {}, "until"};
    std::string lines = "echo hi\n$ echo hi\ngot echo hi\nhi\n";
    logs::echo_filter{"echo hi\n", &awaited}.remove_from(lines);
    return lines;
  };
  CHECK(filtered("hi") == "\n\ngot echo hi\nhi\n");
  CHECK(filtered("\\$ echo") == "\n$ echo hi\ngot echo hi\nhi\n");
}

TEST_CASE("a line that a gap follows is finished, so a scan gets past it") {
  const scratch place;
  os::log_writer{place.root, 1000}.append("cut sh");
  const job owner{.state = job_state::completed, .output_bytes = 500, .processes_left = 1};
  logs::log_scan scan{0, logs::log_scan::start::exact, view_style::terminal};
  const os::log_reader log{place.root};

  REQUIRE_FALSE(scan.next(log, owner).value().is_unfinished);
  CHECK_FALSE(scan.next(log, owner).has_value());
  CHECK(scan.seen() == 500);
}
