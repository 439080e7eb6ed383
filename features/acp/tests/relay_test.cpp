#include <csignal>

#include "base/digest.hpp"
#include "features/acp/tests/conversation.hpp"
#include "governance/audit.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("messages pass both ways, and only their hashes are kept") {
  const scratch place{acp_on};
  conversation talk{place};
  talk.editor.send(
      request(0, "initialize", {{"protocolVersion", 2}, {"clientCapabilities", {{"_meta", 1}}}}));
  CHECK(talk.agent.receive()->at("params") == R"({"protocolVersion": 1, "clientCapabilities":
      {"_meta": 1, "terminal": true, "fs": {"readTextFile": true, "writeTextFile": true}}})"_json);
  talk.agent.send(request(0, "_zebra/method"));
  talk.agent.send(result(0, {{"protocolVersion", 1}}));
  CHECK(talk.editor.receive() == request(0, "_zebra/method"));
  CHECK(talk.editor.receive() == result(0, {{"protocolVersion", 1}}));
  const auto secret = notification("session/update", {{"text", "zebra\nAKIAABCDEFGHIJKLMNOP"}});
  talk.agent.send(secret);
  CHECK(talk.editor.receive() == secret);
  talk.editor.finish();
  CHECK(talk.editor.await_exit() == 0);

  const auto events = printed(place, {"audit", "list"})["events"];
  REQUIRE(events.size() == 4);
  CHECK(events[0]["details"]["secret_detected"] == false);
  CHECK(events[1]["details"]["kind"] == "other");
  auto last = events[3]["details"];
  last.erase("run");
  CHECK(last == json{{"kind", "session/update"},
                     {"sequence", 4},
                     {"payload_sha256", hash_of(secret["params"])},
                     {"secret_detected", true},
                     {"redacted", true}});
  CHECK(traces_of(place, "zebra").empty());
}

TEST_CASE("an oversize event is an error for whoever waits, and the session goes on") {
  const scratch place{acp_on};
  conversation talk{place};
  const json large{{"text", std::string(std::size_t{256} * 1024, 'x')}};
  CHECK_THAT(refusal_in(talk.editor.ask("session/prompt", large)), has("262144"));
  talk.editor.send(request(7, "session/prompt"));
  CHECK(talk.agent.receive()->at("id") == 7);
  talk.agent.send(request(7, "_ask", large));
  CHECK_THAT(refusal_in(talk.agent.response_to(7)), has("262144"));
  talk.agent.send(notification("_fine", {{"n", 1}}));
  talk.agent.send(result(7, large));
  CHECK(talk.editor.receive()->at("method") == "_fine");
  CHECK_THAT(refusal_in(talk.editor.response_to(7)), has("262144"));
}

TEST_CASE("a flood arrives whole and in order, and every event is recorded") {
  const scratch place{acp_on};
  server editor{
      place,
      {"acp", "--", "seq", "-f", R"({"jsonrpc":"2.0","method":"_n","params":[%.0f]})", "12000"},
      {},
      -1};
  int count = 0;
  while (const auto message = editor.receive()) {
    if (message->at("params")[0] == count + 1) ++count;
  }
  CHECK(count == 12'000);
  CHECK(editor.await_exit() == 0);
  CHECK(printed(place, {"audit", "verify"})["events"] == 12'000);
}

TEST_CASE("a flood waits for an audit that is behind, and readers take no event twice") {
  const scratch place{acp_on};
  const registry store{state_folder{place.state}};
  auto lock = std::make_optional(store.write());
  const auto* agent = R"(seq -f '{"jsonrpc":"2.0","method":"_n","params":[%.0f]}' 25000; cat)";
  server editor{place, {"acp", "--", "sh", "-c", agent}, {}, -1};
  for (int count = 1; count <= 25'000; ++count) {
    REQUIRE(editor.receive().value().at("params")[0] == count);
    if (count == 10'000) lock.reset();
    if (!lock && count % 2500 == 0) CHECK(list_audit(store, 1).at(0)["sequence"] >= count);
  }
  CHECK(editor.finish().empty());
  CHECK(editor.await_exit() == 0);
  CHECK(fs::is_empty(store.journals()));
  CHECK(printed(place, {"audit", "verify"})["events"] == 25'000);
}

TEST_CASE("an adapter that is killed has recorded all that it served or passed on") {
  const scratch place{acp_on};
  allow(place);
  place.write("a", "text");
  conversation talk{place};
  for (int id = 0; id < 10; ++id) {
    REQUIRE(talk.ask("fs/read_text_file", {{"path", place.root / "a"}}).contains("result"));
    talk.agent.send(request(id, "session/request_permission", {{"sessionId", "s1"}}));
    REQUIRE(talk.editor.receive()->at("id") == id);
  }

  talk.editor.stop(SIGKILL);

  const auto events = printed(place, {"audit", "list", "--all"})["events"];
  CHECK(std::count_if(events.begin(), events.end(),
                      [](const json& each) { return each["what"] == "acp_event"; }) == 30);
}
