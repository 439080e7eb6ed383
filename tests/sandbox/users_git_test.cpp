// The user's own settings for git, where they lie in a root.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the user's git settings apply and are guarded wherever they are kept") {
  const scratch place;
  const auto file = place.root / "dotfiles/git/config";
  write_file(file, "[user]\nname = Moved\n[core]\nhooksPath = .githooks\n");
  const std::string variable = GENERATE("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "");
  CAPTURE(variable);
  program_options options;
  if (variable.empty()) {
    fs::create_symlink(file, place.base / ".gitconfig");
  } else {
    const auto named = variable.starts_with("XDG") ? place.root / "dotfiles" : file;
    options.env = {variable + '=' + named.string()};
  }
  server mcp{place, options};

  CHECK(output_of(mcp, "git init -q a; git -C a config user.name") == "Moved\n");
  CHECK_THAT(first_blocked(mcp.run("mkdir a/.githooks; touch a/.githooks/pre-commit")),
             has("git would run"));
  CHECK(mcp.call("fs_write", {{"path", file}, {"text", ""}}).error == "denied");
  CHECK(mcp.run("mv dotfiles other")["exit_code"] == 1);
  const std::string change = "echo '[alias]' >> dotfiles/git/config";
  follow(place, first_blocked(mcp.run(change)));
  output_of(mcp, change);
  CHECK(run_program(place, {"undo"}, "", options).status == 0);
  CHECK_THAT(read_file(file), !has("alias"));
}

TEST_CASE("no link on the way to the user's git settings can be replaced") {
  const scratch place;
  shell(place, "mkdir -p kept/git; touch file; ln -s kept xdg; ln -s ../../file kept/git/config");
  server mcp{place, {.env = {"XDG_CONFIG_HOME=" + (place.root / "xdg").string()}}};

  for (const auto* way : {"rm xdg", "ln -sfn /tmp xdg", "rm xdg/git/config", "mv kept other",
                          "echo '[core]' > xdg/git/config"}) {
    CAPTURE(way);
    CHECK_FALSE(mcp.run(way)["blocked"].is_null());
  }
  CHECK(fs::canonical(place.root / "xdg/git/config") == place.root / "file");
  CHECK(read_file(place.root / "file").empty());
}

TEST_CASE("git's passwords stay hidden, and missing settings unmade, where a variable moves them") {
  const scratch place;
  write_file(place.root / "xdg/git/credentials", "https://me:secret-1@example.com\n");
  server mcp{place, {.env = {"XDG_CONFIG_HOME=" + (place.root / "xdg").string()}}};

  CHECK(mcp.run("cat xdg/git/credentials")["stdout"] == "");
  CHECK(mcp.call("fs_read", {{"path", "xdg/git/credentials"}}).error == "denied");
  follow(place, first_blocked(mcp.run("cat xdg/git/credentials")));
  CHECK_THAT(output_of(mcp, "cat xdg/git/credentials"), has("secret-1"));
  follow(place, first_blocked(mcp.run("touch xdg/git/config")));
  output_of(mcp, "touch xdg/git/config");
}

TEST_CASE("with the home folder as the root, linked dotfiles serve git and can be allowed") {
  const scratch place;
  write_file(place.base / "dotfiles/git", "[core]\nexcludesFile = ~/.ignored\n");
  write_file(place.base / "dotfiles/ignored", "junk\n");
  shell(place, "cd ..; ln -s dotfiles/git .gitconfig; ln -s dotfiles/ignored .ignored");
  server mcp{place, rooted_at(place.base)};

  CHECK(output_of(mcp, "git init -q a; cd a; touch junk file; git status -s") == "?? file\n");
  follow(place, first_blocked(mcp.run("cat dotfiles/ignored")));
  CHECK(output_of(mcp, "cat dotfiles/ignored") == "junk\n");
  follow(place, first_blocked(mcp.run("echo more >> dotfiles/ignored")));
  output_of(mcp, "echo more >> dotfiles/ignored");
}

TEST_CASE("git's passwords stay hidden in their usual place when a variable names another") {
  const scratch place;
  write_file(place.root / "git/credentials", "https://me:secret-1@example.com\n");
  fs::create_directories(place.base / ".config");
  fs::create_symlink(place.root / "git", place.base / ".config/git");
  server mcp{place, {.env = {"XDG_CONFIG_HOME=" + (place.base / "xdg").string()}}};

  CHECK(mcp.run("cat git/credentials")["exit_code"] == 1);
  CHECK(mcp.call("fs_read", {{"path", "git/credentials"}}).error == "denied");
}

TEST_CASE("git's passwords are hidden from the file tools once a link leads to them in a root") {
  const scratch place;
  const std::string name = GENERATE(".git-credentials", ".config/git/credentials");
  write_file(place.root / "kept/logins", "https://me:secret-1@example.com\n");
  write_file(place.root / "kept/notes", "no secret-2\n");
  server mcp{place};
  REQUIRE(mcp.call("fs_read", {{"path", "kept/logins"}}).error.empty());

  fs::create_directories((place.base / name).parent_path());
  fs::create_symlink(place.root / "kept/logins", place.base / name);

  CHECK(mcp.call("fs_read", {{"path", "kept/logins"}}).error == "denied");
  CHECK(mcp.call("fs_read", {{"path", "kept/logins"}, {"encoding", "latin1"}}).error == "denied");
  CHECK(mcp.call("fs_search", {{"path", "kept"}, {"pattern", "secret"}})["matches"].size() == 1);
  CHECK(mcp.run("cat kept/logins")["exit_code"] == 1);
}

TEST_CASE("allowing one linked dotfile, or the folder around them, opens none of the others") {
  const scratch place;
  shell(place,
        "cd ..; mkdir -p dotfiles/ssh; echo key > dotfiles/ssh/id; touch dotfiles/vimrc "
        "dotfiles/gitconfig; for n in ssh vimrc gitconfig; do ln -s dotfiles/$n .$n; done");
  server mcp{place, rooted_at(place.base)};

  follow(place, first_blocked(mcp.run("echo x >> dotfiles/vimrc")));
  REQUIRE(run_program(place, {"allow", "--write", place.base / "dotfiles", "--root", place.base})
              .status == 0);

  output_of(mcp, "echo x >> dotfiles/vimrc");
  CHECK(mcp.run("cat dotfiles/ssh/id")["exit_code"] == 1);
  CHECK(mcp.run("echo x >> dotfiles/gitconfig")["exit_code"] == 1);
  CHECK(mcp.call("fs_read", {{"path", "dotfiles/ssh/id"}}).error == "denied");
}
