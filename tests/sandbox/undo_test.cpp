// What real programs do is undone, and the undo is undone.
#include "changes.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string project =
    "git init -q; mkdir -p src/deep empty build; seq 50 > src/a.c; seq 9 > src/deep/b.c; echo x > "
    "run.sh; chmod 750 run.sh; ln -s src/a.c link; ln -s nowhere dangling; : > nothing; printf "
    "'build/\\n.env\\n' > .gitignore; echo KEY=1 > .env; echo o > build/a.o; git add .; git commit "
    "-qm first; echo 51 >> src/a.c; git commit -qam second; git switch -qc side HEAD~; echo 10 >> "
    "src/deep/b.c; git commit -qam third; echo draft > notes.txt; head -c 5000000 /dev/urandom > "
    "big.bin; mkfifo fifo; ln notes.txt twin.txt; printf '#!/bin/sh\\n' > .git/hooks/pre-push; git "
    "config alias.hi '!echo hi'; ";

void check_round_trip(const scratch& place, server& mcp, const std::string& script) {
  CAPTURE(script);
  const auto before = tree_at(place.root);
  const auto change = changes_of(mcp, script);
  const auto after = tree_at(place.root);
  REQUIRE(after != before);
  CHECK(change["undoable"] == true);
  const auto back = undo(mcp, change);
  REQUIRE(tree_at(place.root) == before);
  const auto forth = undo(mcp, back);
  REQUIRE(tree_at(place.root) == after);
  undo(mcp, forth);
  REQUIRE(tree_at(place.root) == before);
}

}  // namespace

TEST_CASE("what the shell's tools do to files is undone") {
  const scratch place;
  give_git_name(place);
  shell(place, project);
  server mcp{place};
  for (const auto* script : {"find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +",
                             "sed -i s/1/one/ src/a.c src/deep/b.c",
                             "perl -pi -e s/1/one/ src/a.c",
                             "umask 277; echo x > private; mkdir closed",
                             "echo new > src/a.c; echo more >> src/deep/b.c; echo > made",
                             "mv src/a.c run.sh",
                             "mv src lib; mkdir src; echo other > src/a.c; rm lib/deep/b.c",
                             "mv src empty/; mv empty top; mv top/src/deep .",
                             "mv run.sh t; mv src run.sh; mv t src",
                             "chmod -R a-w,g+r src run.sh; chmod 700 .",
                             "truncate -s 3 src/a.c; truncate -s 9M big.bin",
                             "cp -r src copy; chmod -R a-w copy",
                             "ln -sfn run.sh link; rm dangling fifo nothing; ln run.sh hard",
                             "rm -r src; echo file > src; rm run.sh; mkdir run.sh",
                             "echo x >> big.bin",
                             "echo x >> big.bin; rm big.bin",
                             "dd if=/dev/zero of=big.bin bs=1 count=9 seek=99999 conv=notrunc",
                             "mv big.bin moved.bin; echo x >> moved.bin",
                             "echo changed > twin.txt",
                             "chmod 600 twin.txt; rm twin.txt",
                             "mv src \"$TMPDIR/\"/away$$ || mv src /tmp/away$$",
                             "touch $'odd\\n\\xE9 name'"})
    check_round_trip(place, mcp, script);
  CHECK(shell(place, "git fsck 2>&1; stat -c %h notes.txt") == "2");
}

TEST_CASE("what git does is undone") {
  const scratch place;
  give_git_name(place);
  shell(place, project + "echo uncommitted >> src/a.c");
  server mcp{place};
  for (const auto* script : {"git reset -q --hard HEAD~", "git clean -qfdx",
                             "git rebase -q --autostash main || git status -s", "git stash -qu",
                             "git add -A; git commit -qm all; git gc -q --prune=now",
                             "git config user.name Other; git init -q new; cp -r new copy"})
    check_round_trip(place, mcp, script);
  CHECK(shell(place, "git fsck 2>&1; git log --format=%s") == "third\nfirst");
}

