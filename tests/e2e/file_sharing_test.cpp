// Changes to files that others use too, and changes that are cut short.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/draft.hpp"
#include "base/lease.hpp"
#include "support/catch.hpp"
#include "support/pages.hpp"
#include "tools/files/disk/roots.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

tool_reply edit(server& mcp, const std::string& old_text, const std::string& new_text,
                const char* path = "file") {
  return mcp.call("fs_edit", {{"path", path}, {"edits", {{{"old", old_text}, {"new", new_text}}}}});
}

os::descriptor open_to_append(const fs::path& path) {
  return os::open_file(path, O_WRONLY | O_APPEND);
}

}  // namespace

TEST_CASE("a change leaves a hard-linked file one file") {
  const scratch place;
  place.write("file", "one two");
  fs::create_hard_link(place.root / "file", place.root / "twin");
  const bool is_being_read = GENERATE(true, false);
  const auto reader =
      is_being_read ? os::open_file(place.root / "twin", O_RDONLY) : os::descriptor{};
  server mcp{place};

  const auto longer = edit(mcp, "one", "eleven");
  CHECK(place.read("twin") == "eleven two");
  CHECK(longer["hard_links"] == 2);
  CHECK(edit(mcp, "two", "six")["version"] != longer["version"]);
  const auto shorter = mcp.call("fs_write", {{"path", "twin"}, {"text", "1"}});
  CHECK(place.read("file") == "1");
  CHECK(shorter["version"] == mcp.call("fs_stat", {{"path", "file"}})["version"]);
  CHECK(fs::equivalent(place.root / "file", place.root / "twin"));
}

TEST_CASE("a full disk leaves a hard-linked file as it was, and no new folder") {
  const scratch place;
  fs::create_directory(place.root / "small");
  server mcp{place, after_mounting("mount -t tmpfs -o size=64k none small; echo old > small/file; "
                                   "ln small/file small/twin; mkdir small/empty")};
  const std::string large(100'000, 'x');

  CHECK_THAT(edit(mcp, "old", large, "small/file").text, has("No space left"));
  for (const auto* path : {"small/a/b/file", "small/empty/a/file"})
    CHECK_THAT(mcp.call("fs_write", {{"path", path}, {"text", large}}).text, has("No space left"));
  CHECK(mcp.call("fs_mkdir", {{"path", "small/a/" + std::string(300, 'n')}}).error ==
        "invalid_argument");
  CHECK(mcp.run("cd small; find . | sort; cat twin")["stdout"] ==
        ".\n./empty\n./file\n./twin\nold\n");
}

TEST_CASE("edits lose no line of a program that keeps appending") {
  const scratch place;
  place.write("file", "<0>\n");
  if (GENERATE(false, true)) fs::create_hard_link(place.root / "file", place.root / "twin");
  server mcp{place};
  std::atomic<int> lines = 0;
  int edits = 0;

  {
    // Its pauses vary, so that it meets every step of an edit.
    const std::jthread appender{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        os::write_all(open_to_append(place.root / "file").get(), fmt::format("{}\n", ++lines));
        std::this_thread::sleep_for(std::chrono::microseconds{1 << (lines % 18)});
      }
    }};
    REQUIRE(eventually([&] {
      const auto reply = edit(mcp, fmt::format("<{}>", edits), fmt::format("<{}>", edits + 1));
      if (reply.error != "conflict") ++edits;
      return edits >= 100 && lines >= 100;
    }));
  }

  CHECK(place.read("file") == fmt::format("<{}>\n", edits) + numbered_lines(1, lines));
}

TEST_CASE("a program that has a file open for writing is not cut off from it") {
  const scratch place;
  place.write("file", "old\n");
  server mcp{place};
  auto log = open_to_append(place.root / "file");

  CHECK_THAT(edit(mcp, "old", "new").text, has("conflict") && has("open for writing"));
  CHECK(mcp.call("fs_write", {{"path", "file"}, {"text", "\n"}}).error.empty());
  os::write_all(log.get(), "later\n");
  CHECK(place.read("file") == "\nlater\n");
  log = {};
  CHECK(edit(mcp, "later", "last").error.empty());
}

