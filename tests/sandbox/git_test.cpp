// Git as people use it, with no settings.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("git makes, clones and pushes repositories under the user's own name") {
  const scratch place;
  give_git_name(place);
  server mcp{place};
  output_of(mcp,
            "git init -q --bare hub.git; git init -q a; cd a; echo 1 > f; git add f; git commit "
            "-qm first;"
            "git remote add origin ../hub.git; git push -qu origin main; cd ..; git clone -q "
            "hub.git b; cd b;"
            "git config user.name Other; git switch -qc hooks/config; echo 2 >> f; git commit -qam "
            "second;"
            "git push -qu origin HEAD; git worktree add -q ../c main; git stash -q; git gc -q; git "
            "config pull.rebase true");
  CHECK(shell(place, "git -C hub.git log --format='%an %s' hooks/config") ==
        "Other second\nTester first");
  CHECK(shell(place, "git -C a config core.filemode; git -C a config branch.main.remote") ==
        "true\norigin");
  CHECK(output_of(mcp,
                  "cp -r b copy; git -C copy config user.name; mkdir t; tar c b | tar x -C t; git "
                  "-C t/b config user.name; rm -rf b copy t") == "Other\nOther\n");
}

TEST_CASE("git commits from a root that is a work tree, a subfolder or a submodule") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib; git init -q; mkdir sub; "
        "echo 1 | tee top > sub/f;"
        "git -c protocol.file.allow=always submodule -q add ../lib module; git add .; git commit "
        "-qm first;"
        "git worktree add -q ../tree; git worktree add -q ../other");
  const auto root = fs::canonical(place.root / GENERATE("../tree", "sub", "module"));
  CAPTURE(root);
  server mcp{place, rooted_at(root)};

  CHECK(output_of(mcp,
                  "echo 2 > new; git add new; git commit -qam second; git config user.name Other; "
                  "git show --name-status --format=%an | cut -c1-6")
            .starts_with("Tester\n\nA\t"));
  CHECK(shell(place,
              fmt::format("git -C {} show --name-status --format= | wc -l", root.string())) == "1");
  CHECK(mcp.run("echo x > $(git rev-parse --git-common-dir)/hooks/post-commit")["exit_code"] == 1);
  CHECK(mcp.run("echo x > " + (place.root / "top").string())["exit_code"] == 1);
  mcp.run("git worktree prune");
  output_of(mcp, "git gc -q");
  CHECK(shell(place, "git -C ../other status --short; cat top") == "1");
}

TEST_CASE("a rewritten .git file gives no other repository, also after a restart") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "cd ..; for r in main private; do git init -q $r; git -C $r commit -q --allow-empty -m $r; "
        "done;"
        "git -C main worktree add -q ../tree; git -C private worktree add -q ../theirs");
  const auto other = place.base / "private/.git";
  const auto trick =
      GENERATE_REF(fmt::format("echo gitdir: {} > .git", other.string()),
                   fmt::format("echo gitdir: {}/worktrees/theirs > .git", other.string()),
                   fmt::format("echo {} > $(git rev-parse --git-dir)/commondir", other.string()));
  REQUIRE(server{place, rooted_at(place.base / "tree")}.run(trick)["exit_code"] == 0);

  server mcp{place, rooted_at(place.base / "tree")};
  CHECK(mcp.run("cat " + (other / "HEAD").string())["exit_code"] == 1);
  CHECK(mcp.run("touch " + (other / "new").string())["exit_code"] == 1);
}

TEST_CASE("a root cannot pass itself off as a work tree of the folders above it") {
  const scratch place;
  const auto root = place.base / "project/worktrees/mine";
  fs::create_directories(root);
  fs::create_directories(place.base / "project/objects");
  REQUIRE(server{place, rooted_at(root)}.run(
              "echo 'gitdir: .' > .git; echo .git > gitdir")["exit_code"] == 0);
  server{place, rooted_at(root)}.run("touch ../../planted");
  CHECK_FALSE(fs::exists(place.base / "project/planted"));
}

TEST_CASE("git loses no edit of a file that it could not write back") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q; mkdir -p a/.vscode; echo 1 > a/.vscode/s; git add .; git commit -qm first; "
        "echo mine > a/.vscode/s");
  CHECK_THAT(first_blocked(server{place}.run("git stash; git stash pop")), has("a/.vscode/s"));
  CHECK(place.read("a/.vscode/s") == "mine\n");
}

