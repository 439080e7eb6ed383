// What results, fs_changes and the command line say of a change.
#include "changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a result has one line about what changed, with ignored files summed up") {
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q; mkdir src; echo 1 | tee a > b");
  place.write(".gitignore", GENERATE("gen/\n*.log\n", "\xEF\xBB\xBFgen/\r\n\r\n*.log\r\n"));
  server mcp{place};
  const auto reply = mcp.run(
      "rm a; echo 2 > b; mkdir -p gen/x; touch gen/1 gen/x/2 src/1.log src/2.log; git add b");
  const auto change = reply["changes"];
  CHECK(paths_of(change) == "-a ~b +.git/(2) +gen/(2) +src/(2)");
  const std::string id = change["change_id"];
  CHECK(reply.text.substr(reply.text.find('\n') + 1) ==
        "[changes " + id +
            ": 6 created, 1 modified, 1 deleted: a, b, .git/ (2 files), gen/ (2 files), src/ (2 "
            "files)]");
  CHECK(paths_of(mcp.call("fs_changes", {{"change_id", id}, {"path", "gen"}}).structured) ==
        "+gen/1 +gen/x/2");
  CHECK(paths_of(changes_of(mcp, "rm -r .gitignore gen")) == "-.gitignore -gen/(2)");
}

TEST_CASE("a command that changed nothing has no changes, and stores nothing") {
  const scratch place;
  shell(place, "echo 1 > a; chmod 644 a; mkdir -p d/e; head -c 5000000 /dev/urandom > big");
  server mcp{place};
  for (const auto* command :
       {"cat a", "echo 1 > a", "touch a big", "echo 2 > t; mv t u; rm u", "mv d x; mv x d",
        "rmdir d", "chmod 0 a; chmod 644 a", "echo 1 > \"${TMPDIR:-/tmp}/x\"", ": >> a"}) {
    const auto reply = mcp.run(command);
    CAPTURE(command, reply.text);
    CHECK(reply["changes"].is_null());
    CHECK_THAT(reply.text, !has("changes"));
  }
  CHECK(mcp.call("fs_write", {{"path", "a"}, {"text", "1\n"}})["changes"].is_null());
  CHECK(shell(place, "find ../state/changes -name 'chg_*' -o -path '*/pool/*'").empty());
}

TEST_CASE("the file tools' changes are kept, with the sandbox or without") {
  const scratch place;
  shell(place, "seq 9 > a");
  server mcp{place, {.flags = {GENERATE("--sandbox", "--no-sandbox")}}};
  const auto check = [&](const char* tool, const json& arguments, const std::string& paths) {
    const auto before = tree_at(place.root);
    const auto reply = mcp.call(tool, arguments);
    CAPTURE(tool, reply.text);
    CHECK(paths_of(reply["changes"]) == paths);
    undo(mcp, reply["changes"]);
    CHECK(tree_at(place.root) == before);
  };
  check("fs_write", {{"path", "x/y/z"}, {"text", "1"}}, "+x/y/z");
  check("fs_write", {{"path", "a"}, {"text", "1"}}, "~a");
  check("fs_write", {{"path", "a"}, {"text", "1"}, {"mode", "append"}}, "~a");
  check("fs_edit", {{"path", "a"}, {"edits", {{{"old", "5"}, {"new", "five"}}}}}, "~a");
  check("fs_move", {{"path", "a"}, {"to", "x/b"}}, "-a +x/b");
  check("fs_mkdir", {{"path", "x/y"}}, "+x/y/");
}

TEST_CASE("with changes off, nothing is reported or stored") {
  const scratch place{"changes.enabled = false"};
  server mcp{place};
  CHECK(mcp.run("echo 1 > a")["changes"].is_null());
  CHECK(mcp.call("fs_write", {{"path", "b"}, {"text", "1"}})["changes"].is_null());
  CHECK_THAT(mcp.ask("tools/list").dump(), !has("fs_undo"));
  CHECK(!fs::exists(place.state / "changes"));
}

