// A change holds only its own command's work, and an undo spares everyone else's.
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/failure.hpp"
#include "base/file_lock.hpp"
#include "changes.hpp"
#include "changes/undo/rollback.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a change has nothing of what others did meanwhile") {
  const scratch place;
  place.write("shared", numbered_lines(1, 30));
  server mcp{place};
  const auto job = mcp.start(GENERATE(std::string{"sed -i 1s/.*/job/ shared"},
                                      "t=$(sed 1s/.*/job/ shared); echo \"$t\" > shared") +
                             "; echo ready; " + until_exists("go") + "; sed -i 15s/.*/job/ shared");
  mcp.await_output(job, "ready");
  CHECK(paths_of(changes_of(mcp, "echo 1 > other")) == "+other");
  shell(place, "sed -i 30s/.*/person/ shared; echo 2 > persons; touch go");
  const auto change = mcp.await_end(job)["changes"];
  CHECK(paths_of(change) == "~shared");
  CHECK_THAT(mcp.call("fs_changes", {{"change_id", change["change_id"]}, {"diff", true}}).text,
             has("+job") && !has("+person"));

  undo(mcp, change);
  CHECK(place.read("shared") == numbered_lines(1, 29) + "person\n");
  CHECK(shell(place, "cat other persons") == "1\n2");
}

TEST_CASE("with no inotify to be had, a job's file is still not taken for open once it is closed",
          "[namespaces]") {
  const scratch place;
  place.write("shared", numbered_lines(1, 30));
  server mcp{place, after_mounting("echo 1 > /proc/sys/user/max_inotify_instances")};
  const auto job = mcp.start("exec 3>>shared; echo job >&3; exec 3>&-; " + until_exists("go"));
  REQUIRE(eventually([&] {
    return shell(place, "cat ../state/changes/*/chg_*/journal 2>&1 || true").find("outcome") !=
           std::string::npos;
  }));
  shell(place, "sed -i 1s/.*/person/ shared; touch go");
  undo(mcp, mcp.await_end(job)["changes"]);
  CHECK(place.read("shared") == "person\n" + numbered_lines(2, 30));
}

TEST_CASE("a later edit is merged if that is clean, and otherwise nothing at all is changed") {
  const scratch place;
  shell(place, "seq 30 | tee a b > c; printf 'x\\0y' > binary");
  server mcp{place};
  const auto change =
      changes_of(mcp, "sed -i 1s/.*/agent/ a b; rm c; echo new > d; printf 'z\\0' >> binary");
  shell(place, "sed -i 30s/.*/person/ a; chmod 600 a");
  const auto [edit, path] =
      GENERATE(table<std::string, std::string>({{"sed -i 1s/.*/mine/ b", "b"},
                                                {"rm b", "b"},
                                                {"echo mine > c", "c"},
                                                {"mkdir c", "c"},
                                                {"echo more >> d", "d"},
                                                {"echo >> binary", "binary"}}));
  shell(place, edit);
  const auto now = tree_at(place.root);
  const auto refused = try_undo(mcp, change);
  CHECK(refused.error == "conflict");
  CHECK(refused["conflicts"] == json::array({path}));
  CHECK(tree_at(place.root) == now);

  CHECK(try_undo(mcp, change, {{"paths", {"a"}}})["merged"] == json{"a"});
  CHECK(place.read("a") == numbered_lines(1, 29) + "person\n");
  CHECK(shell(place, "stat -c %a a") == "600");
}

TEST_CASE("later work goes back with a moved folder, and keeps a new one standing") {
  const scratch place;
  shell(place, "mkdir a; echo 1 > a/f");
  server mcp{place};
  const auto change = changes_of(mcp, "mv a b; mkdir n; echo 2 > n/g");
  shell(place, "echo edit > b/f; echo 3 > b/mine; echo 4 > n/mine");
  undo(mcp, change);
  CHECK(shell(place, "grep -r . | sort") == "a/f:edit\na/mine:3\nn/mine:4");
}

