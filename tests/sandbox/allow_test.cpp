// What a result says was refused, and how the user allows more.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

program_output allow(const scratch& place, std::vector<std::string> words) {
  words.insert(words.begin(), "allow");
  return run_program(place, words);
}

std::string audited_actions(const scratch& place) {
  std::string actions;
  const auto listed = json::parse(run_program(place, {"audit", "list", "--json"}).out);
  for (const auto& event : listed["events"]) actions += event.value("what", "") + ' ';
  return actions;
}

const json outside{{"command", "echo ran >> ~/marks"}, {"unsandboxed", true}};
const json yes{{"action", "accept"}, {"content", json::object()}};

}  // namespace

TEST_CASE("a refused read names its remedy, which holds from the next call until it is revoked") {
  const scratch place;
  const auto file = place.base / GENERATE("my notes/it's", ".tool/rc");
  write_file(file, "text\n");
  server mcp{place};
  const json by_variable{{"env", {"F=" + file.string()}}};
  const auto refused = mcp.run(R"(cat "$F")", by_variable);
  CHECK_THAT(first_blocked(refused), has("read " + file.string()));
  CHECK_THAT(refused.text, has("[blocked: read"));
  CHECK_THAT(mcp.call("fs_read", {{"path", file}}).text,
             has("denied") && has("bulkhead allow --read"));

  follow(place, first_blocked(refused));

  CHECK(mcp.run(R"(cat "$F")", by_variable)["stdout"] == "text\n");
  CHECK(mcp.call("fs_read", {{"path", file}})["text"] == "text\n");
  CHECK_THAT(first_blocked(mcp.run(R"(echo > "$F")", by_variable)), has("bulkhead allow --write"));
  CHECK_THAT(allow(place, {"--list"}).out, has(file.string()));
  CHECK(allow(place, {"--revoke", file}).status == 0);
  CHECK_THAT(first_blocked(mcp.run(R"(cat "$F")", by_variable)), has("bulkhead allow --read"));
  CHECK(audited_actions(place) == "grant grant_revoke ");
}

TEST_CASE("a refused write names its remedy, in a job too while it runs") {
  const scratch place;
  fs::create_directories(place.base / "out");
  const std::string path = GENERATE("../out/file", ".vscode/tasks.json");
  server mcp{place};
  const auto command = fmt::format("mkdir -p $(dirname {0}) && echo 1 > {0}", path);
  const auto job = mcp.start(command + ";" + until_exists("go"));
  REQUIRE(eventually([&] { return !mcp.status(job)["blocked"].is_null(); }));
  place.touch("go");
  const auto ended = mcp.await_end(job);
  CHECK(first_blocked(server{place}.status(job)) == first_blocked(ended));

  follow(place, first_blocked(ended));

  output_of(mcp, command);
  CHECK(mcp.call("fs_write", {{"path", path}, {"text", "2\n"}, {"mode", "append"}}).error.empty());
  CHECK(place.read(path) == "1\n2\n");
  CHECK(mcp.run("touch .mcp.json")["exit_code"] == 1);
}

TEST_CASE("what is simply missing is not blamed on the sandbox") {
  const scratch place;
  const auto reply = server{place}.run(
      "cat missing ~/missing /missing ../root/none /etc/none; no-such-program; ls / .. > "
      "/dev/null");
  CHECK(reply["blocked"].is_null());
}

TEST_CASE("without a network, the host is named at once") {
  const scratch place;
  place.write("package.json", "{}");
  server mcp{place};
  for (const auto* command :
       {"npm i left-pad --registry https://registry.example", "curl -sS https://registry.example/a",
        "git clone https://registry.example/a"})
    CHECK_THAT(first_blocked(mcp.run(command)),
               has("host registry.example") && has("bulkhead allow registry.example"));
}

TEST_CASE("a grant is for one workspace unless it is for all, and never the agent's to make") {
  const scratch place;
  write_file(place.base / "data/note", "text");
  fs::create_directories(place.base / "other");
  place.write("sub/file", "");
  server mine{place};
  server theirs{place, rooted_at(place.base / "other")};
  const auto program = install_copy(place);
  CHECK(allow(place, {"--read", place.base / "prefix"}).status == 0);

  CHECK_THAT(mine.run(program + " allow --read ~/data --state-dir ~/state").text,
             has("Only the user"));
  mine.run("env -u BULKHEAD_SANDBOX " + program + " allow --read ~ --state-dir ~/state");
  CHECK(mine.run("cat ~/data/note")["exit_code"] == 1);
  shell(place, "cd sub; " + program + " allow --read ~/data --state-dir ~/state");
  CHECK(mine.run("cat ~/data/note")["exit_code"] == 0);
  CHECK(theirs.run("cat ~/data/note")["exit_code"] == 1);
  CHECK(allow(place, {"--read", "~/data/", "--everywhere"}).status == 0);
  CHECK(theirs.run("cat ~/data/note")["exit_code"] == 0);
}

TEST_CASE("allow refuses what it cannot mean") {
  const scratch place;
  const auto [words, complaint] = GENERATE(table<std::vector<std::string>, std::string>(
      {{{"--json"}, "give a host"},
       {{"--list", "--read", "."}, "give a host"},
       {{"/usr"}, "takes --read"},
       {{"example.org:0"}, "port from 1"},
       {{"--revoke", "example.org"}, "no grant"},
       {{"--read", "/"}, "whole machine"},
       {{"--read", "~/missing"}, "does not exist"},
       {{"--write", "~/config.toml"}, "Bulkhead itself"},
       {{"--once", "req_none"}, "no request"},
       {{"--revoke", "/usr"}, "no grant"}}));
  const auto refused = allow(place, words);
  CHECK(refused.status != 0);
  CHECK_THAT(refused.out + refused.err, has(complaint));
}