TEST_CASE("a file that grows hugely just as it is replaced is a conflict, and is not read") {
  const scratch place;
  server mcp{place};

  // The other program does not always come at the right moment.
  REQUIRE(eventually([&] {
    place.write("file", "old");
    const auto old_file = os::open_file(place.root / "file", O_PATH);
    const std::jthread latecomer{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::microseconds{50});
        const auto file = open_to_append(os::path_of(old_file.get()));
        if (os::status_of(file.get()).st_nlink > 0) continue;
        os::checked(::ftruncate(file.get(), 150'000'000), "ftruncate");
        return;
      }
    }};
    const auto reply = edit(mcp, "old", "new");
    return reply.error == "conflict" && reply.text.find("150000000 bytes") != std::string::npos;
  }));

  CHECK(place.read("file") == "new");
}

TEST_CASE("a file that another program keeps leased is a conflict") {
  const scratch place;
  place.write("file", "old");
  server mcp{place};
  const auto file = os::open_file(place.root / "file", O_RDWR);
  REQUIRE(::fcntl(file.get(), F_SETSIG, SIGURG) == 0);
  REQUIRE(::fcntl(file.get(), F_SETLEASE, F_WRLCK) == 0);

  CHECK(mcp.call("fs_read", {{"path", "file"}}).error == "conflict");
  CHECK(edit(mcp, "old", "new").error == "conflict");
  CHECK(mcp.call("fs_write", {{"path", "file"}, {"text", "new"}}).error == "conflict");
}

TEST_CASE("a call waits for the lease of another server's edit") {
  const scratch place;
  place.write("file", "text");
  place.write("other", "");
  server mcp{place};
  const auto file = os::open_file(place.root / "file", O_RDWR);
  os::lease ours{file.get(), os::lease::against::everyone, {}};
  const auto other = os::open_file(place.root / "other", O_RDWR);
  REQUIRE(::fcntl(other.get(), F_SETSIG, SIGURG) == 0);
  REQUIRE(::fcntl(other.get(), F_SETLEASE, F_WRLCK) == 0);

  const auto read = mcp.begin("fs_read", {{"path", "file"}});
  REQUIRE(eventually([&] { return ours.is_awaited(); }));
  // By now it has waited for longer than another program's lease is given.
  for (int times = 0; times < 3; ++times)
    REQUIRE(mcp.call("fs_read", {{"path", "other"}}).error == "conflict");
  ours.release();

  CHECK(mcp.await(read)["text"] == "text");
}

TEST_CASE("a write gives no name in the folder to anything but its file") {
  const scratch place;
  place.write("old", "old");
  server mcp{place};
  const os::descriptor watch{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  REQUIRE(::inotify_add_watch(watch.get(), place.root.c_str(), IN_CREATE | IN_MOVED_TO) >= 0);

  for (const auto* path : {"old", "new"}) mcp.call("fs_write", {{"path", path}, {"text", "x"}});

  alignas(inotify_event) std::array<char, 4096> events{};
  const auto size = ::read(watch.get(), events.data(), events.size());
  std::vector<std::string> names;
  for (const char* at = events.data(); at < events.data() + size; at += sizeof(inotify_event)) {
    names.emplace_back(at + sizeof(inotify_event));
    at += reinterpret_cast<const inotify_event*>(at)->len;
  }
  CHECK(names == std::vector<std::string>{"old", "new"});
}

TEST_CASE("the next write in a folder clears away the draft of a killed one") {
  const scratch place;
  place.write(os::draft_name() + GENERATE(as<std::string>{}, "", "/part/of/a/copy"), "unfinished");
  server mcp{place};

  mcp.call("fs_write", {{"path", "file"}, {"text", "x"}});

  CHECK(shell(place, "ls -A") == "file");
}
