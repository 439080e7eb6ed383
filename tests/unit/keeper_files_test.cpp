#include "keeper/job_folder.hpp"
#include "support/property.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a record carries any bytes, and no prefix of it passes for the whole") {
  check_property([](const std::vector<std::string>& values) {
    os::record written{"kind"};
    for (const auto& value : values) written.add("field", value);
    const auto bytes = written.encode();

    std::string_view all = bytes;
    RC_ASSERT(os::record::take(all) == written && all.empty());
    auto part = std::string_view{bytes}.substr(0, *rc::gen::inRange<std::size_t>(0, bytes.size()));
    RC_ASSERT(!os::record::take(part).has_value());
  });
}

TEST_CASE("the files of a version 1 keeper are read as they were written") {
  const scratch place;
  write_file(place.root / "started",
             "started 1\npid 2 42\nstart_ticks 3 977\nboot_id 4 boot\nstarted_at_ms 4 1000\n\n");
  write_file(place.root / "exit",
             "exit 1\nending 9 timed_out\nsignal 2 15\nerror 0 \nended_at_ms 4 2500\n"
             "output_bytes 1 5\nprocesses_left 1 0\nadded_later 3 yes\n\n\n\n");
  write_file(place.root / "log.00000000000000000002", "llo");

  const auto evidence = os::job_folder{place.root}.inspect();

  CHECK(evidence.marker.value().keeper.pid == 42);
  CHECK(evidence.exit.value().ending == os::ending::timed_out);
  CHECK(evidence.exit->signal == 15);
  CHECK(evidence.exit->ended_at - evidence.marker->started_at == milliseconds{1500});
  CHECK(os::log_reader{place.root}.read(0, 10).offset == 2);
}

TEST_CASE("a record of a newer format is an error and never a lost job") {
  const scratch place;
  write_file(place.root / "started", "started 2\n\n");
  CHECK_THROWS_WITH(os::job_folder{place.root}.inspect(), has("newer release"));
}

TEST_CASE("a job is claimed once, and is lost if its claimant goes without an exit") {
  const scratch place;
  const os::job_folder folder{place.root / "job"};
  folder.prepare({.command = "true", .env = {"TOKEN=hidden"}});
  REQUIRE(folder.inspect().awaits_keeper());

  auto claim = folder.try_claim({});
  REQUIRE(claim.has_value());
  CHECK(folder.inspect().keeper_alive);
  CHECK_FALSE(place.has_file("job/launch"));
  CHECK_FALSE(folder.try_claim({}).has_value());

  claim.reset();
  CHECK(folder.inspect().is_lost());
  CHECK_FALSE(folder.try_claim({}).has_value());
  CHECK_FALSE(folder.forestall({}));
}

TEST_CASE("a log keeps its newest bytes at their absolute offsets, within its cap") {
  check_property([](const std::vector<std::string>& writes) {
    const scratch place;
    const auto cap = *rc::gen::inRange<std::size_t>(8, 2000);
    os::log_writer writer{place.root, cap};
    std::string everything;
    for (const auto& bytes : writes) {
      writer.append(bytes);
      everything += bytes;
    }

    const os::log_reader reader{place.root};
    const auto kept = reader.read(0, everything.size());

    RC_ASSERT(reader.end() == everything.size());
    RC_ASSERT(kept.bytes == everything.substr(kept.offset));
    RC_ASSERT(kept.bytes.size() <= cap);
    RC_ASSERT(kept.offset == 0U || (everything.size() > cap && kept.bytes.size() >= cap - cap / 8));
  });
}

TEST_CASE("a confined launch is read as it was written, and is left to a keeper that knows of it") {
  const launch confined{
      .command = "true",
      .limits = {1 << 20, 8, milliseconds{500}},
      .sandbox =
          confinement{.folder = "/state/x",
                      .roots = {"/a", "/b\nc"},
                      .read_roots = {"/r"},
                      .hidden = {"/opt/h"},
                      .aliases = {{"/link", "/a"}},
                      .devices = {"/dev/a*"},
                      .network = {.hosts = {"a.example", "*"},
                                  .lists = {"/list"},
                                  .credentials = {{"A", "b", "c", {"d", "e"}}, {"F", "g", "h"}},
                                  .proxy = {"p", "q", "r"},
                                  .authorities = {"/ca"},
                                  .ssh_agent = "/agent"},
                      .max_scratch_bytes = 5,
                      .retention = milliseconds{6},
                      .user = "ann",
                      .group = "staff",
                      .home = "/h",
                      .toolchains = {"/h/bin"},
                      .granted = {{"/g"}, {"/w"}},
                      .allow_flags = " -a"}};

  const auto read = os::read_launch(os::to_record(confined));

  CHECK(os::to_record(read) == os::to_record(confined));
  CHECK(read.sandbox == confined.sandbox);
  CHECK(read.limits.cpu_time == milliseconds{500});
  const launch direct{.argv = {"/bin/echo", "", "a b"}};
  CHECK(os::read_launch(os::to_record(direct)).argv == direct.argv);
}
