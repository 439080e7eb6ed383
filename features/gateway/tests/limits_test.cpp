#include "features/gateway/catalog/manifest.hpp"
#include "features/gateway/upstream/back_off.hpp"
#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("references that would multiply a list are left as they are") {
  json schema{{"$defs", {{"big", {{"description", std::string(100'000, 'x')}}}}}};
  for (int count = 0; count < 500; ++count) schema["anyOf"].push_back({{"$ref", "#/$defs/big"}});
  json lists{{"tools", {{{"name", "t"}, {"inputSchema", schema}}}}};
  inline_refs_of_tools(lists);
  CHECK(lists["tools"][0]["inputSchema"] == schema);
}

TEST_CASE("an upstream's rests double up to a minute, and start again once it has stayed up") {
  back_off rests;
  const auto now = steady_clock::now();
  for (const int expected : {100, 200, 400, 800})
    CHECK(rests.note_failure(now) == milliseconds{expected});
  CHECK_FALSE(rests.is_past_limit());
  for (int count = 0; count < 100; ++count) rests.note_failure(now);
  rests.note_ready(now);
  CHECK(rests.note_failure(now + std::chrono::seconds{1}) == std::chrono::minutes{1});
  CHECK(rests.is_past_limit());
  rests.note_ready(now);
  CHECK(rests.note_failure(now + std::chrono::seconds{30}) == milliseconds{100});
}
