#include "features/gateway/catalog/differences.hpp"

#include <fmt/format.h>

#include <set>

#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "messages/mcp_items.hpp"

namespace bulkhead {
namespace {

/// One object, with a member for each item and one for the rest.
json by_item(json rest) {
  auto items = json::object();
  for (const auto& kind : mcp::item_kinds) {
    for (auto& item : rest[kind.field]) {
      const auto title = fmt::format("{} {}", kind.noun, item.at(kind.name_key).get<std::string>());
      item.erase("policy");
      auto& entry = items[title];
      entry = entry.is_null() ? std::move(item) : json("listed more than once");
    }
    rest.erase(kind.field);
  }
  items["manifest"] = std::move(rest);
  return items;
}

/// Visits each key of either object whose values differ.
template <class Visit>
void for_each_change(const json& before, const json& after, const Visit& visit) {
  std::set<std::string> keys;
  for (const auto* side : {&before, &after}) {
    for (const auto& field : side->items()) keys.insert(field.key());
  }
  for (const auto& key : keys) {
    const auto value_in = [&](const json& side) {
      return side.contains(key) ? std::optional<json>{std::in_place, side[key]} : std::nullopt;
    };
    if (difference change{.before = value_in(before), .after = value_in(after)};
        !change.before || !change.after || *change.before != *change.after)
      visit(key, std::move(change));
  }
}

void narrow(difference whole, std::vector<difference>& found) {
  if (!whole.before || !whole.after || !whole.before->is_object() || !whole.after->is_object())
    return found.push_back(std::move(whole));
  for_each_change(*whole.before, *whole.after, [&](const std::string& key, difference part) {
    part.item = whole.item;
    part.path = (json::json_pointer{whole.path} / key).to_string();
    narrow(std::move(part), found);
  });
}

const RE2& hidden_character() {
  // Beside the format characters: tags, variation selectors, and letters that show as nothing.
  static const RE2 pattern{
      R"(([\p{Cf}\p{Co}\p{Zl}\p{Zp}\x00-\x08\x0B\x0C\x0E-\x1F\x{7F}-\x{9F}\x{E0000}-\x{E0FFF})"
      R"(\x{FE00}-\x{FE0E}\x{34F}\x{115F}\x{1160}\x{3164}\x{FFA0}]))"};
  return pattern;
}

std::string spelled(std::string_view character) {
  auto code = static_cast<unsigned char>(character[0]) &
              (character.size() == 1 ? 0x7FU : 0x7FU >> character.size());
  for (const char byte : character.substr(1))
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  return fmt::format("U+{:04X}", code);
}

template <class Visit>
void for_each_hidden(std::string_view text, const Visit& visit) {
  auto rest = piece_of(text);
  for (re2::StringPiece found; RE2::FindAndConsume(&rest, hidden_character(), &found);)
    visit(std::string_view{found.data(), found.size()});
}

}  // namespace

std::vector<difference> differences_between(const json& before, const json& after) {
  std::vector<difference> found;
  for_each_change(by_item(before), by_item(after), [&](const std::string& item, difference whole) {
    whole.item = item;
    narrow(std::move(whole), found);
  });
  return found;
}

json fields_of_differences(const std::vector<difference>& differences) {
  auto listed = json::array();
  for (const auto& [item, path, before, after] : differences) {
    auto& fields = listed.emplace_back(json{{"item", item},
                                            {"path", path},
                                            {"change", !before  ? "added"
                                                       : !after ? "removed"
                                                                : "changed"}});
    set_if_present(fields, "before", before);
    set_if_present(fields, "after", after);
  }
  return listed;
}

std::string with_hidden_shown(std::string_view text) {
  std::string shown;
  const char* done = text.data();
  for_each_hidden(text, [&](std::string_view character) {
    shown.append(done, character.data()).append('<' + spelled(character) + '>');
    done = character.end();
  });
  return shown.append(done, text.end());
}

std::vector<std::string> hidden_characters_in(const json& lists) {
  std::vector<std::string> places;
  const auto items = by_item(lists);
  for (const auto& item : items.items()) {
    std::set<std::string> codes;
    const auto leaves = item.value().flatten();
    for (const auto& leaf : leaves.items()) {
      const auto text =
          leaf.key() + (leaf.value().is_string() ? leaf.value().get<std::string>() : "");
      for_each_hidden(text, [&](std::string_view character) { codes.insert(spelled(character)); });
    }
    if (codes.empty()) continue;
    places.push_back(fmt::format("{} has invisible or bidirectional characters: {}",
                                 with_hidden_shown(item.key()),
                                 abbreviated(fmt::format("{}", fmt::join(codes, " ")), 100)));
  }
  return places;
}

}  // namespace bulkhead
