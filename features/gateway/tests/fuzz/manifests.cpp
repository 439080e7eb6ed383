// From a manifest's bytes to its findings, its offers and its differences.
#include "base/digest.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/listed_item.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  // Mostly past the outer checks, where there is more to find.
  const auto start = input.take_number() % 3;
  const std::string head = R"({"name":"a","version":"1","url":"https://a",)";
  const std::string rest{input.rest()};
  manifest described;
  try {
    described = parse_manifest(
        start == 0   ? rest
        : start == 1 ? head + rest + '}'
                     : head + R"("tools":[{"name":"t","inputSchema":{)" + rest + "}}]}",
        "/");
  } catch (const failure&) {
    return 0;
  }
  const auto stored = json::parse(to_line(encode(described)));
  assert(hash_of(encode(decode_manifest(stored))) == hash_of(stored));
  assert(differences_between(described.lists, described.lists).empty());
  hidden_characters_in(described.lists);

  inline_refs_of_tools(described.lists);
  if (!findings_in_lists(described.lists).empty()) return 0;
  for (const auto& each : items_of(described, {.permissions = {{"tools", {{"*", "enabled"}}}}})) {
    if (each.kind == &mcp::template_kind) fits_template(each.name, each.name);
    if (each.kind != &mcp::tool_kind || !each.is_open()) continue;
    assert(each.name.size() <= 64 && each.definition["inputSchema"]["type"] == "object");
    assert(!dialect_fault_in(each.definition["inputSchema"]));
  }
  return 0;
}
