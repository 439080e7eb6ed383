#include "tools/jobs/logs/bookmarks.hpp"

#include "support/catch.hpp"

using namespace bulkhead;

namespace {

job interactive_job(int number) {
  job made;
  made.id = std::to_string(number);
  made.is_interactive = true;
  return made;
}

}  // namespace

TEST_CASE("a bookmark never goes back, nor passes output that no reply covered") {
  logs::bookmarks marks;
  const auto owner = interactive_job(0);
  marks.advance(owner, 5, 10);
  CHECK(marks.of(owner) == 0);
  marks.advance(owner, 0, 10);
  marks.advance(owner, 2, 4);
  marks.advance(owner, 11, 20);
  CHECK(marks.of(owner) == 10);
  marks.advance(owner, 10, 20);
  CHECK(marks.of(owner) == 20);
}

TEST_CASE("the 257th job's bookmark pushes out the first, whose output is then repeated") {
  logs::bookmarks marks;
  for (int number = 0; number < 256; ++number) marks.advance(interactive_job(number), 0, 10);
  CHECK(marks.of(interactive_job(0)) == 10);

  marks.advance(interactive_job(256), 0, 10);

  CHECK(marks.of(interactive_job(0)) == 0);
  CHECK(marks.of(interactive_job(1)) == 10);
  CHECK(marks.of(interactive_job(256)) == 10);
}
