// Some clients show a model a result's text alone, and others its structure alone.

#include <boost/algorithm/string.hpp>
#include <set>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

std::set<std::string> words_of(const std::string& text) {
  std::set<std::string> words;
  boost::split(words, boost::to_lower_copy(text), !boost::is_alnum());
  words.erase("");
  return words;
}

/// What the text may call a field or its value by. None of these tells a model what to do.
const auto labels = words_of(
    "after for exit killed by still running output bytes of not stored end continue at offset "
    "byte no line lines matches has until matched printed before this call since then created "
    "started ended ms s processes left older jobs follow cursor bulkhead is and up on off waiting "
    "a slot state folder free log in all with moved to edited replacement entered overwrote undid "
    "file input time");

/// Fields that the text gives in other units, or that follow from what it gives.
const std::set<std::string> said_otherwise{"duration_ms", "quiet_ms", "uptime_ms",
                                           "started_at",  "ended_at", "stdout_bytes",
                                           "stderr_bytes"};

/// Stricter than JSON Schema: a field that the schema does not declare fails too.
void check_conforms(const json& value, const json& schema) {
  const auto type = value.is_number_integer() ? "integer" : std::string{value.type_name()};
  REQUIRE(schema.at("type") == type);
  if (value.is_array()) {
    for (const auto& item : value) check_conforms(item, schema.at("items"));
  } else if (value.is_object()) {
    for (const auto& field : value.items()) {
      INFO(field.key());
      check_conforms(field.value(), schema.at("properties").at(field.key()));
    }
  }
}

std::set<std::string> all_words_of(const json& value) {
  if (!value.is_structured())
    return words_of(value.is_string() ? value.get<std::string>() : value.dump());
  std::set<std::string> words;
  for (const auto& each : value.items()) {
    if (value.is_object()) words.merge(words_of(each.key()));
    words.merge(all_words_of(each.value()));
  }
  return words;
}

/// Numbers are left to the other direction: the text has sums and roundings of the fields.
void check_structure_says_all(const tool_reply& reply, const json& arguments) {
  const auto known = all_words_of(json::array({reply.structured, arguments}));
  std::string unknown;
  for (const auto& word : words_of(reply.text)) {
    const bool is_number = std::isdigit(word.front()) != 0;
    if (!is_number && !known.contains(word) && !labels.contains(word)) unknown += word + ' ';
  }
  CHECK(unknown == "");  // NOLINT(readability-container-size-empty): this way it is shown.
}

bool is_told_by_a_slash(const json& type) {
  return type == "file" || type == "directory";
}

/// A model knows its own arguments, and takes nothing said for zero.
void check_text_says_all(const std::set<std::string>& said, const std::string& name,
                         const json& value) {
  if (value.is_structured()) {
    for (const auto& each : value.items())
      check_text_says_all(said, value.is_object() ? each.key() : name, each.value());
  } else if (!value.is_boolean() && value != 0 && !(name == "type" && is_told_by_a_slash(value)) &&
             !said_otherwise.contains(name)) {
    INFO(name << " = " << value.dump());
    CHECK(std::ranges::includes(said, all_words_of(value)));
  }
}

}  // namespace

