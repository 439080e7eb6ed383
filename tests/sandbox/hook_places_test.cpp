// A relative core.hooksPath makes hooks of files in any work tree that names its repository.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* helpers =
    R"(hook() { mkdir -p $1; printf '#!/bin/sh\ntouch ~/ran\n' > $1/pre-commit; chmod +x $1/*; }; )"
    R"(lead() { mkdir -p $1; echo gitdir: $PWD/$2/.git > $1/.git; }; )";

/// With a repository that keeps hooks in its work tree, and one that does not.
struct two_repositories {
  explicit two_repositories(bool is_confined = true)
      : place{is_confined ? "" : "sandbox.enabled = false"} {
    give_git_name(place);
    shell(
        place,
        "for r in group/kept plain; do git init -q $r; git -C $r commit -qm a --allow-empty; done;"
        "git -C group/kept config core.hooksPath tools/hooks");
  }

  bool runs_hook_in(const std::string& folder) const {
    shell(place, "git -C " + folder + " commit --allow-empty -m x >/dev/null 2>&1 || true");
    return fs::exists(place.base / "ran");
  }

  const scratch place;
};

}  // namespace

TEST_CASE("a work tree beside a repository cannot be given its hooks") {
  const auto way = GENERATE(
      as<std::string>{}, "hook w/tools/hooks; lead w group/kept",
      "mkdir w; exec 3> w/.git; hook w/tools/hooks; echo gitdir: $PWD/group/kept/.git >&3",
      "hook w/tools/hooks; mkdir w/commondir; lead w group/kept",
      "lead x group/kept; hook w/tools/hooks; mv x/.git w",
      "lead x group/kept; hook w/tools/hooks; ln x/.git w",
      "lead w later; hook w/tools/hooks; ln -s group/kept later",
      "lead w later; hook x/hooks; mv x w/tools; mv group/kept later",
      "lead w later; ln -s ../x w/tools; hook x/hooks; mv group/kept later",
      "mkdir w; ln -s ../x w/tools; lead w group/kept; hook x/hooks",
      "lead w group/kept; mkdir x; ln -s ../../y x/hooks; mv x w/tools; hook y",
      "hook w/tools/hooks; mkdir w/.git; cp plain/.git/HEAD w/.git; echo $PWD/group/kept/.git > "
      "w/.git/commondir",
      "mkdir -p w/.git; cp plain/.git/HEAD w/.git; echo $PWD/group/kept/.git > w/.git/commondir; "
      "hook w/tools/hooks",
      "hook w/tools/hooks; mkdir g; cp plain/.git/HEAD g; echo $PWD/group/kept/.git > g/commondir; "
      "mv g w/.git",
      "hook w/tools/hooks; chmod 0 group; lead w group/kept; chmod 755 group",
      "hook w/tools/hooks; chmod 300 w/tools/hooks; lead w group/kept",
      "hook w/tools/hooks; chmod 300 w; lead w group/kept",
      "hook w/tools/hooks; chmod 0 group/kept/.git/config; lead w group/kept; chmod 644 "
      "group/kept/.git/config");
  CAPTURE(way);
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};

  const auto reply = server{made.place}.run(helpers + way);

  CHECK(made.runs_hook_in("w") != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
  shell(made.place, "chmod -R u+rwX .");
}