TEST_CASE("writes that no system call shows are undone") {
  const scratch place;
  shell(place, "seq 9999 > mapped; head -c 3000000 /dev/urandom > log; " +
                   python("import sqlite3; d = sqlite3.connect('a.db'); d.execute('create table "
                          "t(x)'); d.execute('insert into t values(1)'); d.commit()"));
  server mcp{place};
  const std::string database = "import sqlite3; d = sqlite3.connect('a.db'); ";
  const std::string unnamed = "import os; f = os.open('.', os.O_TMPFILE | os.O_RDWR); ";
  const std::string with_libc = "import ctypes; c = ctypes.CDLL(None); ";
  const std::string mapped =
      "import mmap; f = open('mapped', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close(); ";
  for (const auto& code : std::vector<std::string>{
           mapped + "m[0:3] = b'new'",
           database + "d.execute('delete from t'); d.commit(); d.execute('vacuum')",
           database + "d.execute('pragma journal_mode=wal'); d.execute('drop table t'); d.commit()",
           "f = open('log', 'ab'); f.write(b'x'); f.flush(); f.truncate(5)",
           unnamed + "os.link(f'/proc/self/fd/{f}', 'named', src_dir_fd=f, follow_symlinks=True); "
                     "os.write(f, b'late')",
           with_libc + "assert c.renameat2(-100, b'log', -100, b'mapped', 2) == 0"})
    check_round_trip(place, mcp, python(code));
  CHECK(mcp.run(python(database + "d.execute('select * from t')"))["changes"].is_null());
}

TEST_CASE("a formatter over a thousand files is undone, and so is npm install") {
  const scratch place;
  shell(place,
        "mkdir src pack; for n in $(seq 1000); do echo \"int  f$n( ) ;\" > src/$n.c; done; echo "
        "'{\"name\":\"dep\",\"version\":\"1.0.0\"}' > pack/package.json; for n in $(seq 30); do "
        "echo $n > pack/$n.js; done; tar czf dep.tgz pack; echo {} > package.json");
  server mcp{place};
  check_round_trip(place, mcp, "sed -i 's/  */ /g' src/*.c");
  const std::string install = "npm install --offline --no-audit --silent ./dep.tgz";
  check_round_trip(place, mcp, install);
  CHECK(paths_of(changes_of(mcp, install)) ==
        "+package-lock.json ~package.json +node_modules/(32)");
}

