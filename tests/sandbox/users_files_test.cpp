// The user's tokens and start-up files, where they lie within what the sandbox shows.
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("the settings within a toolchain apply, less their tokens") {
  const scratch place;
  const std::string name =
      GENERATE(".nvm/versions/node/v20/etc/npmrc", ".pyenv/versions/3.12/pip.conf",
               "conda/.condarc", "conda/envs/e/pip.conf", ".volta/tools/image/node/20/etc/npmrc");
  const auto file = place.base / name;
  write_file(file, "index = clean\n");
  shell(place, "mkdir -p ~/conda/{bin,conda-meta}");
  auto options = GENERATE(false, true) ? rooted_at(place.base) : program_options{};
  options.env = {"PATH=" + (place.base / "conda/bin:/usr/bin:/bin").string()};
  server mcp{place, options};
  REQUIRE(output_of(mcp, "cat ~/" + name) == "index = clean\n");
  REQUIRE(mcp.run("cat ~/" + name)["stdout"] == "index = clean\n");

  write_file(
      file,
      "index = https://me:secret-1@r.example/\r\n//r.example/:_authToken=secret-2\r\n# old: 3\n");

  CHECK(mcp.run("cat ~/" + name)["stdout"] == "index = https://r.example/\n");
  CHECK(mcp.call("fs_read", {{"path", file}}).error == "denied");
  const auto search = mcp.call("fs_search", {{"path", file.parent_path()}, {"pattern", "@|Token"}});
  CHECK_THAT(search.text, has("No matches") || has("denied"));
  follow(place, mcp.call("fs_read", {{"path", file}}).text);
  CHECK_THAT(output_of(mcp, "cat ~/" + name), has("secret-2"));
}

TEST_CASE("a toolchain's token stays hidden where a link or a grant shows that toolchain") {
  const scratch place;
  write_file(place.base / "conda/.condarc", "channels: [https://me:secret@r.example/a@b]\n");
  shell(place,
        "cd ~; mkdir -p conda/{bin,conda-meta} .local/bin; cp /bin/true conda/bin/uv; ln -s "
        "~/conda/bin/uv .local/bin");
  if (GENERATE(false, true)) follow(place, "bulkhead allow --read ~/conda --root ~/root");
  server mcp{place, {.env = {"PATH=" + (place.base / ".local/bin:/usr/bin:/bin").string()}}};
  CHECK(output_of(mcp, "cat ~/conda/.condarc") == "channels: [https://r.example/a@b]\n");
  CHECK(mcp.call("fs_read", {{"path", "~/conda/.condarc"}}).error == "denied");
}

TEST_CASE("a toolchain's settings that have no token are read as they are") {
  const scratch place;
  const std::string text =
      "# mine\ninit-author-name=Me\nregistry=https://r.example:80/feed@Release/\n";
  write_file(place.base / ".nvm/versions/node/v20/etc/npmrc", text);
  CHECK(server{place}.call("fs_read", {{"path", "~/.nvm/versions/node/v20/etc/npmrc"}})["text"] ==
        text);
}

TEST_CASE("a key that is linked into the first root is hidden if the home folder is another") {
  const scratch place;
  place.write("id", "secret\n");
  shell(place, "ln -s root/id ~/.netrc");
  server mcp{place, {.flags = {"--root", place.root, "--root", place.base}}};
  CHECK(mcp.call("fs_read", {{"path", "id"}}).error == "denied");
}

TEST_CASE("cargo's settings can be read from above a project, less comments and tokens") {
  const scratch place;
  write_file(place.base / ".cargo/config.toml", "# secret\n[build]\njobs = 2\ntoken = 'secret'\n");
  server mcp{place, GENERATE(false, true) ? rooted_at(place.base) : program_options{}};
  CHECK(output_of(mcp, "cat ~/.cargo/config.toml") == "[build]\njobs = 2\n");
}

TEST_CASE("a registry that a variable names is used, less its password") {
  const scratch place;
  server mcp{
      place,
      {.env = {"npm_config_registry=https://me:secret@r.example/",
               "GOPROXY=https://a.example,https://me:se/cret@g.example,direct",
               "PIP_INDEX_URL=https://p.example/t/feed@Release/", "UV_INDEX_A_PASSWORD=secret"}}};
  CHECK(output_of(mcp, "echo $npm_config_registry $GOPROXY $PIP_INDEX_URL $UV_INDEX_A_PASSWORD") ==
        "https://r.example/ https://a.example,https://g.example,direct "
        "https://p.example/t/feed@Release/\n");
}