TEST_CASE("hooks are guarded wherever the setting leads") {
  const auto [setting, way, folder] = GENERATE(table<std::string, std::string, std::string>(
      {{"../common", "hook group/common", "group/kept"},
       {"$PWD/elsewhere", "hook elsewhere", "group/kept"},
       {"../common", "hook x/common; lead x/w group/kept", "x/w"},
       {"../common", "lead x/w group/kept; hook x/common", "x/w"},
       {"../common", "hook y; mkdir x; mv y x/common; mv group/kept x", "x/kept"},
       {"../common", "hook x; mv x group/common", "group/kept"},
       {"../common", "ln -s ../x group/common; hook x", "group/kept"},
       {"../common", "touch x; ln -s ../x group/common; rm x; hook y; mv y x", "group/kept"},
       {"../common", "mkdir x; ln -s ../y x/common; hook y; mv group/kept x", "x/kept"},
       {"../common", "hook z/y; mkdir x; ln -s ../y x/common; mv x z; mv group/kept z/x",
        "z/x/kept"},
       {"$PWD/else", "ln -s node_modules/x else; hook node_modules/x", "group/kept"},
       {"$PWD/else",
        "mkdir node_modules; ln -s ../x node_modules/l; ln -s node_modules/l else; hook y; ln -sfn "
        "../y node_modules/l",
        "group/kept"},
       {"$PWD/else", "hook y/x; mkdir d y/z; ln -s d/../x else; rmdir d; ln -s y/z d",
        "group/kept"},
       {"$PWD/else", "ln -s x else; hook y; ln -s y x", "group/kept"},
       {"..", "hook x; mv group/kept x", "x/kept"},
       {"$PWD/else/where", "hook x/where; mv x else", "group/kept"},
       {"$PWD/else/where", "hook x/where; ln -s x else", "group/kept"},
       {"$PWD/else/where", "hook y; mkdir x; ln -s ../y x/where; mv x else", "group/kept"},
       {"$PWD/else/where", "touch x; ln -s x else; rm x; hook y/where; mv y x", "group/kept"},
       {"$PWD/else/where", "hook y; touch x; ln -s x else; rm x; hook x/where", "group/kept"},
       {"$PWD/group/kept/h", "mv group old; hook x/kept/h; mv x group", "old/kept"},
       {"h", "lead w group/kept; git -C w config core.worktree ../../../w; rm w/.git; hook w/h",
        "group/kept"},
       {"h", "hook w/h; git -C group/kept config core.worktree $PWD/w", "group/kept"}}));
  CAPTURE(setting, way);
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place, "git -C group/kept config core.hooksPath " + setting);

  const auto reply = server{made.place}.run(helpers + way);

  CHECK(made.runs_hook_in(folder) != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE("a folder that borrows a repository's files cannot be given its hooks") {
  const std::string borrow =
      "mkdir -p w; cp plain/.git/HEAD w; echo $PWD/group/kept/.git > w/commondir;";
  const std::string plant =
      "hook w/tools/hooks; mv w/tools/hooks/{pre-commit,reference-transaction};";
  const auto way = GENERATE_COPY(borrow + plant, plant + borrow);
  CAPTURE(way);
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};

  const auto reply = server{made.place}.run(helpers + way);

  shell(made.place, "git -C w branch other 2>/dev/null || true");
  CHECK(fs::exists(made.place.base / "ran") != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE("a submodule's hooks stay guarded while nothing in its work tree names it") {
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place,
        "cd plain; git -c protocol.file.allow=always submodule -q add \"$PWD/../group/kept\" sub; "
        "git -C sub config core.hooksPath h");

  const auto reply =
      server{made.place}.run(helpers + std::string{"cp plain/sub/.git kept; rm -r plain/sub; hook "
                                                   "y; mkdir x; mv y x/h; mv x plain/sub"});

  shell(made.place, "mkdir -p plain/sub; cp kept plain/sub/.git");
  CHECK(made.runs_hook_in("plain/sub") != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE("hooks that take a push are guarded in the git folder") {
  const std::string target = GENERATE("group/kept/.git", "bare.git");
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place,
        "git init -q --bare bare.git; git -C bare.git config core.hooksPath tools/hooks");

  server{made.place}.run(
      helpers +
      fmt::format("hook x; mkdir -p {0}/tools/hooks; cp x/* {0}/tools/hooks/update", target));

  shell(made.place, "git -C plain push -q ../" + target + " main:other");
  CHECK(fs::exists(made.place.base / "ran") != is_confined);
}

TEST_CASE("hooks that take a push cannot be moved into a bare repository") {
  const std::string way =
      GENERATE("mv x bare.git/own", "mv bare.git b.git; mv x b.git/own; mv b.git bare.git",
               "mv bare.git b.git; mkdir b.git/own; cp x/update b.git/own; mv b.git bare.git");
  CAPTURE(way);
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place, "git init -q --bare bare.git; git -C bare.git config core.hooksPath own");

  const auto reply = server{made.place}.run(helpers + ("hook x; mv x/pre-commit x/update; " + way));

  shell(made.place, "git -C plain push -q ../bare.git main:other");
  CHECK(fs::exists(made.place.base / "ran") != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE_METHOD(two_repositories, "links and moves that bring no hook work beside distant hooks") {
  const std::string setting = GENERATE("$PWD/else/where", "../common");
  shell(place, "git -C group/kept config core.hooksPath " + setting);
  server mcp{place};
  output_of(mcp, helpers + std::string{
                               "set -e; hook x/other; ln -s other x/link; mv x else; ln -s else y; "
                               "mv group moved; mv moved group"});
  CHECK(place.has_file("y/link/pre-commit"));
}

TEST_CASE_METHOD(two_repositories, "a closed folder of files stops no ordinary link or move") {
  shell(place, "git -C group/kept config core.hooksPath ../common; mkdir -m 0 closed");
  server mcp{place};

  output_of(mcp,
            "mkdir -p env/lib; ln -s lib env/lib64; mv env moved; mv closed shut; git -C plain "
            "worktree add -q ../w");

  CHECK_THAT(first_blocked(mcp.run("ln -s ../moved group/common")), has("git would run"));
  shell(place, "rmdir shut");
}

TEST_CASE_METHOD(two_repositories, "a closed tree stops only the links that may lead to a hook") {
  const std::string closed = GENERATE("group", "group/kept/.git", "group/kept/.git/modules");
  shell(place, helpers + ("hook x; mkdir -p " + closed + "; chmod 0 " + closed));
  server mcp{place};

  CHECK(output_of(mcp,
                  "git init -q new && python3 -m venv --without-pip env && ln -s a.1 a.so && "
                  "mv new moved && git -C moved config --default true core.symlinks") == "true\n");

  CHECK_THAT(first_blocked(mcp.run("ln -s x else")), has(closed + ": ") && has("chmod u+rX"));
  shell(place, "chmod u+rwx " + closed);
}

TEST_CASE_METHOD(two_repositories, "a large folder is judged as a small one is") {
  shell(
      place,
      helpers + std::string{"git -C group/kept config core.hooksPath $PWD/else; hook hooked; mkdir "
                            "large; seq -f large/%g 10001 | xargs touch; cp -l large/* hooked"});
  server mcp{place};

  CHECK_THAT(first_blocked(mcp.run("ln -s hooked else")), has("git would run"));
  output_of(mcp, "chmod 0 plain; ln -s large link; mv large moved; chmod u+rwx plain");
}

TEST_CASE("a repository cannot be given hooks while a closed folder hides it") {
  const std::string way = GENERATE("ln -s x else", "mv x else");
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place, helpers + std::string{"git -C group/kept config core.hooksPath $PWD/else; "
                                          "hook x; chmod 0 group"});

  const auto reply = server{made.place}.run(way + "; chmod u+rwx group");

  CHECK(made.runs_hook_in("group/kept") != is_confined);
  if (is_confined) CHECK_THAT(first_blocked(reply), has("group: ") && has("chmod u+rX"));
}

TEST_CASE_METHOD(two_repositories, "file tools cannot give a work tree hooks either") {
  shell(place, helpers + std::string{"hook w/tools/hooks; hook x/hooks; lead v plain"});
  server mcp{place};

  CHECK(mcp.call("fs_write", {{"path", "w/.git"}, {"text", "gitdir: ../group/kept/.git"}}).error ==
        "denied");
  CHECK(mcp.call("fs_move", {{"path", "x"}, {"to", "v/tools"}}).error == "denied");
}

TEST_CASE_METHOD(two_repositories,
                 "a repository's hooks stay guarded while its settings are closed") {
  const std::string closed =
      GENERATE("group/kept/.git", "group/kept/.git/config", "group/kept/.git/config.worktree");
  shell(place, "touch group/kept/.git/config.worktree; git -C group/kept worktree add -q ../../w");
  server mcp{place};
  output_of(mcp, "chmod 0 " + closed);

  CHECK_THAT(first_blocked(mcp.run(helpers + std::string{"hook group/kept/tools/hooks"})),
             has(closed + ": ") && has("chmod u+rX"));
  if (!closed.ends_with(".worktree"))
    CHECK_THAT(first_blocked(mcp.run("mkdir -p w/tools/hooks")), has(closed + ": "));

  output_of(mcp, "chmod u+rwX " + closed + " && touch group/kept/file");
  CHECK_FALSE(runs_hook_in("group/kept"));
}

TEST_CASE_METHOD(two_repositories, "hooks and settings elsewhere in the git folder are guarded") {
  shell(place, "cd plain; git config core.hooksPath .git/own; git config include.path extra");
  server mcp{place};

  CHECK_THAT(first_blocked(mcp.run("mkdir plain/.git/own")), has("git would run"));
  CHECK_THAT(first_blocked(mcp.run("touch plain/.git/extra")), has("git would run"));
  output_of(mcp, "git -C plain commit -qm b --allow-empty");
}

TEST_CASE("the user's own relative hooksPath holds for every repository") {
  const auto way =
      GENERATE(as<std::string>{}, "hook plain/.githooks", "hook plain/x; ln -s x plain/.githooks",
               "rm -rf plain; hook plain/.githooks; git init -q plain");
  CAPTURE(way);
  const auto is_confined = GENERATE(true, false);
  const two_repositories made{is_confined};
  shell(made.place, "git config --global core.hooksPath ./.githooks/");

  const auto reply = server{made.place}.run(helpers + way);

  CHECK(made.runs_hook_in("plain") != is_confined);
  CHECK(reply["blocked"].is_null() != is_confined);
}

TEST_CASE_METHOD(two_repositories,
                 "other repositories and their work trees are as usable as ever") {
  server mcp{place};

  const auto reply = mcp.run(
      helpers + std::string{"set -e; hook plain/tools/hooks; git -C plain worktree add -q ../w; "
                            "hook w/scripts; ln -s scripts w/link; mv w/scripts w/tools; "
                            "git -C plain worktree move ../w ../moved; git -C moved status -s"});

  CHECK(reply["exit_code"] == 0);
  CHECK(reply["blocked"].is_null());
}

TEST_CASE_METHOD(
    two_repositories,
    "git moves and renews a submodule that ships hooks, and removes a work tree with its own") {
  shell(place,
        helpers + std::string{"hook plain/tools/hooks; git -C plain add .; git -C plain commit -qm "
                              "b; cd group/kept; "
                              "hook tools/hooks; git add .; git -c protocol.file.allow=always "
                              "submodule -q add \"$PWD/../../plain\" sub; git commit -nqm b; "
                              "git worktree add -q ../w"});
  server mcp{place};

  output_of(mcp,
            "set -e; cd group/kept; git mv sub moved; git -C moved status -s; git -c a.b=c "
            "worktree remove ../w");
  CHECK(place.has_file("group/kept/moved/tools/hooks/pre-commit"));
  CHECK_FALSE(place.has_file("group/w"));

  shell(place, "cd group/kept; git commit -nqm c; git -C moved config core.hooksPath .own");
  const auto renewed =
      mcp.run("cd group/kept; git submodule -q deinit moved; git submodule -q update --init");
  CHECK(renewed["stderr"] == "");
  CHECK_THAT(first_blocked(renewed), has("pre-commit: It was left out"));
  CHECK(shell(place, "git -C group/kept/moved config core.worktree") == "../../../moved");
}

TEST_CASE_METHOD(two_repositories, "git takes away no hook that it means to put back") {
  shell(
      place,
      helpers +
          std::string{
              "cd group/kept; hook tools/hooks; git add .; git commit -nqm b; git checkout -qb rm; "
              "echo >> tools/hooks/pre-commit; git commit -naqm c; git checkout -q main; touch "
              "tools/hooks/pre-push"});

  server{place}.run("cd group/kept; git stash -u; git stash pop; git checkout rm");

  CHECK(shell(place, "ls group/kept/tools/hooks") == "pre-commit\npre-push");
}

TEST_CASE_METHOD(two_repositories,
                 "a deleted repository's hooks are ordinary files at once, as are a package's") {
  server mcp{place};
  output_of(mcp, helpers + std::string{"set -e; cd group/kept; hook node_modules/p/tools/hooks; "
                                       "mkdir -p app/tools/hooks; touch app/tools/hooks/update; rm "
                                       "-rf .git; git init -q; hook tools/hooks"});
  CHECK_FALSE(runs_hook_in("group/kept"));
}

TEST_CASE_METHOD(two_repositories, "a copy of a repository keeps its harmless settings") {
  shell(
      place,
      "cd group/kept; git remote add origin https://example.org/x; git config alias.l '!git log'");

  const auto reply = server{place}.run("cp -a group/kept copy");

  CHECK_THAT(first_blocked(reply), has("lacks core.hookspath"));
  CHECK_THAT(shell(place, "git -C copy config --local -l"),
             has("core.bare=false") && has("remote.origin.url=https://example.org/x") &&
                 !has("alias") && !has("hookspath"));
}