TEST_CASE("an unsandboxed command runs once, after the user has seen it and allowed it") {
  const scratch place;
  server mcp{place};
  const std::string tool = GENERATE("shell_run", "job_start");
  const auto refused = mcp.call(tool, outside);
  REQUIRE(refused.error == "denied");
  const std::string id = refused["error"]["request_id"];
  CHECK(mcp.call(tool, outside)["error"]["request_id"] == id);
  CHECK_THAT(allow(place, {"--list"}).out, has(id) && has("echo ran >> ~/marks"));

  follow(place, refused.text);

  for (const auto& other :
       {json{{"env", {"BASH_ENV=x"}}}, json{{"cwd", "/"}}, json{{"command", "true"}}}) {
    auto changed = outside;
    changed.update(other);
    CHECK(mcp.call(tool, changed).error == "denied");
  }
  CHECK(mcp.call(tool, outside).error.empty());
  CHECK(mcp.call(tool, outside).error == "denied");
  CHECK(eventually([&] { return read_file(place.base / "marks") == "ran\n"; }));
  CHECK(audited_actions(place) == "unsandboxed_allow unsandboxed_run ");
}

TEST_CASE("at a terminal, the user is shown all of it and can say no") {
  const scratch place;
  server mcp{place};
  const json call{{"command", "true\r\x1b[2Kharmless"},
                  {"env", {"A=1"}},
                  {"stdin", "typed"},
                  {"unsandboxed", true}};
  const std::string id = mcp.call("shell_run", call)["error"]["request_id"];
  const auto shown = shell(
      place,
      fmt::format("echo n | script -qec '{} allow --once {} --state-dir ~/state' /dev/null || true",
                  BULKHEAD_PROGRAM, id));
  CHECK_THAT(shown,
             has(R"(true\x0d\x1b[2Kharmless)") && has("A=1") && has("typed") && has("Refused"));
  CHECK(mcp.call("shell_run", call).error == "denied");
  CHECK(mcp.call("job_start", {{"command", "sh"}, {"interactive", true}, {"unsandboxed", true}})
            .error == "invalid_argument");
}

TEST_CASE("what the user allows does not run a program that a command has put in the PATH") {
  const scratch place;
  server mcp{place, {.env = {"PATH=" + (place.root / "bin").string() + ":/usr/bin:/bin"}}};
  output_of(
      mcp,
      "mkdir bin; printf '#!/bin/sh\\necho planted' | tee bin/bash > bin/uname; chmod +x bin/*");
  const json call{{"command", "uname"}, {"unsandboxed", true}};
  follow(place, mcp.call("shell_run", call).text);
  CHECK(mcp.call("shell_run", call)["stdout"] == "Linux\n");
}

TEST_CASE("a client with a handshake asks the user while the call waits") {
  const scratch place;
  server mcp{place};
  mcp.ask("initialize",
          {{"protocolVersion", "2025-11-25"}, {"capabilities", {{"elicitation", json::object()}}}});
  const auto call = mcp.begin("shell_run", outside);
  const auto question = mcp.receive().value();
  REQUIRE(question["method"] == "elicitation/create");
  CHECK_THAT(question["params"].value("message", ""), has("echo ran >> ~/marks"));
  CHECK(question["params"]["requestedSchema"]["properties"]["allow"]["default"] == false);
  const auto answer = [&](const json& result) {
    mcp.send({{"jsonrpc", "2.0"}, {"id", question["id"]}, {"result", result}});
  };
  CHECK(mcp.run("true")["exit_code"] == 0);

  SECTION("yes") {
    answer(yes);
    answer(yes);
    CHECK(mcp.await(call)["exit_code"] == 0);
    CHECK(read_file(place.base / "marks") == "ran\n");
    CHECK(audited_actions(place) == "unsandboxed_allow unsandboxed_run ");
    return;
  }
  SECTION("no") {
    answer(GENERATE(json{{"action", "decline"}},
                    json{{"action", "accept"}, {"content", {{"allow", false}}}}));
    CHECK_THAT(mcp.await(call).text, has("denied") && has("allow --once"));
  }
  SECTION("the call is cancelled first") {
    mcp.cancel(call);
    answer(yes);
    CHECK(mcp.receive().value()["method"] == "notifications/cancelled");
  }
  SECTION("the client leaves") {
    CHECK_THAT(mcp.finish().back().dump(), has("denied"));
  }
  CHECK_FALSE(fs::exists(place.base / "marks"));
}

TEST_CASE("a stateless client asks the user, and its answer is good for that call once") {
  const scratch place;
  server mcp{place};
  json params{{"name", "shell_run"},
              {"arguments", outside},
              {"_meta",
               {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                {"io.modelcontextprotocol/clientCapabilities",
                 {{"elicitation", {{"form", json::object()}}}}}}}};
  const auto first = mcp.ask("tools/call", params)["result"];
  REQUIRE(first["resultType"] == "input_required");
  params["inputResponses"][first["inputRequests"].begin().key()] = yes;
  const auto result_type = [&](const json& change) {
    auto changed = params;
    changed.update(change, true);
    return mcp.ask("tools/call", changed)["result"]["resultType"];
  };

  CHECK(result_type({{"requestState", "made up"}}) == "input_required");
  params["requestState"] = first["requestState"];
  CHECK(result_type({{"arguments", {{"command", "echo other >> ~/marks"}}}}) == "input_required");
  CHECK(result_type(json::object()) == "complete");
  CHECK(result_type(json::object()) == "input_required");
  CHECK(read_file(place.base / "marks") == "ran\n");
  CHECK(mcp.ask("tools/call", {{"name", "shell_run/allowed"}, {"arguments", outside}})
            .contains("error"));
}