TEST_CASE("every tool says every fact in both forms, and keeps to its output schema") {
  const scratch place{"jobs.max_running = 3"};
  place.write("crlf.txt", "\xEF\xBB\xBFone\r\ntwo");
  place.write("long.txt", numbered_lines(1, 9000));
  place.write("node_modules/x/index.js", "x");
  server mcp{place};
  std::map<std::string, json> schemas;
  const auto listed = mcp.ask("tools/list");
  for (const auto& tool : listed["result"]["tools"]) {
    schemas[tool["name"]] = tool.contains("outputSchema") ? tool["outputSchema"]
                                                          : tool["_meta"]["bulkhead/outputSchema"];
  }
  const auto terminal =
      mcp.start("echo earlier; touch up; cat", {{"name", "n"}, {"interactive", true}});
  const auto failed =
      mcp.start("seq 9000; printf 'hidden\\rboom'; exit 3", {{"cwd", "node_modules"}});
  mcp.await_end(failed);
  REQUIRE(eventually([&] { return place.has_file("up"); }));
  const json wait{{"job_id", failed}, {"wait_ms", 30'000}};

  const auto change =
      mcp.call("fs_write", {{"path", "undone"}, {"text", "x\n"}})["changes"]["change_id"];

  std::set<std::string> called;
  for (const auto& [name, arguments] : std::vector<std::pair<std::string, json>>{
           {"shell_run", {{"command", "seq 99999; echo oops >&2; sleep 600 &"}}},
           {"shell_run", {{"command", "printf 'one\\rtwo'; sleep 600"}, {"timeout_ms", 300}}},
           {"shell_run", {{"command", "sleep 600"}, {"timeout_ms", 1}, {"on_timeout", "detach"}}},
           {"job_start", {{"command", "echo $((6*7))x; exit 1"}, {"wait_ms", 30'000}}},
           {"job_start", {{"command", "seq 9000; rev <<< ydaer; sleep 600"}, {"until", "r.ady"}}},
           {"job_start", {{"command", "true"}}},
           {"job_status", wait},
           {"job_status", {{"job_id", terminal}}},
           {"job_input", {{"job_id", terminal}, {"text", "x\n"}, {"wait_ms", 0}}},
           {"job_input", {{"job_id", terminal}, {"text", "no enter"}}},
           {"job_output", {{"job_id", failed}, {"until", "^2$"}, {"grep", "1"}, {"limit", 50}}},
           {"job_output", {{"job_id", failed}, {"grep", "hidden"}}},
           {"job_output", {{"job_id", failed}, {"until", "b..m"}, {"limit", 2}}},
           {"job_cancel", {{"job_id", terminal}}},
           {"job_output", {{"job_id", terminal}}},
           {"job_list", {{"limit", 6}}},
           {"runtime_status", json::object()},
           {"fs_mkdir", {{"path", "made"}}},
           {"fs_write", {{"path", "a.md"}, {"text", "[[b]]\nx\n[[b]]\n[[gone]]\n"}}},
           {"fs_write", {{"path", "c.md"}, {"text", "x"}}},
           {"fs_move", {{"path", "c.md"}, {"to", "b.md"}}},
           {"fs_edit", {{"path", "b.md"}, {"edits", {{{"old", "x"}, {"new", "y"}}}}}},
           {"fs_edit", {{"path", "b.md"}, {"edits", {{{"old", "x"}, {"new", "y"}}}}}},
           {"fs_edit",
            {{"edits",
              {{{"path", "b.md"}, {"old", "y"}, {"new", "z"}},
               {{"path", "a.md"}, {"old", "gone"}, {"new", "lost"}}}}}},
           {"fs_write", {{"path", "a.json"}, {"text", "1"}}},
           {"fs_write", {{"path", "a.json"}, {"text", "{"}}},
           {"fs_delete", {{"path", "a.json"}}},
           {"fs_search", {{"pattern", "1"}, {"count", true}}},
           {"fs_stat", {{"path", "b.md"}}},
           {"fs_read", {{"path", "a.md"}, {"limit", 1}}},
           {"fs_read", {{"path", "a.md"}, {"offset", 100}}},
           {"fs_read", {{"path", "crlf.txt"}}},
           {"fs_read", {{"path", "long.txt"}}},
           {"fs_read_many", {{"paths", {"a.md", "missing", "long.txt"}}}},
           {"fs_search", {{"pattern", "x"}, {"context", 1}}},
           {"fs_search", {{"pattern", "1"}, {"max_results", 2}}},
           {"fs_search", {{"pattern", "zebra\\|yak"}}},
           {"fs_search", {{"glob", "*.zebra"}}},
           {"fs_tree", json::object()},
           {"fs_tree", {{"max_results", 1}}},
           {"fs_changes", json::object()},
           {"fs_changes", {{"change_id", change}, {"diff", true}}},
           {"fs_undo", {{"change_id", change}}},
           {"fs_related", {{"path", "a.md"}}},
       }) {
    called.insert(name);
    for (const auto& reply : {mcp.call(name, arguments), mcp.call(name, {{"no_such_name", 1}})}) {
      INFO(name << ' ' << arguments.dump() << '\n'
                << reply.text.substr(reply.text.size() -
                                     std::min<std::size_t>(reply.text.size(), 600)));
      check_conforms(reply.structured, schemas.at(name));
      check_structure_says_all(reply, arguments);
      auto said = words_of(reply.text);
      said.merge(all_words_of(arguments));
      auto fields = reply.structured;
      if (reply.text.find("more from offset") != std::string::npos) {  // Which does as well.
        fields.erase("next_cursor");
        fields.erase("budget_hit");
      }
      check_text_says_all(said, name, fields);
    }
  }
  CHECK(called.size() == schemas.size());
}

TEST_CASE("a job's output is in the structure after each kind of wait") {
  const scratch place;
  server mcp{place};

  const auto failed =
      mcp.call("job_start", {{"command", "echo boom; exit 1"}, {"wait_ms", 30'000}});
  CHECK(failed["output_tail"] == "boom\n");
  CHECK(mcp.await_end(failed.string("job_id"))["output_tail"] == "boom\n");
  CHECK(mcp.call("job_start",
                 {{"command", "echo up; sleep 600"}, {"until", "up\\b"}})["output_tail"] == "up\n");

  const auto job = mcp.start("echo earlier; cat", {{"interactive", true}});
  REQUIRE(eventually([&] { return mcp.status(job)["output_bytes"] == 9; }));
  CHECK(mcp.call("job_input", {{"job_id", job}, {"text", "x\n"}})["earlier_output"] == "earlier\n");
}

TEST_CASE("a result says when lines that end in CR alone were left out") {
  const scratch place;
  place.write("old.txt", "one\rtwo\rthree\r");
  server mcp{place};
  const auto job = mcp.start("cat old.txt");

  for (const auto& reply :
       {mcp.run("cat old.txt"), mcp.await_end(job), mcp.call("job_output", {{"job_id", job}}),
        mcp.call("job_output", {{"job_id", job}, {"grep", "two"}})}) {
    CHECK(reply["overwritten_bytes"] == 6);
    CHECK_THAT(reply.text, has("6 bytes are left out") && has("`raw`"));
  }
  CHECK(mcp.run("cat old.txt", {{"raw", true}})["stdout"] == "one\rtwo\rthree\r");
}