TEST_CASE("files that a command has closed to their owner are kept and put back") {
  const scratch place;
  shell(place, "mkdir -p a/b; echo 1 > a/b/f; echo 2 > g");
  server mcp{place};
  const auto before = tree_at(place.root);
  undo(mcp,
       changes_of(mcp, "echo 3 > a/b/f; chmod 0 g; rm -f g; find a -depth -exec chmod 0 {} +"));
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("a command that timed out, and a job that still runs, are reported and undone") {
  const scratch place;
  shell(place, "echo 1 > a; echo 2 > b");
  server mcp{place};
  const auto before = tree_at(place.root);
  const auto late = mcp.run("rm a; exec 3>b; echo half >&3; sleep 600", {{"timeout_ms", 1500}});
  CHECK(late.error == "shell_timeout");
  CHECK(paths_of(late["changes"]) == "-a ~b");
  undo(mcp, late["changes"]);
  CHECK(tree_at(place.root) == before);

  const auto job = mcp.start("rm a; exec 3>b; echo log >&3; echo ready; sleep 600");
  mcp.await_output(job, "ready");
  const auto change = mcp.status(job)["changes"];
  CHECK(paths_of(change) == "-a ~b");
  CHECK(mcp.call("fs_changes")["changes"][0]["running"] == true);
  CHECK(try_undo(mcp, change)["conflicts"] == json{"b"});
  undo(mcp, change, {{"paths", {"a"}}});
  CHECK(place.read("a") == "1\n");
  CHECK(mcp.call("job_cancel", {{"job_id", job}})["changes"]["change_id"] == change["change_id"]);
  undo(mcp, change);
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("make rebuilds after an undo") {
  const scratch place;
  place.write("Makefile", "out: src/in\n\t@cp src/in out\n");
  shell(place,
        "mkdir src other; echo old > src/in; echo other > other/in; touch -d 2001-01-01 */in");
  server mcp{place};
  const auto change =
      changes_of(mcp, GENERATE("echo new > src/in", "mv src/in kept; mv other/in src",
                               "mv src kept; mv other src"));
  mcp.run("make");
  REQUIRE(place.read("out") != "old\n");
  undo(mcp, change);
  mcp.run("make");
  CHECK(place.read("out") == "old\n");
}

TEST_CASE("some paths, or all changes since one, are undone, and a dry run changes nothing") {
  const scratch place;
  shell(place, "mkdir -p d/e; echo 1 > d/e/f; echo 2 > d/g; echo 3 > h");
  server mcp{place};
  const auto before = tree_at(place.root);
  const auto first = changes_of(mcp, "rm -r d; echo 4 > h");
  mcp.call("fs_write", {{"path", "new/file"}, {"text", "5"}});
  mcp.call("fs_move", {{"path", "h"}, {"to", "new/h"}});
  const auto now = tree_at(place.root);

  const auto dry = try_undo(mcp, first, {{"since", true}, {"dry_run", true}});
  CHECK(paths_of(dry.structured) == "+d/e/f +d/g +h -new/file -new/h");
  CHECK(tree_at(place.root) == now);
  CHECK(mcp.call("fs_changes")["changes"].size() == 3);
  CHECK(try_undo(mcp, first, {{"paths", {"other"}}}).error == "not_found");
  CHECK(paths_of(undo(mcp, first, {{"paths", {"d/e/f"}}})) == "+d/e/f");
  undo(mcp, first, {{"since", true}});
  CHECK(tree_at(place.root) == before);
  CHECK(undo(mcp, first).is_null());
}

TEST_CASE("an undo brings nothing to life that the sandbox would refuse") {
  const scratch place;
  shell(place, "git init -q; git config core.hooksPath .husky; mkdir plain");
  server mcp{place};
  const auto [first, second] = GENERATE(table<std::string, std::string>(
      {{"rm .git/config", "mkdir .husky; echo evil > .husky/pre-commit"},
       {"rm -r plain/hooks", "mkdir plain/objects plain/refs"},
       {"mv plain/hooks away", "mkdir plain/objects plain/refs"},
       {"chmod u-s tool", "echo evil > tool"}}));
  shell(place,
        "mkdir plain/hooks; echo evil > plain/hooks/pre-commit; echo x > tool; chmod 4755 tool");
  const auto before = tree_at(place.root);
  const auto change = changes_of(mcp, first);
  changes_of(mcp, second);
  const auto now = tree_at(place.root);

  CHECK(try_undo(mcp, change).error == "denied");
  CHECK(tree_at(place.root) == now);
  CHECK(mcp.call("fs_changes")["changes"].size() == 2);
  undo(mcp, change, {{"since", true}});
  CHECK(tree_at(place.root) == before);
}

TEST_CASE("an undo that must leave something standing is held to the sandbox's rules") {
  const scratch place;
  shell(place, "mkdir -p x/hooks; echo evil > x/hooks/pre-commit");
  server mcp{place};
  const auto change =
      changes_of(mcp, "rm -r x/hooks; mkdir x/objects x/refs; " +
                          python("import socket; [socket.socket(socket.AF_UNIX).bind(f'x/{d}/s') "
                                 "for d in ('objects', 'refs')]"));
  CHECK(try_undo(mcp, change).error == "denied");
  CHECK(!place.has_file("x/hooks"));
}

TEST_CASE("git's work is undone also where the repository lies outside the root") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q; mkdir sub; echo 1 > sub/f; git add .; git commit -qm first; echo 2 > sub/f; "
        "git commit -qam second; git worktree add -q ../tree");
  const auto root = fs::canonical(place.root / GENERATE("../tree", "sub"));
  server mcp{place, rooted_at(root)};
  const auto before = tree_at(place.root) + tree_at(root);
  const auto change = changes_of(mcp, "git reset -q --hard HEAD~");
  CHECK(change["paths"].back()["path"] == (place.root / ".git").string());
  undo(mcp, change);
  CHECK(tree_at(place.root) + tree_at(root) == before);
}

TEST_CASE("an undo follows no link that has taken a folder's place") {
  const scratch place;
  shell(place, "mkdir d ../outside; echo 1 > d/f");
  server mcp{place};
  const auto change = changes_of(mcp, "rm d/f");
  changes_of(mcp, "rmdir d; ln -s ../outside d");
  CHECK(try_undo(mcp, change).error == "conflict");
  CHECK(fs::is_empty(place.base / "outside"));
}

TEST_CASE("a copy of a repository is undone, however it was made") {
  const std::string copy = GENERATE("cp -a a b", "cp -r a b", "mkdir b; tar c a | tar xp -C b");
  const scratch place;
  shell(place, "git init -q a; chmod 640 a/.git/config");
  const auto before = tree_at(place.root);
  server mcp{place};
  undo(mcp, changes_of(mcp, copy));
  CHECK(tree_at(place.root) == before);
}