TEST_CASE("deleting a root's .git does not give the repository around it") {
  const scratch place;
  shell(place, "git init -q; git init -q inner");
  REQUIRE(server{place, rooted_at(place.root / "inner")}.run("rm -rf .git")["exit_code"] == 0);
  CHECK(server{place, rooted_at(place.root / "inner")}.run("cat ../.git/HEAD")["exit_code"] == 1);
}

TEST_CASE("the user's git settings apply, less what holds or needs a secret") {
  const scratch place;
  write_file(
      place.base / ".gitconfig",
      fmt::format(
          "\xEF\xBB\xBF[User]\r\n\tName = \"Te\\\"ster\" ; "
          "me\r\n\r\n[commit]\r\ngpgSign\r\n[alias]\r\nwho = config user.email\r\n"
          "[github]\ntoken = secret-1\n[url \"https://me:secret-2@example.com/\"]\ninsteadOf = "
          "x\n[http]\nextraHeader = secret-3\n"
          "[core]\nexcludesFile = ~/.ignored\n[includeIf \"gitdir:{}/\"]\npath = .work\n",
          place.root.string()));
  write_file(place.base / ".work",
             "[user]\nemail = work@example.com\n[credential]\nhelper = !echo secret-4\n");
  write_file(place.base / ".ignored", "junk\n");
  server mcp{place};

  CHECK(output_of(mcp,
                  "git init -qb main; touch junk a; git add .; git commit -qm first; git who; git "
                  "log --name-only --format=%an") == "work@example.com\nTe\"ster\n\na\n");
  CHECK_THAT(output_of(mcp, "git config -l"), !has("secret"));
  write_file(place.base / ".work", "[user]\nemail = new@example.com\n");
  CHECK(mcp.run("git who")["stdout"] == "new@example.com\n");
}

TEST_CASE("a checkout leaves out editors' settings, and says so") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q a; cd a; mkdir .vscode; echo 1 | tee .vscode/tasks.json > z; git add .; git "
        "commit -qm first");
  const auto reply = server{place}.run("git clone -q a b && cat b/z");
  CHECK(reply["stdout"] == "1\n");
  CHECK_THAT(first_blocked(reply), has("b/.vscode/tasks.json") && has("left out"));
  CHECK_FALSE(place.has_file("b/.vscode/tasks.json"));
}

TEST_CASE("a checkout leaves out a link among such settings, and goes on") {
  const std::string link = GENERATE(".claude/skills", ".vscode", ".mcp.json");
  const std::string checkout = GENERATE("git clone -q a b", "git -C a worktree add -q ../b");
  CAPTURE(link, checkout);
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q a; cd a; mkdir .claude; echo 1 > z; ln -s z " + link +
                   "; git add .; git commit -qm first");

  const auto reply = server{place}.run(checkout + " && git -C b status -s");

  CHECK(reply["stdout"] == " D " + link + '\n');
  CHECK_THAT(first_blocked(reply), has("b/" + link) && has("left out"));
  CHECK(shell(place, "find b -type l").empty());
}

TEST_CASE("nothing stands in for a link that was left out, though git ends right after it") {
  const scratch place;
  shell(place, "cp /bin/ln git");

  const auto reply = server{place}.run("./git checkout .mcp.json -s");

  CHECK_THAT(first_blocked(reply), has("left out"));
  CHECK(shell(place, "ls -A") == "git");
}

TEST_CASE("a checkout that cannot replace a hook says what a commit would then record") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q; mkdir -p .husky/_; echo a > .husky/pre-commit; git add .; git commit -qm a; "
        "git branch old; echo b > .husky/pre-commit; git commit -qam b; git config core.hooksPath "
        ".husky/_");

  const auto reply = server{place}.run("git checkout -q old");

  CHECK_THAT(first_blocked(reply), has(".husky/pre-commit: It stays") && has("git commit -a"));
}

TEST_CASE("a push to a repository outside the roots is told that it needs to write there") {
  const scratch place;
  give_git_name(place);
  shell(place,
        "git init -q; git commit -qm a --allow-empty; git init -q --bare ../hub.git; git remote "
        "add origin ../hub.git");
  server mcp{place};

  CHECK_THAT(first_blocked(mcp.run("git push origin main")),
             has("allow --write") && has("hub.git"));
  CHECK_THAT(first_blocked(mcp.run("git fetch origin")), has("allow --read"));
}
