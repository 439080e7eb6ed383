// No call leaves the gateway before its audit event is safe from a kill.
#include <sys/resource.h>

#include <csignal>

#include "features/gateway/tests/support/catalog_admin.hpp"
#include "storage/registry.hpp"
#include "support/catch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::ptrdiff_t count_audited(const catalog_admin& admin, const char* field, const char* value) {
  const auto events = admin.must({"audit", "list", "--all"})["events"];
  return std::count_if(events.begin(), events.end(),
                       [&](const json& each) { return each[field] == value; });
}

std::ptrdiff_t audited_calls(const catalog_admin& admin) {
  return count_audited(admin, "outcome", "allowed");
}

fs::path journals_of(const scratch& place) {
  return place.state / "registry/journals";
}

fs::path only_journal(const scratch& place) {
  const std::vector<fs::path> files{fs::directory_iterator{journals_of(place)}, {}};
  REQUIRE(files.size() == 1);
  return files.front();
}

/// Makes one call, and three more that the server is killed before it can commit.
void kill_with_calls_uncommitted(const catalog_admin& admin) {
  server mcp{admin.place};
  REQUIRE(said_by(mcp, "up__echo", {{"say", 1}}) == "1");
  const registry store{state_folder{admin.place.state}};
  const auto lock = store.write();
  for (int count = 0; count < 3; ++count) REQUIRE(said_by(mcp, "up__echo", {{"say", 1}}) == "1");
  mcp.stop(SIGKILL);
}

void limit_file_size(const server& mcp, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  REQUIRE(::prlimit(mcp.pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

}  // namespace

TEST_CASE("a gateway that is killed has audited every call that it sent") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  for (int count = 0; count < 20; ++count) REQUIRE(said_by(mcp, "up__echo", {{"say", 1}}) == "1");

  mcp.stop(SIGKILL);

  CHECK(audited_calls(admin) == 20);
  CHECK(admin.ask({"audit", "verify"})["exit"] == 0);
}

TEST_CASE("a killed gateway's calls enter the chain once, even if their journal stays") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  kill_with_calls_uncommitted(admin);
  const auto journal = only_journal(place);
  const auto lines = read_file(journal);

  CHECK(audited_calls(admin) == 4);
  CHECK(fs::is_empty(journals_of(place)));

  write_file(journal, lines);  // As a kill between the commit and the deletion leaves it.
  CHECK(audited_calls(admin) == 4);
  CHECK(fs::is_empty(journals_of(place)));
  CHECK(admin.ask({"audit", "verify"})["exit"] == 0);
}

TEST_CASE("a killed gateway's calls come before the next change in the chain") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto revision = admin.enable(admin.manifest());
  kill_with_calls_uncommitted(admin);

  admin.issue("enable_mcp_execution", revision, std::string(64, 'a'));

  CHECK(admin.must({"audit", "list"})["events"].back()["what"] == "approval_issue");
  CHECK(audited_calls(admin) == 4);
}

TEST_CASE("a journal's damaged line is recorded as a loss, and an unfinished one is dropped") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  kill_with_calls_uncommitted(admin);
  const auto journal = only_journal(place);
  const auto lines = read_file(journal);
  const auto first = lines.substr(0, lines.find('\n'));

  write_file(journal, lines + std::string(100, '\0') + '\n' + first + '\n' + first);

  CHECK(audited_calls(admin) == 5);
  CHECK(count_audited(admin, "what", "audit_loss") == 1);
  CHECK(admin.ask({"audit", "verify"})["exit"] == 0);
}

TEST_CASE("a call that the disk has no room to audit is not sent, and later ones are") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  const auto note = [&](const char* line) {
    return relay(mcp, "up__note", {{"path", admin.shared / "ran"}, {"line", line}}).dump();
  };
  note("before");
  REQUIRE(audited_calls(admin) == 1);

  limit_file_size(mcp, fs::file_size(only_journal(place)) + 10);
  CHECK_THAT(note("refused"), has("could not be audited"));

  limit_file_size(mcp, RLIM_INFINITY);
  CHECK(eventually([&] { return note("after").find("not be audited") == std::string::npos; }));
  CHECK(read_file(admin.shared / "ran") == "before\nafter\n");
  CHECK(audited_calls(admin) == 2);
  CHECK(count_audited(admin, "what", "audit_loss") == 0);
}

TEST_CASE("once a commit has failed calls are refused, and those that were sent are not lost") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  int sent = 0;
  std::string reply;
  const auto is_sent = [&] {
    reply = relay(mcp, "up__echo").dump();
    const bool was = reply.find("not be audited") == std::string::npos;
    sent += was ? 1 : 0;
    return was;
  };
  REQUIRE(is_sent());

  limit_file_size(mcp, 8192);  // Every page of the store that holds records lies beyond it.
  // A journal can reach the limit first, and is then replaced.
  REQUIRE(eventually([&] { return !is_sent() && reply.find("journals") == std::string::npos; }));
  CHECK_FALSE(is_sent());

  limit_file_size(mcp, RLIM_INFINITY);
  CHECK(eventually(is_sent));
  mcp.finish();
  CHECK(mcp.await_exit() == 0);
  CHECK(fs::is_empty(journals_of(place)));
  CHECK(audited_calls(admin) == sent);
}
