#include "keeper/terminal_protocol.hpp"

#include <algorithm>

#include "base/process.hpp"

namespace bulkhead::os {
namespace {

int small_number(const record& fields, std::string_view name) {
  return static_cast<int>(fields.number(name));
}

std::uint64_t output_bytes_in(const record& fields) {
  return static_cast<std::uint64_t>(fields.number("output_bytes"));
}

void add(record& fields, const screen_image& image) {
  for (const auto& row : image.rows) fields.add("row", row);
  for (const auto& [row, text] : image.highlights)
    fields.add("highlight", std::to_string(row) + ' ' + text);
  fields.add("rows", image.size.rows)
      .add("cols", image.size.cols)
      .add("cursor_row", image.cursor_row)
      .add("cursor_col", image.cursor_col)
      .add("shows_cursor", image.shows_cursor)
      .add("alternate", image.is_alternate)
      .add("application_keys", image.has_application_keys);
}

screen_image read_image(const record& fields) {
  std::vector<screen_image::highlight> highlights;
  for (const auto& both : fields.every("highlight"))
    highlights.push_back(
        {static_cast<int>(number_after("", both).value_or(0)), both.substr(both.find(' ') + 1)});
  return {read_terminal_size(fields),
          fields.every("row"),
          std::move(highlights),
          small_number(fields, "cursor_row"),
          small_number(fields, "cursor_col"),
          fields.number("shows_cursor") != 0,
          fields.number("alternate") != 0,
          fields.number("application_keys") != 0};
}

}  // namespace

record to_record(const terminal_input& value) {
  return record{"input"}.add("text", value.text).add("eof", value.ends_input);
}

record to_record(const input_receipt& value) {
  return record{"typed"}.add("output_bytes", value.output_bytes).add("echoed", value.is_echoed);
}

record to_record(const terminal_view& value) {
  record fields{"view"};
  if (value.screen) add(fields, *value.screen);
  return fields.add("partial", value.is_partial)
      .add("output_bytes", value.output_bytes)
      .add("foreground", value.foreground_group)
      .add("reader", value.has_reader)
      .add("line_buffered", value.is_line_buffered)
      .add("unread_input", value.has_unread_input);
}

record look_request(row_form form) {
  return record{"look"}.add("form", static_cast<int>(form));
}

record resize_request(terminal_size size) {
  return record{"resize"}.add("rows", size.rows).add("cols", size.cols);
}

terminal_input read_input(const record& fields) {
  return {fields.text("text"), fields.number("eof") != 0};
}

input_receipt read_receipt(const record& fields) {
  return {output_bytes_in(fields), fields.number("echoed") != 0};
}

terminal_view read_view(const record& fields) {
  return {fields.optional_number("rows") ? std::optional{read_image(fields)} : std::nullopt,
          fields.number("partial") != 0,
          output_bytes_in(fields),
          small_number(fields, "foreground"),
          fields.number("reader") != 0,
          fields.number("line_buffered") != 0,
          fields.number("unread_input") != 0};
}

row_form read_form(const record& fields) {
  return static_cast<row_form>(
      std::clamp<std::int64_t>(fields.optional_number("form").value_or(0), 0, 2));
}

terminal_size read_terminal_size(const record& fields) {
  const auto extent = [&](const char* name, int usual, int most) {
    return static_cast<int>(
        std::clamp<std::int64_t>(fields.optional_number(name).value_or(usual), 2, most));
  };
  return {extent("rows", terminal_size{}.rows, terminal_size::max_rows),
          extent("cols", terminal_size{}.cols, terminal_size::max_cols)};
}

}  // namespace bulkhead::os
