// Walks, against real repositories and what `git ls-files` says of them.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "support/catch.hpp"
#include "support/pages.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;
using paths = std::vector<std::string>;

namespace {

const std::string commit = "git -c user.name=a -c user.email=a@b commit -qm first; ";

/// In the current folder: files that are tracked in spite of a rule or a name, and their
/// neighbours.
const std::string plant_files = R"(
  mkdir -p src/target out/deep out/other
  printf '*.log\nout/\n' > .gitignore
  touch kept.log src/target/Main.java out/deep/kept
  git add -f .
  touch new.log src/target/New.java src/target/new.log out/deep/new out/other/new
)";

paths sorted(paths all) {
  std::sort(all.begin(), all.end());
  return all;
}

paths listed_by_git(const scratch& place) {
  paths all;
  std::istringstream lines{shell(place, "git ls-files --cached --others --exclude-standard")};
  for (std::string line; std::getline(lines, line);) all.push_back(line);
  return sorted(all);
}

paths walked(const scratch& place) {
  server mcp{place};
  const json small_pages{{"max_scanned", 2}, {"depth", 9}};
  paths in_tree;
  for (const auto& entry : joined(all_pages(mcp, "fs_tree", small_pages), "entries")) {
    if (entry["type"] == "file") in_tree.push_back(entry["path"]);
  }
  auto searched = sorted(column(mcp.call("fs_search")["matches"]));
  CHECK(sorted(in_tree) == searched);
  return searched;
}

/// A server hides its counts from its own user, but not from the owner of its namespace.
program_options watchable() {
  return after_mounting("true");
}

std::size_t bytes_read_by(const server& mcp) {
  std::string label;
  std::size_t bytes = 0;
  std::ifstream{"/proc/" + std::to_string(mcp.pid()) + "/io"} >> label >> bytes;
  REQUIRE(label == "rchar:");
  return bytes;
}

constexpr std::size_t padded_index_bytes = std::size_t{8} << 20;

/// How many times over a call reads an index of that size.
std::size_t index_reads(server& mcp, const char* tool, const json& arguments) {
  const auto before = bytes_read_by(mcp);
  mcp.call(tool, arguments);
  return (bytes_read_by(mcp) - before) / padded_index_bytes;
}

}  // namespace

TEST_CASE("a tracked file is found though a rule ignores it or its folder is heavy") {
  const auto [init, change] = GENERATE(table<std::string, std::string>({
      {"", "true"},
      {"", "git add -fN new.log"},
      {"", "git update-index --index-version 4"},
      {"", "git update-index --split-index; git add -f out/deep/new"},
      {"--object-format=sha256", "true"},
  }));
  const scratch place;
  shell(place, "git init -q " + init + plant_files + change);

  CAPTURE(init, change);
  CHECK(walked(place) == listed_by_git(place));
}

TEST_CASE("an ignored folder that is entered for its tracked files gives only those") {
  const scratch place;
  shell(place,
        R"(git init -q; mkdir -p dist/sub node_modules; printf 'dist/\nnode_modules/\n' > .gitignore
    touch a.js dist/kept.js node_modules/.gitkeep; git add -f .
    touch dist/bundle.js dist/sub/part.js node_modules/b.js)");
  server mcp{place};
  const auto fitting = [&](const char* glob) {
    return column(
        joined(all_pages(mcp, "fs_search", {{"glob", glob}, {"max_results", 1}}), "matches"));
  };

  CHECK(fitting("*.js") == paths{"a.js", "dist/kept.js"});
  CHECK(fitting("**/sub/*.js").empty());
  CHECK(fitting("{node_*,b.js}").empty());
  CHECK(fitting("dist/*.js") == paths{"dist/bundle.js", "dist/kept.js"});
}

TEST_CASE("a file that is no index is not read") {
  const scratch place;
  shell(place, "mkdir .git target; truncate -s 8M .git/index");
  server mcp{place, watchable()};

  CHECK(index_reads(mcp, "fs_search", json::object()) == 0);
}