TEST_CASE("with the home folder as the root, what a dot-folder's files link to is hidden") {
  const scratch place;
  const std::string link =
      GENERATE(".ssh/id", ".config/gh/hosts.yml", ".config/fish/conf.d/own.fish");
  write_file(place.base / "dotfiles/kept", "secret\n");
  write_file(place.base / "dotfiles/notes", "notes\n");
  fs::create_directories((place.base / link).parent_path());
  fs::create_symlink(place.base / "dotfiles/kept", place.base / link);
  shell(place, "mkdir ~/.editor; ln -s ~/dotfiles ~/.editor/last-project");
  server mcp{place, rooted_at(place.base)};

  CHECK(mcp.run("cat dotfiles/*")["stdout"] == "notes\n");
  CHECK(mcp.call("fs_read", {{"path", "dotfiles/kept"}}).error == "denied");
  check_only_outside(place, mcp, "echo more >> ~/dotfiles/kept");
}

TEST_CASE(
    "with the home folder as the root, a linked folder of keys or of a toolchain gives none away") {
  const scratch place;
  write_file(place.base / "kept/keys/id", "secret\n");
  write_file(place.base / "kept/conda/.condarc", "channels: [https://me:secret@r.example]\n");
  shell(
      place,
      "cd ~; mkdir -p .ssh kept/conda/{bin,conda-meta}; ln -s ~/kept/keys .ssh; ln -s kept/conda");
  auto options = rooted_at(place.base);
  options.env = {"PATH=" + (place.base / "conda/bin:/usr/bin:/bin").string()};
  server mcp{place, options};
  for (const std::string path : {"kept/keys/id", "kept/conda/.condarc"}) {
    CHECK(mcp.call("fs_read", {{"path", path}}).error == "denied");
    CHECK_THAT(mcp.run("cat " + path)["stdout"].get<std::string>(), !has("secret"));
  }
}

TEST_CASE("with the home folder as the root, what a start-up file sources cannot be written") {
  const scratch place;
  write_file(place.base / ".bashrc",
             "[ -f x ] && . \"$HOME/dotfiles/first\"\r\nalias keep='cp -r . ~/dotfiles/other'\n# I "
             "source ~/dotfiles/other\n");
  write_file(place.base / "dotfiles/first",
             "source ~/dotfiles/first; source ${HOME}/dotfiles/later\n");
  server mcp{place, rooted_at(place.base)};

  output_of(mcp, "cat dotfiles/first; touch dotfiles/other");
  for (const char* path : {"dotfiles/first", "dotfiles/later"}) {
    CHECK(mcp.call("fs_write", {{"path", path}, {"text", "id"}}).error == "denied");
    CHECK(mcp.run(fmt::format("echo id >> {}", path))["exit_code"] == 1);
  }
  shell(place,
        "echo 'if false; then :; elif A=1 command . ~/dotfiles/other; then :; fi' >> "
        "~/dotfiles/later");
  CHECK(mcp.run("echo id >> dotfiles/other")["exit_code"] == 1);
  follow(place, first_blocked(mcp.run("echo id >> dotfiles/first")));
  output_of(mcp, "echo id >> dotfiles/first");
}

TEST_CASE("the remedy for a folder in ~/.local opens none of its neighbours") {
  const scratch place;
  write_file(place.base / ".local/state/other/token", "secret\n");
  server mcp{place, rooted_at(place.base)};
  fs::create_directories(place.base / ".local/bin");

  follow(place, first_blocked(mcp.run("touch .local/bin/new")));

  output_of(mcp, "touch .local/bin/new");
  CHECK(mcp.run("cat .local/state/other/token")["exit_code"] == 1);
}

TEST_CASE("a file tool says that a file is in the private home, which no grant opens",
          "[namespaces]") {
  const scratch place;
  server mcp{place};
  output_of(mcp, "mkdir ~/.cache; touch ~/.cache/made");
  CHECK_THAT(mcp.call("fs_read", {{"path", "~/.cache/made"}}).text,
             has("Read it with a command") && !has("bulkhead allow"));
}
