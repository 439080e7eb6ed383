#include "config/settings.hpp"
#include "config/settings_table.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

struct oven_settings {
  bool is_on = false;
  std::size_t trays = 2;

  bool operator==(const oven_settings&) const = default;
};

constexpr settings_reader oven{.read = [](const settings_source& from, settings& chosen) {
  auto& own = chosen.parts.edit<oven_settings>();
  from.governance.read("oven_enabled", own.is_on);
  auto table = from.top.table("oven");
  table.read({"trays", "How many fit."}, own.trays, 1, 8);
  table.refuse_unknown_keys();
}};

settings with_oven(const std::string& text, std::vector<setting_description>* described = nullptr) {
  const scratch place{text};
  return read_settings({.config = place.config, .readers = {&oven}, .described = described});
}

}  // namespace

TEST_CASE("a part's table and switch are read with it, and refused without it") {
  const auto chosen = with_oven("governance.oven_enabled = true\noven.trays = 3");
  CHECK(chosen.parts.of<oven_settings>() == oven_settings{true, 3});

  const std::string key = GENERATE("governance.oven_enabled", "oven");
  const scratch place{key + " = true"};
  CHECK_THROWS_WITH(read_settings({.config = place.config}), has(key + " is not a setting"));
}

TEST_CASE("a change to a part's settings makes another workspace, and leaves a copy alone") {
  const auto first = with_oven("");
  auto second = first;
  CHECK(second.is_same_workspace(first));

  second.parts.edit<oven_settings>().trays = 5;

  CHECK_FALSE(second.is_same_workspace(first));
  CHECK(first.parts.of<oven_settings>().trays == 2);
}

TEST_CASE("a key is described with its default, not with what the file says") {
  std::vector<setting_description> keys;
  with_oven("oven.trays = 7", &keys);

  const auto trays =
      std::find_if(keys.begin(), keys.end(), [](auto& key) { return key.name == "oven.trays"; });
  REQUIRE(trays != keys.end());
  CHECK(trays->meaning == "How many fit.");
  CHECK(trays->type == "integer");
  CHECK(trays->fallback == 2);
  CHECK(trays->range == json{1, 8});
}