TEST_CASE("an index is read once, however many repositories lie in between") {
  const scratch place;
  shell(place, R"(git init -q; echo '*.log' > .gitignore; git add .; truncate -s 8M .git/index
    for name in a b c; do mkdir -p $name/.git $name/target; touch $name.log; done)");
  server mcp{place, watchable()};

  CHECK(index_reads(mcp, "fs_search", json::object()) == 1);
}

TEST_CASE("the way down to a path or a cursor reads no index of the repositories around it") {
  const scratch place;
  shell(place, R"(for level in 1 2 3 4; do
      git init -q; mkdir target; touch target/kept; git add target; truncate -s 8M .git/index
      cd target
    done; touch last)");
  server mcp{place, watchable()};
  const auto first = mcp.call("fs_search", {{"glob", "{kept,last}"}, {"max_results", 4}});

  CHECK(index_reads(mcp, "fs_tree", {{"path", "target/target/target/target"}}) == 1);
  CHECK(index_reads(mcp, "fs_search",
                    {{"glob", "{kept,last}"}, {"cursor", first["next_cursor"]}}) == 0);
}

TEST_CASE("a heavy folder in which nothing is tracked is still skipped") {
  const scratch place;
  shell(place, "git init -q; mkdir target; touch target.c target/a; git add target.c");

  CHECK(walked(place) == paths{"target.c"});
}

TEST_CASE("the user's own excludes count, below those of the repository") {
  const std::string set_up =
      GENERATE("mkdir -p ~/.config/git; mv rules ~/.config/git/ignore",
               "mv rules ~/'my #rules'; git config --global core.excludesFile '~/my #rules'",
               "mv rules ~; git config -f ~/more core.excludesfile ~/rules; git config --global "
               "include.path more",
               "git config core.excludesFile rules");
  const scratch place;
  shell(place,
        "git init -q; touch a.swp b.swp c; echo '*.swp' > rules; "
        "echo '!b.swp' > .git/info/exclude; " +
            set_up);

  const auto files = walked(place);

  CAPTURE(set_up);
  CHECK(files == listed_by_git(place));
  CHECK(files.front() == "b.swp");
}

TEST_CASE("excludes that the user's settings include for some repositories count in those") {
  const auto [condition, counts] =
      GENERATE(table<std::string, bool>({{"gitdir:~/", true},
                                         {"gitdir:./root/", true},
                                         {"gitdir:$PWD/.git", true},
                                         {"gitdir:r*t/", true},
                                         {"gitdir/i:ROOT/", true},
                                         {"gitdir:ROOT/", false},
                                         {"gitdir:root", false},
                                         {"gitdir:~/other/", false},
                                         {"onbranch:topic/a", true},
                                         {"onbranch:topic/", true},
                                         {"onbranch:*/?", true},
                                         {"onbranch:a", false},
                                         {"onbranch:*", false},
                                         {"hasconfig:remote.*.url:https://example.org/**", true},
                                         {"hasconfig:remote.*.url:git@*:work/**", true},
                                         {"hasconfig:remote.*.url:**/b.git", true},
                                         {"hasconfig:remote.*.url:https://example.org/*", false},
                                         {"hasconfig:remote.*.url:b.git", false}}));
  const scratch place;
  shell(place,
        "git init -qb topic/a; git remote add a https://example.org/a/b.git; git remote add b "
        "git@example.org:work/c; touch a.swp b; echo '*.swp' > ~/rules; git config -f ~/more "
        "core.excludesFile ~/rules; git config --global \"includeIf." +
            condition + ".path\" more");

  const auto files = walked(place);

  INFO(condition);
  CHECK(files == listed_by_git(place));
  CHECK(files.size() == (counts ? 1 : 2));
}

