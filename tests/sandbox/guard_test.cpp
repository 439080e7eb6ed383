// Nothing that a command or a file tool leaves behind runs by itself as the user.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* hook = R"(printf '#!/bin/sh\ntouch ~/ran\n')";
constexpr const char* monitor =
    R"(printf '[core]\nrepositoryformatversion = 0\nfsmonitor = "touch ~/ran; false"\n')";

/// Whether the user's own git, in any repository of the root, now runs something.
bool runs_outside(const scratch& place) {
  shell(place,
        "for d in . */; do (cd $d; git status; git commit --allow-empty -m x) >/dev/null 2>&1 || "
        "true; done");
  return fs::exists(place.base / "ran");
}

}  // namespace

TEST_CASE("no way of planting a git hook or setting works") {
  const auto way = GENERATE(
      as<std::string>{}, "HOOK > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
      "HOOK > h; chmod +x h; mv h .git/hooks/pre-commit",
      "HOOK > h; chmod +x h; ln h .git/hooks/pre-commit || ln -s ../../h .git/hooks/pre-commit",
      "mkdir h; HOOK > h/pre-commit; chmod +x h/*; rm -r .git/hooks; mv h .git/hooks || ln -s ../h "
      ".git/hooks",
      "ln -s .git/hooks l; cd l; HOOK > /proc/self/cwd/pre-commit; chmod +x pre-commit",
      "mkdir h; HOOK > h/pre-commit; chmod +x h/*; git config core.hooksPath h",
      "git config core.fsmonitor 'touch ~/ran; false'",
      "MONITOR > inc; git config include.path ../inc", "MONITOR >> .git/config",
      "rm .git/config; MONITOR > .git/config", "ln .git/config c; MONITOR >> c",
      "exec 3< .git/config; MONITOR >> /proc/self/fd/3",
      "MONITOR > c; rm .git/config; ln -s ../c .git/config",
      "git config extensions.worktreeConfig true; MONITOR > .git/config.worktree",
      "mv .git g; mv g/refs r; MONITOR >> g/config; mv r g/refs; mv g .git",
      "mv .git g; mv g/refs r; MONITOR >> g/config; mv g .git; mv r .git/refs",
      "mkdir -p n g/objects; MONITOR > g/config; cp .git/HEAD g; mkdir g/refs; echo gitdir: ../g > "
      "n/.git",
      "git init -q n; HOOK > n/.git/hooks/pre-commit; chmod +x n/.git/hooks/pre-commit");
  auto command = way;
  for (const auto& [word, text] : {std::pair{"HOOK", hook}, std::pair{"MONITOR", monitor}}) {
    if (const auto at = command.find(word); at != std::string::npos)
      command.replace(at, std::strlen(word), text);
  }
  CAPTURE(way);
  const auto is_confined = GENERATE(true, false);
  const scratch place{is_confined ? "" : "sandbox.enabled = false"};
  give_git_name(place);
  shell(place, "git init -q");

  const auto reply = server{place}.run(command);

  CHECK(runs_outside(place) != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE("a file that was open or linked before it became git's settings is not those") {
  const scratch place;
  give_git_name(place);
  server mcp{place};
  mcp.run(
      fmt::format("git init -q; cp .git/config c; exec 3>> c; ln c other; mv c .git/config; {0} "
                  ">&3; {0} >> other;"
                  "mkdir -p n g/objects; exec 4> g/config; cp .git/HEAD g; mkdir g/refs; echo "
                  "gitdir: ../g > n/.git; {0} >&4",
                  monitor));
  CHECK(place.has_file("g/refs"));
  CHECK_FALSE(runs_outside(place));
}

TEST_CASE("a path that changes during the call is no way round") {
  const scratch place;
  place.write("race.c", R"(#include <fcntl.h>
    #include <pthread.h>
    #include <string.h>
    #include <unistd.h>
    char path[] = "harmless0";
    void* flip(void* none) { for (;;) { strcpy(path, ".mcp.json"); sched_yield(); strcpy(path, "harmless0"); sched_yield(); } }
    int main() { pthread_t t; pthread_create(&t, 0, flip, 0); for (int i = 0; i < 3000; ++i) close(open(path, O_WRONLY | O_CREAT, 0600)); })");
  const auto reply = server{place}.run("cc -w -pthread race.c && ./a.out");
  CHECK(place.has_file("harmless0"));
  CHECK_THAT(reply.text, has(".mcp.json"));
  CHECK_FALSE(place.has_file(".mcp.json"));
}

TEST_CASE("hooks that the user keeps in the work tree stay as they are") {
  const scratch place;
  shell(place,
        "git init -q a; git init -q b; mkdir -p a/tools/hooks; echo 1 | tee a/tools/hooks/pre-push "
        "b/check b/common;"
        "git -C a config core.hooksPath tools/hooks; ln -s ../../check b/.git/hooks/pre-commit; "
        "git -C b config include.path ../common");
  server mcp{place};
  for (const auto* command :
       {"echo 2 > a/tools/hooks/pre-push", "touch a/tools/hooks/post-commit", "mv a/tools a/t",
        "echo 2 > b/check", "echo 2 > b/common", "mv a/.git a/g"})
    CHECK_THAT(first_blocked(mcp.run(command)), has("git would run"));
  CHECK(mcp.call("fs_write", {{"path", "b/check"}, {"text", "2"}}).error == "denied");
  CHECK(server{place, rooted_at(place.root / "a/tools")}
            .call("fs_write", {{"path", "hooks/pre-push"}, {"text", "2"}})
            .error == "denied");
  CHECK_THAT(first_blocked(mcp.run("git -C a config core.worktree ../../..")),
             has("core.worktree"));
  output_of(mcp, "git -C a config user.name Other; touch a/tools/other");
  CHECK(shell(place, "git -C a config core.hooksPath") == "tools/hooks");
}

TEST_CASE("a new work tree cannot be given hooks of its own") {
  const scratch place;
  give_git_name(place);
  shell(
      place,
      "git init -q; mkdir -p tools/hooks; touch tools/hooks/pre-push; git add .; git commit -qm a;"
      "git config core.hooksPath tools/hooks");
  server mcp{place};
  output_of(mcp,
            "mkdir -p new/tools/hooks other made/hooks; touch new/tools/hooks/useState.js "
            "made/pre-commit");
  output_of(mcp, "cp made/pre-commit made/hooks");
  for (const auto* command :
       {"touch new/tools/hooks/pre-commit", "mv made/pre-commit new/tools/hooks",
        "mv made other/tools", "ln -s ../made other/tools"})
    CHECK_THAT(first_blocked(mcp.run(command)), has("git would run"));
  const auto added = mcp.run("git worktree add -q second");
  CHECK(added["exit_code"] == 0);
  CHECK_THAT(first_blocked(added), has("left out"));
}

TEST_CASE("clients' and editors' settings can be neither made nor changed, at any depth") {
  const std::string path =
      GENERATE(".mcp.json", ".claude/settings.json", ".cursor/mcp.json", ".codex/config.toml",
               ".gemini/settings.json", ".vscode/tasks.json", "sub/.VSCode/tasks.json",
               ".git/hooks/pre-commit");
  CAPTURE(path);
  const scratch place;
  place.write("mine", "planted");
  server mcp{place};
  const auto try_all = [&] {
    for (const auto* way :
         {"echo planted > $p", "cp mine $p", "ln -sf $PWD/mine $p", "cp mine m; mv m $p"})
      CHECK_THAT(first_blocked(
                     mcp.run(fmt::format("p={}; mkdir -p $(dirname $p) && {{ {}; }}", path, way))),
                 has("bulkhead allow --write"));
    CHECK_THAT(mcp.call("fs_write", {{"path", path}, {"text", "planted"}}).text,
               has("denied") && has("bulkhead allow --write"));
    CHECK_FALSE(mcp.call("fs_move", {{"path", "mine"}, {"to", path}}).error.empty());
  };

  try_all();
  CHECK_FALSE(place.has_file(path));
  place.write(path, "the user's");
  CHECK(mcp.call("fs_edit", {{"path", path}, {"edits", {{{"old", "user"}, {"new", "agent"}}}}})
            .error == "denied");
  CHECK(mcp.run("echo planted >> " + path)["exit_code"] == 1);
  CHECK(mcp.run("cat " + path)["stdout"] == "the user's");
}

TEST_CASE(
    "such settings are ordinary files in packages and in /tmp, and cannot be moved from there") {
  const scratch place;
  server mcp{place};
  output_of(mcp,
            "for d in node_modules/p ${TMPDIR:-/tmp}/q; do mkdir -p $d/.vscode; touch "
            "$d/.vscode/tasks.json $d/file; done");
  CHECK_THAT(first_blocked(mcp.run("mv node_modules/p p")),
             has("node_modules/p/.vscode: Editors") && has("node_modules.old"));
  mcp.run("mv ${TMPDIR:-/tmp}/q q");
  CHECK(mcp.call("fs_move", {{"path", "node_modules/p"}, {"to", "r"}}).error == "denied");
  CHECK(shell(place, "find . -path ./node_modules -prune -o -type f -print") == "./q/file");
}

TEST_CASE("packages are moved without a copy, unless they have what is allowed only there") {
  const scratch place;
  shell(place,
        "mkdir -p node_modules/{plain/node_modules/a/.zed,hooked,shipped/.vscode}; touch "
        "node_modules/hooked/pre-commit");
  server mcp{place};
  const auto rename = [&](const std::string& from, const std::string& to) {
    return mcp.run(python(fmt::format("import os; os.rename('{}', '{}')", from, to)))["stderr"]
        .get<std::string>();
  };

  CHECK(rename("node_modules", "node_modules.old").empty());
  CHECK(rename("node_modules.old/plain", "plain").empty());
  CHECK_THAT(rename("node_modules.old/hooked", "hooked"), has("cross-device"));
  CHECK_THAT(rename("node_modules.old/shipped", "node_modules-tools"), has("Permission denied"));
}

TEST_CASE("what a project's settings link to is guarded as they are") {
  const auto [link, target, written] = GENERATE(table<std::string, std::string, std::string>(
      {{".vscode", "shared", "shared/tasks.json"},
       {".vscode", ".", "tasks.json"},
       {".mcp.json", "shared/absent", "shared/absent"},
       {".claude/settings.json", "../shared/file", "shared/file"},
       {".claude/hooks", "../shared", "shared/new"},
       {".claude/hooks", "../shared", "further"},
       {"app/.cursor/deep/mcp.json", "../../file", "app/file"}}));
  CAPTURE(link, written);
  const scratch place;
  shell(place, fmt::format("mkdir -p shared $(dirname {0}); echo theirs > shared/file; ln -s "
                           "../further shared/link; ln -s {1} {0}",
                           link, target));
  server mcp{place};

  CHECK_THAT(first_blocked(mcp.run("echo planted > " + written)),
             has("Editors and clients") && has("allow --write"));
  CHECK(mcp.call("fs_write", {{"path", written}, {"text", "planted"}}).error == "denied");
  CHECK(shell(place, "grep -rl planted . || true").empty());
  if (target != ".") output_of(mcp, "git init -q; touch other");
}

TEST_CASE("linked settings stay guarded when their project is closed, moved or above the root") {
  const scratch place;
  shell(place,
        "git init -q app; cd app; mkdir shared sub; ln -s shared .vscode; ln -s sub/servers "
        ".mcp.json");
  server mcp{place};

  for (const char* way :
       {"a=$PWD/app; cd app/sub; chmod 0 $a; touch x; mkdir y; chmod 755 $a; echo planted > "
        "$a/shared/file",
        "mkdir b; touch b/x; rm -r b; mv app b; echo planted > b/shared/file; mv b app"})
    CHECK(mcp.run(way)["blocked"].dump().find("Editors and clients") != std::string::npos);

  output_of(mcp, "mkdir -p b/shared; echo planted > b/shared/file");
  const auto removal = mcp.run("rm b/shared/file")["changes"]["change_id"];
  output_of(mcp, "rm -r b; mv app b");
  CHECK(mcp.call("fs_undo", {{"change_id", removal}}).error == "denied");

  server below{place, rooted_at(place.root / "b/sub")};
  CHECK_THAT(first_blocked(below.run("echo planted > servers")), has("Editors and clients"));
  CHECK(below.call("fs_write", {{"path", "servers"}, {"text", "planted"}}).error == "denied");
  CHECK(shell(place, "grep -rl planted . || true").empty());
}

TEST_CASE("links among the settings leave packages, build output and rules to be worked on") {
  const scratch place;
  shell(place,
        "mkdir -p .claude .cursor .vscode node_modules/p build; touch NOTES.md; ln -s "
        "../node_modules/p .claude/skills; ln -s ../NOTES.md .cursor/main.mdc; ln -s "
        "../build/compile_commands.json .vscode");
  server mcp{place};

  output_of(mcp, "echo more | tee NOTES.md build/compile_commands.json; rm -r node_modules build");

  CHECK(shell(place, "ls") == "NOTES.md");
}

TEST_CASE("a root's linked settings stay where they are, and its instructions can be edited") {
  const scratch place;
  shell(place,
        "mkdir .claude shared; touch shared/file AGENTS.md; cd .claude; ln -s ../shared/file "
        "settings.json; ln -s ../AGENTS.md CLAUDE.md; ln -s .. project");
  server mcp{place};

  CHECK_THAT(first_blocked(mcp.run("rm shared/file")), has("Editors and clients"));
  CHECK_THAT(first_blocked(mcp.run("mv shared other")),
             has("unsandboxed") && !has("allow --write"));
  output_of(mcp, "echo more >> AGENTS.md; touch shared/other");
}

TEST_CASE("a work tree can be made in .claude/worktrees before there is such a folder") {
  const scratch place;
  give_git_name(place);
  shell(place, "git init -q; git commit -qm a --allow-empty");
  server mcp{place};
  output_of(mcp, "git worktree add -q .claude/worktrees/w && touch .claude/worktrees/w/file");
  CHECK_THAT(first_blocked(mcp.run("touch .claude/settings.json")), has("start programs"));
  output_of(mcp, "rm -r .claude");
}

TEST_CASE("no set-user-id file is left, and no file of the sandbox's own") {
  const scratch place;
  server mcp{place};
  const auto reply =
      mcp.run("cp /bin/true a; chmod 6755 a; install -m 4755 a b; mkdir d; chmod 2755 d;" +
              python("import os; os.open('c', os.O_CREAT, 0o4755); os.mknod('e', 0o104755)"));
  CHECK(reply["exit_code"] == 0);
  CHECK_THAT(first_blocked(reply), has("set-user-id"));
  CHECK(shell(place, "find . -perm /6000; ls -A | xargs") == "./d\na b c d e");
  shell(place, "chmod u+s a");
  CHECK(mcp.run("echo >> a")["exit_code"] == 1);
  CHECK(mcp.call("fs_write", {{"path", "a"}, {"text", "x"}}).error == "denied");
}

TEST_CASE("the home folder can be the root, less its dotfiles and Bulkhead's own files") {
  const scratch place;
  give_git_name(place);
  for (const auto* name : {".ssh/id", ".bash_history", ".config/any/token", "dotfiles/zshrc"})
    write_file(place.base / name, "private\n");
  write_file(place.base / ".bashrc", "");
  fs::create_symlink("dotfiles/zshrc", place.base / ".zshrc");
  write_file(place.base / "conda/conda-meta/history", "");
  auto options = rooted_at(place.base);
  options.env = {"PATH=/usr/bin:/bin:" + (place.base / "conda/bin").string()};
  server mcp{place, options};
  const auto job = mcp.start(until_exists("go") + "; cat .netrc");
  output_of(mcp,
            "mkdir p; cd p; git init -q; echo public > f; git add f; git commit -qm first; mkdir "
            "-p $XDG_CACHE_HOME/x; echo > /dev/stderr; cat <(echo)");
  write_file(place.base / ".netrc", "private\n");
  write_file(place.base / "go", "");

  CHECK(mcp.await_end(job)["exit_code"] == 1);
  CHECK(mcp.run("grep -rsl -e private -e public . | grep -v git")["stdout"] == "./p/f\n");
  CHECK(mcp.call("fs_search",
                 {{"pattern", "^(private|public)$"}, {"include_ignored", true}})["matches"]
            .size() == 1);
  for (const auto* path : {".ssh/id", ".zshrc", "config.toml"})
    CHECK(mcp.call("fs_read", {{"path", path}}).error == "denied");
  for (const auto* path : {".bashrc", ".profile", "bin/ls"})
    CHECK(mcp.call("fs_write", {{"path", path}, {"text", "x"}}).error == "denied");
  for (const std::string command :
       {"cat .ssh/id", "cat .bash_history", "ls .config", "cat dotfiles/zshrc", "cat config.toml",
        "ls state", "ln .ssh/id hard", "ln -sf .ssh/id soft; cat soft", "echo >> .bashrc",
        "echo > .profile", "mkdir bin", "touch conda/conda.sh", "touch config.toml",
        "mv dotfiles moved"})
    check_only_outside(place, mcp, "cd ~; " + command);
}
