#include "messages/json.hpp"

// Not with RAPIDJSON_SSE2: in 1.1.0 that leaves the bytes 0x1A to 0x1F unescaped.
#include <rapidjson/writer.h>

#include <cmath>

#include "messages/output_view.hpp"

namespace bulkhead {
namespace {

using json_writer = rapidjson::Writer<rapidjson::StringBuffer>;

bool write_text(json_writer& out, const std::string& text) {
  return out.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

bool write(json_writer& out, const json& value) {
  switch (value.type()) {
    case json::value_t::string:
      return write_text(out, value.get_ref<const std::string&>());
    case json::value_t::boolean:
      return out.Bool(value.get<bool>());
    case json::value_t::number_integer:
      return out.Int64(value.get<std::int64_t>());
    case json::value_t::number_unsigned:
      return out.Uint64(value.get<std::uint64_t>());
    case json::value_t::number_float:
      return std::isfinite(value.get<double>()) ? out.Double(value.get<double>()) : out.Null();
    case json::value_t::array:
      out.StartArray();
      for (const auto& item : value) write(out, item);
      return out.EndArray();
    case json::value_t::object:
      out.StartObject();
      for (const auto& [name, field] : value.get_ref<const json::object_t&>()) {
        write_text(out, name);
        write(out, field);
      }
      return out.EndObject();
    default:
      return out.Null();
  }
}

}  // namespace

// nlohmann's writer goes through strings a byte at a time, which was a quarter of a small read.
std::string to_line(const json& value) {
  rapidjson::StringBuffer line;
  json_writer out{line};
  write(out, value);
  return view_start({line.GetString(), line.GetSize()},
                    {view_style::raw, std::numeric_limits<std::size_t>::max()})
      .text;
}

const json& member(const json& object, const char* key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

}  // namespace bulkhead