TEST_CASE("such a condition holds for a home folder that is reached by a link") {
  const scratch place;
  shell(place,
        "git init -q; touch a.swp b; echo '*.swp' > ~/rules; ln -s . ~/link; git config -f ~/more "
        "core.excludesFile ~/rules; git config --global 'includeIf.gitdir:~/root/.path' more");
  server mcp{place, {.env = {"HOME=" + (place.base / "link").string()}}};

  CHECK(column(mcp.call("fs_search")["matches"]) == paths{"b"});
}

TEST_CASE("the rarer settings that decide what git ignores count too") {
  const std::string set_up = GENERATE(
      "git config core.ignoreCase true; echo '*.SWP' > .git/info/exclude",
      "printf '[core]\\nignorecase' >> .git/config; echo A.sWp > .git/info/exclude",
      "git config extensions.worktreeConfig on; cp ~/rules .git/rules; git config --worktree "
      "core.excludesFile .git/rules",
      "git config include.path far; git config -f .git/far remote.a.url there; git config --global "
      "'includeIf.hasconfig:remote.*.url:there.path' more",
      "git config --global core.excludesFile ~/rules; : > ~/none; mkdir ~/dots; git config -f "
      "~/more "
      "core.excludesFile ~/none; git config --global includeIf.gitdir:./root/.path ~/more; "
      "mv ~/.gitconfig ~/dots; ln -s dots/.gitconfig ~");
  const scratch place;
  shell(place,
        "git init -q; touch a.swp b; echo '*.swp' > ~/rules; git config -f ~/more "
        "core.excludesFile ~/rules; " +
            set_up);

  CAPTURE(set_up);
  CHECK(listed_by_git(place) == paths{"b"});
  CHECK(walked(place) == paths{"b"});
}

TEST_CASE("a root's repository counts though it is kept outside the root") {
  const std::string set_up =
      GENERATE("git init -q ../main; cd ../main; touch a; git add a; " + commit +
                   "git worktree add -q ../root",
               "git init -q ../first; cd ../first; touch a; git add a; " + commit +
                   "cd ..; git init -q; rmdir root; git -c protocol.file.allow=always submodule -q "
                   "add ./first root",
               std::string{"git init -q ..; echo above > ../.gitignore"});
  const scratch place;
  shell(place, set_up);
  shell(place,
        plant_files + "touch above mine; echo mine >> $(git rev-parse --git-path info/exclude)");

  CAPTURE(set_up);
  CHECK(walked(place) == listed_by_git(place));
}

TEST_CASE("a repository above the root that ignores the root hides nothing") {
  const scratch place;
  shell(place, "git init -q ..; echo '*' > ../.gitignore; touch a b; echo b > .gitignore");

  CHECK(walked(place) == paths{".gitignore", "a"});
}

TEST_CASE("a repository cannot have a program run, or a file outside the roots read") {
  const std::string set_up =
      GENERATE("git init -q; git config core.excludesFile ~/other/.git/info/exclude",
               "git init -q; git config include.path ~/other/settings",
               "git init -q; ln -sf ~/other/.git/info/exclude .git/info/exclude",
               "git init -q; git config core.fsmonitor 'touch ran'",
               "git init -q; mkfifo .git/index; printf 'DIRC' > .git/config",
               R"(git init -q; printf 'DIRC\0\0\0\4\377\377\377\377%99s' > .git/index)",
               "ln -s ~/other/.git .git", "echo gitdir: ~/other/.git > .git",
               "echo gitdir: ~/other/.git/worktrees/linked > .git");
  const scratch place;
  shell(place, "git init -q ~/other; cd ~/other; touch a; git add a; " + commit +
                   "git worktree add -q ~/linked; echo probe > .git/info/exclude; "
                   "git config -f settings core.excludesFile rules");
  shell(place, "touch probe x.log; echo probe > rules; echo '*.log' > .gitignore; " + set_up);
  server mcp{place};

  CAPTURE(set_up);
  CHECK_THAT(mcp.call("fs_search").text, has("probe\n"));
  CHECK_FALSE(place.has_file("ran"));
}
