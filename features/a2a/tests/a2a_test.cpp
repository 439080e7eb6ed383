#include <fmt/core.h>

#include <csignal>
#include <set>

#include "support/cli_json.hpp"
#include "support/host.hpp"
#include "transport/http/client.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string a2a_on = "governance.a2a_gateway_enabled = true\n";

json message(const std::string& id, json more = json::object()) {
  json fields{{"messageId", id},
              {"role", "ROLE_USER"},
              {"parts", {{{"text", "touch zebra\x1b[2J\nReply:"}}}}};
  fields.update(more);
  return {{"message", std::move(fields)}};
}

class listening {
 public:
  explicit listening(const scratch& place)
      : place_(place), process(place, {"a2a", "serve", "--listen", "127.0.0.1:0"}, {}, -1) {
    url = http::url::parse("http://" +
                           place.await_event({{"event", "a2a_start"}, {"pid", process.pid()}})
                               .at("listen")
                               .get<std::string>())
              .value();
  }

  const std::string& token_of(const std::string& caller) {
    if (!tokens_.contains(caller))
      tokens_[caller] = printed(place_, {"token", "create", caller})["token"];
    return tokens_[caller];
  }

  http::request post(const std::string& method, json params, http::header_list headers = {},
                     const std::string& caller = "ann") {
    for (const auto& [name, value] :
         http::header_list{{"Authorization", "Bearer " + token_of(caller)},
                           {"A2A-Version", "1.0"},
                           {"Content-Type", "application/json"}}) {
      if (!headers.get(name)) headers.emplace_back(name, value);
    }
    return {"POST", "/a2a", headers, request(1, method, std::move(params)).dump()};
  }

  http::response send(const http::request& asked) const {
    return os::http_client{url}.send(asked,
                                     {.time = std::chrono::seconds{60}, .max_body_bytes = 1 << 24});
  }

  /// Its result, or its error.
  json ask(const std::string& method, json params, const std::string& caller = "ann") {
    const auto reply = json::parse(send(post(method, std::move(params), {}, caller)).body);
    return reply.contains("result") ? reply["result"] : reply.at("error");
  }

  std::string submit(const std::string& id, const std::string& caller = "ann") {
    return ask("SendMessage", message(id), caller).at("task")["id"];
  }

 private:
  const scratch& place_;
  std::map<std::string, std::string> tokens_;

 public:
  server process;
  http::url url;
};

}  // namespace

TEST_CASE("protocols status and a2a serve agree in every combination of switches") {
  const bool acp = GENERATE(false, true);
  const bool a2a = GENERATE(false, true);
  const bool exposed = GENERATE(false, true);
  const scratch place{
      fmt::format("[governance]\nacp_adapter_enabled = {}\na2a_gateway_enabled = "
                  "{}\na2a_network_exposure_enabled = {}",
                  acp, a2a, exposed)};
  const auto status = printed(place, {"protocols", "status"});
  CHECK(status["acp"]["state"] == (acp ? "ready" : "disabled"));
  CHECK(status["acp"].contains("reason") == !acp);
  CHECK(run_program(place, {"acp", "--", "true"}).status == (acp ? 0 : 1));
  if (a2a && !exposed) {
    CHECK(status["a2a"] == json{{"state", "loopback_only"}});
    CHECK(listening{place}.process.stop(SIGTERM) == 0);
    return;
  }
  const char* cause = exposed ? "a2a_network_exposure_enabled" : "a2a_gateway_enabled";
  CHECK(status["a2a"]["state"] == "disabled");
  CHECK_THAT(status["a2a"]["reason"].get<std::string>(), has(cause));
  CHECK_THAT(run_program(place, {"a2a", "serve", "--listen", "127.0.0.1:0"}).err, has(cause));
  CHECK(printed(place, {"a2a", "inbox"})["tasks"].empty());
}

