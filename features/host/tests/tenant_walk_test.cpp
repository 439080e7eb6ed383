#include "support/catch.hpp"
#include "support/pages.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a tenant's walk reads none of git's files outside its roots") {
  const two_tenants place;
  shell(place, R"(
    git init -q ../main; cd ../main; touch a; git add a
    git -c user.name=a -c user.email=a@b commit -qm first
    git worktree add -q ../root; touch ../root/{one,two}
    echo one > .git/info/exclude
    mkdir -p ~/.config/git; echo two > ~/.config/git/ignore
  )");
  hosted host{place};

  CHECK(column(host.call("ann", "fs_search")["matches"]) ==
        std::vector<std::string>{"a", "one", "two"});
}