TEST_CASE("the pages of a diff make one that patch takes, and the list has pages too") {
  const scratch place;
  shell(place, "seq 400 > 'a b'; seq 3 > gone; printf end > c; cp -r . ../copy");
  server mcp{place};
  const auto change =
      changes_of(mcp, "sed -i 's/0$/ten/' 'a b'; rm gone; echo more >> c; seq 2 > new");
  json asked{{"change_id", change["change_id"]}, {"diff", true}, {"max_bytes", 300}};
  std::string diff;
  std::size_t paths = 0;
  int pages = 0;
  do {
    const auto page = mcp.call("fs_changes", asked);
    diff += page.string("diff");
    paths += page["paths"].size();
    asked["cursor"] = page["next_cursor"];
  } while (++pages < 100 && !asked["cursor"].is_null());
  CHECK(pages > 4);
  CHECK(paths == 4);
  write_file(place.base / "patch", diff);
  CHECK(shell(place, "patch -sd ../copy -p1 < ../patch; diff -r . ../copy").empty());

  const auto second = changes_of(mcp, "echo 1 > other");
  const auto page = mcp.call("fs_changes", {{"max_bytes", 1}});
  CHECK(page["changes"][0]["change_id"] == second["change_id"]);
  CHECK(mcp.call("fs_changes", {{"cursor", page["next_cursor"]}})["changes"][0]["change_id"] ==
        change["change_id"]);
  CHECK(mcp.call("fs_changes", {{"path", "gone"}})["changes"].size() == 1);
  CHECK(mcp.call("fs_changes", {{"change_id", "../x"}}).error == "not_found");
}

TEST_CASE("a change has its command's output and refusals, and no secret") {
  const scratch place{"shell.secret_env.TOKEN = 'env:HIDDEN'"};
  const program_options options{.env = {"HIDDEN=very-secret-value"}};
  json change;
  {
    server first{place, options};
    change = first.run("echo very-secret-value | tee f; echo 1 > /usr/x; exit 3")["changes"];
  }
  server mcp{place, options};
  const auto shown = mcp.call("fs_changes", {{"change_id", change["change_id"]}, {"diff", true}});
  CHECK(shown["exit_code"] == 3);
  CHECK(shown["blocked"][0]["target"] == "/usr/x");
  CHECK_THAT(shown.string("output"), has("/usr/x"));
  CHECK_THAT(shown.string("diff"), has("+++ b/f"));
  CHECK_THAT(shown.text + shown.structured.dump(), !has("very-secret"));
  CHECK(shell(place, "! grep very-secret ../state/changes/*/chg_*/{journal,command}").empty());
}

TEST_CASE("a person sees and undoes changes with no server, from any folder of the workspace") {
  const scratch place;
  shell(place, "mkdir sub ../second; echo 1 > sub/a; echo 2 > ../second/b");
  const auto before = tree_at(place.root);
  CHECK(run_program(place, {"changes"}).out == "No changes are kept for this workspace.\n");
  std::string id;
  {
    server mcp{place, {.flags = {"--root", place.root, "--root", place.base / "second"}}};
    id = changes_of(mcp, "printf 'two\\033[2J\\n' > sub/a; rm ../second/b")["change_id"];
    changes_of(mcp, "echo 3 > c");
  }
  const program_options in_sub{.program = {"env", "-C", "sub", BULKHEAD_PROGRAM}};
  CHECK_THAT(run_program(place, {"changes"}, {}, in_sub).out,
             has(id) && has("$ set -e; echo 3 > c"));
  CHECK_THAT(run_program(place, {"changes", id, "--diff"}).out,
             has("\n-1\n+two") && !has("\033[3"));
  const program_options on_terminal{
      .program = {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", BULKHEAD_PROGRAM}};
  CHECK_THAT(run_program(place, {"changes", id, "--diff"}, {}, on_terminal).out,
             has("\033[31m-1\033[0m") && has("\033[32m+two") && !has("\033[2J"));

  CHECK_THAT(run_program(place, {"undo", "--dry-run"}).out, has("deleted   c"));
  CHECK(run_program(place, {"undo"}).status == 0);
  CHECK(!place.has_file("c"));
  place.write("sub/a", "mine\n");
  const auto refused = run_program(place, {"undo", id});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, has("sub/a") && has("--path"));
  place.write("sub/a", "1\n");
  CHECK(run_program(place, {"undo", id, "--since"}, {}, in_sub).status == 0);
  CHECK(tree_at(place.root) == before);
  CHECK(read_file(place.base / "second/b") == "2\n");
}

TEST_CASE("undo takes a name that is not UTF-8 as it is printed, and as its bytes") {
  const std::string name = GENERATE(R"(caf\xE9)", "caf\xE9");
  const scratch place;
  server mcp{place};
  mcp.call("fs_write", {{"path", R"(caf\xE9)"}, {"text", "a"}});
  REQUIRE(place.has_file("caf\xE9"));

  CHECK(run_program(place, {"undo", "--path", name}).status == 0);

  CHECK_FALSE(place.has_file("caf\xE9"));
}