TEST_CASE("A2A listens and answers on loopback alone, whatever the headers say") {
  const scratch place{a2a_on};
  const auto said = shell(place, R"(unshare -Urn bash -ec '
    PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; ip address add 10.9.9.9/32 dev lo
    serve() { exec timeout 50 "$0" a2a serve --config ../config.toml --state-dir ../state --listen "$1"; }
    for address in 10.9.9.9:80 0.0.0.0:80 [::]:80; do (serve $address) 2>&1 | grep -c "No socket was opened"; done
    serve 127.0.0.1:80 2>/dev/null &
    card() { curl -s -o /dev/null -w "%{http_code}\n" "$@" http://127.0.0.1/.well-known/agent-card.json; }
    until card >/dev/null; do kill -0 $!; done
    card; card --interface 10.9.9.9 -H "X-Forwarded-For: 127.0.0.1"; card -H "Host: rebound.test"
    kill $!' )" BULKHEAD_PROGRAM);
  CHECK(said == "1\n1\n1\n200\n403\n403");
}

TEST_CASE("a message is quarantined, runs nothing, and outlives the server") {
  const scratch place{a2a_on};
  std::optional<listening> gateway{place};
  const auto task = gateway->ask("SendMessage", message("m1"))["task"];
  CHECK(task["status"]["state"] == "TASK_STATE_AUTH_REQUIRED");
  CHECK_THAT(task["status"]["message"].dump(), has("awaits the operator"));
  CHECK(task["metadata"] == json{{"trusted", false}, {"quarantined", true}});

  gateway.emplace(place);
  CHECK(gateway->ask("SendMessage", message("m1", {{"parts", {{{"text", "other"}}}}}))["task"] ==
        task);
  CHECK(printed(place, {"a2a", "inbox"})["tasks"].size() == 1);
  CHECK_THAT(run_program(place, {"a2a", "show", task["id"]}).out,
             has("| touch zebra") && has("\n| Reply:") && !has("\x1b"));
  CHECK(printed(place, {"jobs", "list", "--all"})["jobs"].empty());
  CHECK(fs::is_empty(place.root));
  CHECK_THAT(printed(place, {"audit", "list"}).dump(), has("a2a_message") && !has("zebra"));
}

TEST_CASE("a stream carries the operator's answer, and closes") {
  const scratch place{a2a_on};
  listening gateway{place};
  const auto id = gateway.submit("m1");
  raw_peer stream{gateway.url};
  stream.send(GENERATE(true, false) ? gateway.post("SubscribeToTask", {{"id", id}})
                                    : gateway.post("SendStreamingMessage", message("m1")));
  REQUIRE_THAT(stream.await("AUTH_REQUIRED"), has("text/event-stream"));
  const auto rest = [&] { return stream.await("\r\n0\r\n\r\n"); };

  SECTION("a reply") {
    place.write("big.bin", std::string(900'000, '\0') + "end");
    printed(place,
            {"a2a", "reply", id, "--text", "done", "--file", "big.bin", "--file", "big.bin"});
    CHECK_THAT(rest().substr(0, 3000), has(R"("text":"done")"));
    CHECK_THAT(rest().substr(2'400'000), has("ZW5k") && has("TASK_STATE_COMPLETED"));
    CHECK(gateway.ask("GetTask", {{"id", id}})["artifacts"][2]["parts"][0]["filename"] ==
          "big.bin");
  }
  SECTION("a rejection") {
    printed(place, {"a2a", "reject", id, "--reason", "not today"});
    CHECK_THAT(rest(), has("TASK_STATE_REJECTED") && has("not today"));
  }
  SECTION("its own cancellation") {
    gateway.ask("CancelTask", {{"id", id}});
    CHECK_THAT(rest(), has("TASK_STATE_CANCELED"));
  }
  SECTION("nothing, once its token is revoked") {
    printed(place, {"token", "revoke", gateway.token_of("ann")});
    printed(place, {"a2a", "reply", id, "--text", "private"});
    CHECK_THAT(rest(), !has("private"));
    return;
  }
  CHECK(gateway.ask("CancelTask", {{"id", id}})["code"] == -32002);
  CHECK(gateway.ask("SubscribeToTask", {{"id", id}})["code"] == -32004);
  CHECK(gateway.ask("SendMessage", message("m2", {{"taskId", id}}))["code"] == -32004);
  CHECK_THAT(run_program(place, {"a2a", "reply", id, "--text", "late"}).err, has("already"));
}

TEST_CASE("callers need a token, and see only their own tasks") {
  const scratch place{a2a_on};
  listening gateway{place};
  const auto id = gateway.submit("m1");
  for (const auto& value : {std::string{}, std::string{"Bearer "}, std::string{"Bearer bh_wrong"},
                            "Bearer " + gateway.token_of("--admin")})
    CHECK(gateway.send(gateway.post("GetTask", {{"id", id}}, {{"Authorization", value}})).status ==
          401);
  for (const char* method : {"GetTask", "CancelTask", "SubscribeToTask"})
    CHECK(gateway.ask(method, {{"id", id}}, "bob")["code"] == -32001);
  CHECK(gateway.ask("SendMessage", message("m2", {{"taskId", id}}), "bob")["code"] == -32001);
  CHECK(gateway.ask("ListTasks", {}, "bob")["totalSize"] == 0);
  CHECK(gateway.submit("m1", "bob") != id);
}

TEST_CASE("tasks are listed by their newest change, in pages") {
  const scratch place{a2a_on};
  listening gateway{place};
  std::vector<std::string> ids;
  for (const char* name : {"a", "b", "c"}) ids.push_back(gateway.submit(name));
  const auto replied = printed(place, {"a2a", "reply", ids[0], "--text", "done"});

  const auto first = gateway.ask("ListTasks", {{"pageSize", 2}, {"historyLength", 0}});
  const auto second =
      gateway.ask("ListTasks", {{"pageSize", 2}, {"pageToken", first["nextPageToken"]}});
  CHECK(first["tasks"][0]["id"] == ids[0]);
  CHECK_THAT(first.dump(), !has("artifacts") && !has("history"));
  CHECK(std::set<std::string>{first["tasks"][1]["id"], second["tasks"].at(0)["id"]} ==
        std::set{ids[1], ids[2]});
  CHECK(second["nextPageToken"] == "");
  CHECK(second["totalSize"] == 3);
  CHECK(gateway.ask("ListTasks", {{"status", "UNRECOGNIZED"}})["totalSize"] == 3);
  CHECK(gateway
            .ask("ListTasks",
                 {{"status", "TASK_STATE_COMPLETED"}, {"includeArtifacts", true}})["tasks"][0]
            .contains("artifacts"));
  CHECK(gateway.ask("ListTasks", {{"statusTimestampAfter", replied["updated_at"]}})["totalSize"] ==
        1);
  CHECK(gateway.ask("ListTasks", {{"contextId", replied["context_id"]}})["totalSize"] == 1);
}

TEST_CASE("bad A2A requests get their codes") {
  const scratch place{a2a_on};
  listening gateway{place};
  const auto id = gateway.submit("m1");
  const auto parts = [](std::size_t count) { return std::vector<json>(count, {{"text", "x"}}); };
  for (const auto& fault : std::vector<json>{{{"parts", parts(65)}},
                                             {{"parts", parts(0)}},
                                             {{"parts", parts(64)}, {"taskId", id}},
                                             {{"parts", {{{"text", "a"}, {"url", "b"}}}}},
                                             {{"parts", {{{"text", std::string(1 << 20, 'x')}}}}},
                                             {{"parts", {{{"raw", "!!!"}}}}},
                                             {{"role", "user"}},
                                             {{"messageId", ""}},
                                             {{"taskId", id}, {"contextId", "other"}}}) {
    CHECK(gateway.ask("SendMessage", message("m2", fault))["code"] == -32602);
  }
  CHECK(gateway
            .ask("SendMessage",
                 message("m2", {{"parts", parts(63)}, {"taskId", id}}))["task"]["history"]
            .size() == 2);
  for (const auto& fault : std::vector<json>{{{"pageSize", 101}},
                                             {{"pageToken", "x"}},
                                             {{"status", "done"}},
                                             {{"statusTimestampAfter", "today"}}})
    CHECK(gateway.ask("ListTasks", fault)["code"] == -32602);
  CHECK(gateway.ask("message/send", {})["code"] == -32601);
  CHECK(gateway.ask("CreateTaskPushNotificationConfig", {})["code"] == -32003);
  CHECK_THAT(gateway.send(gateway.post("ListTasks", {}, {{"A2A-Version", "0.3"}})).body,
             has("-32009"));
  auto broken = gateway.post("ListTasks", {});
  broken.body = std::string(100'000, '[');
  CHECK_THAT(gateway.send(broken).body, has("nests deeper"));
  broken.body.resize(1'100'000);
  CHECK(gateway.send(broken).status == 413);
}

TEST_CASE("the inbox is bounded, and forgets only what has been answered") {
  const scratch place{a2a_on + "a2a = {max_tasks = 3, max_waiting_per_caller = 2}"};
  listening gateway{place};
  const auto first = gateway.submit("a");
  const auto second = gateway.submit("b");
  CHECK_THAT(gateway.ask("SendMessage", message("c")).dump(), has("max_waiting_per_caller"));
  gateway.submit("a", "bob");
  CHECK_THAT(gateway.ask("SendMessage", message("b"), "bob").dump(), has("inbox is full"));
  gateway.ask("CancelTask", {{"id", second}});
  gateway.submit("b", "bob");
  CHECK(gateway.ask("GetTask", {{"id", second}})["code"] == -32001);
  CHECK(gateway.ask("GetTask", {{"id", first}})["id"] == first);

  printed(place, {"a2a", "reply", first, "--text", "unread"});
  gateway.ask("CancelTask", {{"id", gateway.submit("b", "bob")}}, "bob");
  gateway.submit("c", "bob");
  CHECK(gateway.ask("GetTask", {{"id", first}}).contains("artifacts"));
}