TEST_CASE("git status is no later work, and a later branch keeps the objects that it rests on") {
  const scratch place;
  give_git_name(place);
  shell(
      place,
      fmt::format(
          "git init -q; git config index.version {}; echo 1 > f; mkdir d; echo 1 > d/g; git add .; "
          "git commit -qm first; echo 2 > f; git commit -qam second",
          GENERATE(2, 4)));
  server mcp{place};
  const auto reset = changes_of(mcp, "git reset -q --hard HEAD~");
  const auto index = place.read(".git/index");
  shell(place, "touch -d 2001-01-01 f; git status");
  REQUIRE(place.read(".git/index") != index);
  undo(mcp, reset);
  CHECK(shell(place, "git status -s; git log -1 --format=%s") == "second");

  const auto commit = changes_of(mcp, "echo 3 > f; git commit -qam third");
  shell(place, "git branch keep");
  undo(mcp, commit);
  CHECK(shell(place, "git fsck; git show keep:f; git log -1 --format=%s; cat f") == "3\nsecond\n2");
}

TEST_CASE("what the user has staged since keeps its objects") {
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q; echo 1 > f; git add f; git commit -qm first; echo 2 > f");
  server mcp{place};
  const auto change =
      changes_of(mcp, GENERATE("git add f; git reset -q", "git stash -q; git stash pop -q"));
  shell(place, "git add f");
  undo(mcp, change);
  CHECK(shell(place, "git fsck --no-dangling; git show :f") == "2");
}

TEST_CASE("what the user did in a repository between two changes keeps its objects") {
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q; git commit -q --allow-empty -m first");
  server mcp{place};
  const auto first = changes_of(mcp, "echo 1 > f; git add f; git commit -qm agents");
  const bool commits = GENERATE(false, true);
  shell(place, commits ? "git commit -q --allow-empty -m mine" : "git branch mine");
  changes_of(mcp, "echo 2 > f; git commit -qam more");

  CHECK(try_undo(mcp, first, {{"since", true}, {"partial", true}}).error ==
        (commits ? "conflict" : ""));
  CHECK(shell(place, commits ? "git show @~:f" : "git fsck --no-dangling; git show mine:f") == "1");
}

TEST_CASE("an undo does not take away a branch that the user has switched to") {
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q; git commit -q --allow-empty -m first");
  server mcp{place};
  const auto change = changes_of(mcp, "git branch topic/x");
  shell(place, GENERATE("git checkout -q topic/x", "git worktree add -q other topic/x"));
  CHECK(try_undo(mcp, change)["conflicts"] == json{".git/refs/heads/topic/x"});
}

TEST_CASE(
    "later rows of a database stop an undo, in whichever file they are and though it is ignored") {
  const scratch place;
  place.write(".gitignore", GENERATE("", "app.db*\n", "data/\n"));
  const bool stays_in_log = GENERATE(false, true);
  const auto sql = [](const std::string& statement, bool closes = true) {
    return python(
        fmt::format("import os, sqlite3; c = sqlite3.connect('data/app.db', isolation_level=None); "
                    "c.execute('pragma journal_mode=wal'); print(*c.execute('{}')); {}",
                    statement, closes ? "c.close()" : "os._exit(0)"));
  };
  shell(place, "mkdir data; " + sql("create table t(a)"));
  server mcp{place};
  const auto change = changes_of(mcp, sql("create table agents(a)"));
  shell(place, sql("insert into t values(7)", !stays_in_log));

  CHECK(try_undo(mcp, change)["conflicts"] ==
        json{stays_in_log ? "data/app.db-wal" : "data/app.db"});
  CHECK(shell(place, sql("select a from t")) == "(7,)");
}

TEST_CASE("a save that a job wrote over comes back with `partial`") {
  const scratch place;
  place.write("f", "first\n");
  server mcp{place};
  const auto job =
      mcp.start("echo 1 > f; touch made; echo ready; " + until_exists("go") + "; echo 2 > f");
  mcp.await_output(job, "ready");
  shell(place, "echo precious > f; touch go");
  const auto change = mcp.await_end(job)["changes"];
  CHECK_THAT(try_undo(mcp, change).text, has("conflict") && has("With `partial`"));
  CHECK(try_undo(mcp, change, {{"partial", true}})["merged"] == json{"f"});
  CHECK(place.read("f") == "precious\n");
}

TEST_CASE("an undo does not pull a repository from under later commits") {
  const scratch place;
  give_git_name(place);
  server mcp{place};
  const auto made = changes_of(mcp, "echo 1 > f; git init -q; git add f; git commit -qm first");
  shell(place, "git branch mine");
  CHECK(try_undo(mcp, made).error == "conflict");
  const auto staged = changes_of(mcp, "echo 2 > g; git add g");
  shell(place, "git commit -qm mine");
  CHECK(try_undo(mcp, staged)["conflicts"] == json{".git/index"});

  shell(place, "echo precious >> f");
  const auto checkout = changes_of(mcp, "git checkout -q -- .");
  changes_of(mcp, "echo 3 > h; git add h");
  undo(mcp, checkout);
  CHECK(shell(place, "git status -s") == "M f\nA  h");
}

