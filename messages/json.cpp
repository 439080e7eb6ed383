#include "messages/json.hpp"

#include <boost/json/src.hpp>

#include "messages/output_view.hpp"

namespace bulkhead {
namespace {

boost::json::value for_boost(const json& value) {
  switch (value.type()) {
    case json::value_t::string:
      return boost::json::string{value.get_ref<const std::string&>()};
    case json::value_t::boolean:
      return value.get<bool>();
    case json::value_t::number_integer:
      return value.get<std::int64_t>();
    case json::value_t::number_unsigned:
      return value.get<std::uint64_t>();
    case json::value_t::number_float:
      return value.get<double>();
    case json::value_t::array: {
      boost::json::array items;
      for (const auto& item : value) items.push_back(for_boost(item));
      return items;
    }
    case json::value_t::object: {
      boost::json::object fields(value.size());
      for (const auto& [name, field] : value.get_ref<const json::object_t&>())
        fields.emplace(name, for_boost(field));
      return fields;
    }
    default:
      return nullptr;
  }
}

}  // namespace

// nlohmann's writer goes through strings a byte at a time, which was a quarter of a small read.
std::string to_line(const json& value) {
  const auto line = boost::json::serialize(for_boost(value));
  return view_start(line, {view_style::raw, std::numeric_limits<std::size_t>::max()}).text;
}

const json& member(const json& object, const char* key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

}  // namespace bulkhead
