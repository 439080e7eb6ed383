#include "sandbox/git_settings.hpp"

#include "support/catch.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("git's settings are read as git reads them") {
  const std::string text =
      GENERATE("[core]\n\tbare = false\n", "\xEF\xBB\xBF[Core]\r\n\r\nPager=less -R ; why\r\n",
               "[a]b=1\n[c \"D\\\"e\"] f\n", "[a]\nb = \"x ; y\" z\\\n[c]\nd = 2",
               "[a]\nb = x # \\\nc = 1\n", "[a.B]\nc = \" \\t\\n\"\n", "[a]\nb = x\r[c]\rd = 1\n",
               "; [a]\n[b]\nc =\n");
  const scratch place;
  place.write("original", text);
  const os::git_settings read{text};
  std::string copy;
  for (const auto& each : read.all) copy += each.text();
  place.write("copy", copy);

  CAPTURE(text);
  CHECK(read.is_whole);
  const auto listed = [&](const std::string& file) {
    return shell(place, "git config -lf " + file +
                            " | tr '\\r' ' ' | sed '/^[a-z].*[^\\t]$/{/=/!s/$/=true/}'");
  };
  CHECK(listed("copy") == listed("original"));
}

TEST_CASE("what git would not read is not taken for whole") {
  using namespace std::string_literals;
  CHECK_FALSE(os::git_settings{GENERATE("a = 1"s, "[a\nb = 1"s, "[a]\nb = \"x\n"s, "[a]\nb = \\x"s,
                                        "[a]\n1 = 2"s, "[a]\nb = \0"s)}
                  .is_whole);
}

TEST_CASE("a git setting is harmless only if it is known to be") {
  const auto may_run = [](const std::string& text) {
    return os::git_settings{text}.all.at(0).may_run_something();
  };
  for (const auto* text :
       {"[core]pager=x", "[core]hooksPath=1", "[alias]a=!x", "[alias]a=true",
        "[alias]a=rebase -x y", "[filter \"a\"]clean=x", "[diff \"a\"]textconv=x",
        "[include]path=true", "[remote \"a\"]url=ext::x", "[remote \"a\"]uploadpack=x",
        "[submodule \"a\"]update=!x", "[credential]helper=x", "[new]thing=x"})
    CHECK(may_run(text));
  for (const auto* text :
       {"[user]name=A", "[core]bare", "[remote \"a\"]url=ssh://[::1]/a", "[branch \"a\"]merge=b",
        "[new]thing=false", "[core]worktree=../a", "[alias]co=checkout"})
    CHECK_FALSE(may_run(text));
}