TEST_CASE("a repository comes back with the user's hooks and settings, beside later changes") {
  const scratch place;
  shell(place,
        "git init -q; git config core.editor vim; echo x > .git/hooks/pre-commit; mkdir -p "
        "a/.vscode; echo {} > a/.vscode/tasks.json; touch later");
  server mcp{place};
  const auto before = tree_at(place.root);
  const auto change = changes_of(mcp, "rm -rf .git a later");
  changes_of(mcp, "touch later");
  undo(mcp, change);
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("output that was built again is left alone, and stops no undo") {
  const scratch place;
  shell(place, "seq 30 > a.c; printf '1\\0' > a.o");
  server mcp{place};
  const auto change = changes_of(mcp, "sed -i 1s/.*/agent/ a.c; printf '2\\0' > a.o");
  shell(place, "echo 31 >> a.c; printf '3\\0' > a.o");
  CHECK(try_undo(mcp, change)["rebuilt"] == json{"a.o"});
  CHECK(place.read("a.c") == numbered_lines(1, 31));
  CHECK(place.read("a.o").front() == '3');
}

TEST_CASE("a binary file in an ignored folder is left only where that is a build's") {
  const scratch place;
  const auto [folder, is_built] =
      GENERATE(table<std::string, bool>({{"app/build-debug", true}, {"data", false}}));
  const auto write = [path = folder + "/deps"](char mark) {
    return fmt::format("printf '{}\\0' > {}", mark, path);
  };
  shell(place, fmt::format("mkdir -p {0}; echo {0}/ > .gitignore; {1}", folder, write('1')));
  server mcp{place};
  const auto change = changes_of(mcp, "touch a.c; " + write('2'));
  shell(place, write('3'));
  CHECK(try_undo(mcp, change)[is_built ? "rebuilt" : "conflicts"] == json{folder + "/deps"});
  CHECK(place.has_file("a.c") == !is_built);
}

TEST_CASE("neither git status nor a clean between two changes keeps them from being undone") {
  const scratch place;
  give_git_name(place);
  server mcp{place};
  const auto first = changes_of(
      mcp, "git init -q; echo 1 > a; git add a; git commit -qm first; printf '1\\0' > a.o");
  shell(place, "touch -d 2001-01-01 a; git status; rm a.o");
  changes_of(mcp, "echo 2 > a; git commit -qam second; printf '2\\0' > a.o");
  undo(mcp, first, {{"since", true}});
  CHECK(fs::is_empty(place.root));
}

TEST_CASE("what the user writes to a file that a command only holds open is not undone") {
  const scratch place;
  place.write("db", "1\n");
  server mcp{place};
  const auto job = mcp.start("exec 3<>db; echo ready; " + until_exists("go"));
  mcp.await_output(job, "ready");
  const auto file = os::open_file(place.root / "db", O_WRONLY | O_APPEND);
  os::write_all(file.get(), "2\n");
  place.touch("go");
  const auto change = mcp.await_end(job)["changes"];
  ::dup2(os::open_file("/dev/null", O_RDONLY).get(), file.get());
  CHECK(try_undo(mcp, change)["conflicts"] == json{"db"});
  CHECK(place.read("db") == "1\n2\n");
  undo(mcp, change, {{"paths", {"db"}}});
  CHECK(place.read("db") == "1\n");
}

TEST_CASE("a large file is known again after later changes to it have been undone") {
  const scratch place;
  server mcp{place};
  const auto made = changes_of(
      mcp, "head -c 6000000 /dev/urandom > big; " + python("import os; os.utime('big', (1, 1))"));
  const auto appended = changes_of(mcp, "echo x >> big");
  CHECK(try_undo(mcp, made).error == "conflict");
  undo(mcp, changes_of(mcp, "rm big"));
  undo(mcp, appended);
  undo(mcp, made);
  CHECK(fs::is_empty(place.root));
}

TEST_CASE("a write gives up on an undo that does not end, and changes nothing") {
  const scratch place{"files.default_timeout_ms = 200"};
  server mcp{place};
  mcp.call("fs_write", {{"path", "f"}, {"text", "old"}});
  auto turn = os::lock_file(fs::directory_iterator { place.state / "changes" } -> path() / "turn");

  CHECK_THAT(mcp.call("fs_write", {{"path", "f"}, {"text", "new"}}).text,
             has("conflict") && has("An undo is still running"));

  CHECK(place.read("f") == "old");
  turn = {};
  mcp.call("fs_write", {{"path", "f"}, {"text", "new"}});
  CHECK(place.read("f") == "new");
}

TEST_CASE("a write keeps undos out though an earlier one cannot be rolled back") {
  const scratch place;
  const changes::store kept{change_keeping{.folder = place.base / "kept", .roots = {place.root}}};
  fs::create_directories(place.base / "kept/undoing");  // A note that cannot be read.
  const auto at_once = [] { return true; };

  const auto turn = changes::hold_off_undos(kept, at_once);

  CHECK(turn);
  CHECK_THROWS_AS(changes::take_turn_to_undo(kept, at_once), failure);
}

TEST_CASE("no write passes an undo that waits for its turn, and that undo can be cancelled") {
  const scratch place{"files.default_timeout_ms = 200"};
  server mcp{place};
  const auto write = [&] { return mcp.call("fs_write", {{"path", "f"}, {"text", "a"}}).text; };
  const auto first = mcp.call("fs_write", {{"path", "kept"}, {"text", "a"}})["changes"];
  const auto slow_write = os::open_file(
      fs::directory_iterator { place.state / "changes" } -> path() / "turn", O_RDONLY);
  REQUIRE(os::lock_unless(slow_write.get(), os::holders::many, [] { return false; }));
  const auto is_held_up = [&] { return write().find("An undo is still") != std::string::npos; };

  const auto undoing = mcp.begin("fs_undo", {{"change_id", first["change_id"]}});
  CHECK(eventually(is_held_up));
  mcp.send({{"jsonrpc", "2.0"},
            {"method", "notifications/cancelled"},
            {"params", {{"requestId", undoing}}}});

  CHECK(eventually([&] { return !is_held_up(); }));
  CHECK(place.has_file("kept"));
}

TEST_CASE("a write that waited for an undo that was killed finds it rolled back") {
  const scratch place;
  server mcp{place};
  mcp.run("for n in {1..1500}; do echo old > f$n; done");
  mcp.run("sed -i s/old/new/ f*");
  const auto kept = fs::directory_iterator {
    place.state / "changes"
    } -> path();
  server undoer{place};
  undoer.begin("fs_undo", {{"change_id", mcp.call("fs_changes")["changes"][0]["change_id"]}});
  // `eventually` pauses, and could miss it.
  for (const auto began = steady_clock::now(); !fs::exists(kept / "undoing");) {
    if (elapsed_since(began) > std::chrono::minutes{1}) FAIL("the undo was not seen");
    std::this_thread::yield();
  }
  ::kill(undoer.pid(), SIGSTOP);
  const auto writing = mcp.begin("fs_write", {{"path", "g"}, {"text", "a"}});
  const auto next = os::open_file(kept / "next", O_RDONLY);
  CHECK(eventually([&] {
    const bool is_free = ::flock(next.get(), LOCK_SH | LOCK_NB) == 0;
    ::flock(next.get(), LOCK_UN);
    return !is_free;
  }));

  undoer.stop(SIGKILL);

  CHECK(mcp.await(writing)["changes"]["created"] == 1);
  CHECK_FALSE(fs::exists(kept / "undoing"));
  CHECK(shell(place, "cat f* | uniq") == "new");
}

TEST_CASE("undos that race with writes leave a history that can be undone whole") {
  const scratch place;
  server mcp{place};
  const auto write = [&](int letter) {
    return mcp.begin("fs_write", {{"path", "f"}, {"text", std::string(1, "abc"[letter % 3])}});
  };
  const auto first = mcp.await(write(0))["changes"];
  for (int round = 1; round < 60; ++round) {
    const auto last = mcp.await(write(round))["changes"];
    if (last.is_null()) continue;
    const auto undoing = mcp.begin("fs_undo", {{"change_id", last["change_id"]}});
    for (const int id : {write(round + 1), write(round), undoing}) mcp.await(id);
  }

  undo(mcp, first, {{"since", true}});

  CHECK_FALSE(place.has_file("f"));
}
