#include "tools/jobs/logs/log_page.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead::logs {
namespace {

/// The stored bytes from the first whole character at or after `offset`.
os::log_reader::extract read_from(const os::log_reader& log, std::uint64_t offset,
                                  std::size_t size) {
  const auto look_back = std::min<std::uint64_t>(offset, max_character_bytes - 1);
  auto found = log.read(offset - look_back, size + 2 * look_back);
  if (found.offset + found.bytes.size() <= offset) found = log.read(offset, size);
  auto start = std::min(offset - std::min(offset, found.offset), found.bytes.size());
  const bool follows_gap = found.offset > offset || (found.offset == offset && offset > 0);
  if (follows_gap || boundary_at_or_before(found.bytes, start) != start) {
    start = boundary_at_or_after(found.bytes, start);
  }
  return {found.offset + start, found.bytes.substr(start)};
}

/// As `clean_start`, provided that this leaves something before `end`.
std::uint64_t start_near(const os::log_reader& log, std::uint64_t start, std::uint64_t end,
                         std::size_t reach) {
  const auto look_back = std::min<std::uint64_t>(start, max_sequence_bytes);
  const auto size = look_back + std::min(end - start, reach + max_sequence_bytes);
  const auto [offset, bytes] = log.read(start - look_back, size);
  if (offset > start || offset + bytes.size() < start) return start;
  const auto clean = offset + clean_start(bytes, start - offset, reach);
  return clean < end ? clean : start;
}

/// The last bytes before `end` that are stored with no gap. Empty, and at `end`, if there are none.
os::log_segment last_stretch(const os::log_reader& log, std::uint64_t end) {
  os::log_segment last{end, 0};
  for (const auto& each : log.segments()) {
    if (each.size == 0 || each.offset >= end) continue;
    if (each.offset != last.end()) last.offset = each.offset;
    last.size = std::min(each.end(), end) - last.offset;
  }
  return last;
}

/// Has `read`, which stands for all from the page `first` to `end`, account for what it leaves out.
page standing_for(page read, const os::log_reader& log, const page& first, std::uint64_t end) {
  const auto refused_between = log.refused_bytes(first.offset, read.offset);
  read.missing_bytes = first.missing_bytes + refused_between;
  read.refused_bytes = first.refused_bytes + refused_between;
  read.skipped_bytes = read.offset - first.offset - refused_between;
  read.skipped_from = first.offset;
  if (read.next_offset >= last_stretch(log, end).end()) {
    read.refused_after = log.refused_bytes(read.next_offset, end);
    read.next_offset += read.refused_after;
  }
  return read;
}

void add_lines(std::string& text, const std::string& lines) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  text += lines;
}

/// What a job's result keeps of a page's fields, besides its text. It has the others already.
json fields_of_the_page_itself() {
  return schema::fields({{"offset", "integer"},
                         {"next_offset", "integer"},
                         {"total_bytes", "integer"},
                         {"dropped_bytes", "integer"},
                         {"skipped_bytes", "integer"},
                         {"overwritten_bytes", "integer"},
                         {"eof", "boolean"},
                         {"matched", "boolean"}});
}

}  // namespace

parameter limit_parameter() {
  return {.name = "limit",
          .kind = value_kind::integer,
          .description =
              fmt::format("In bytes. Default {}, at most {}.", default_text_bytes, max_text_bytes),
          .minimum = 1};
}

std::uint64_t absolute_offset(std::int64_t offset, const job& owner) {
  const auto distance = std::min(static_cast<std::uint64_t>(std::abs(offset)), owner.output_bytes);
  return offset < 0 ? owner.output_bytes - distance : distance;
}

page read_page(const os::log_reader& log, const job& owner, std::uint64_t from, page_format format,
               std::uint64_t end) {
  auto [offset, bytes] = read_from(log, from, format.limit + max_sequence_bytes);
  if (bytes.empty())
    offset = std::max(from, owner.output_bytes);  // Nothing from here on is stored.

  page read{
      .owner = owner, .offset = offset, .total_bytes = std::max(owner.output_bytes, log.end())};
  if (offset >= from + max_character_bytes) read.missing_bytes = offset - from;
  read.refused_bytes = log.refused_bytes(from, offset);

  const bool grows = !owner.is_settled() && offset + bytes.size() == log.end();
  const auto size = std::min(format.limit, end - std::min(end, offset));
  auto view = view_start(std::string_view{bytes}.substr(0, size),
                         {format.style, format.limit, grows || bytes.size() > size});
  // The limit is smaller than the first character or sequence, and every page must advance.
  if (view.consumed == 0) view = view_start(bytes, {format.style, 0, grows});
  read.text = std::move(view.text);
  read.next_offset = offset + view.consumed;
  read.overwritten_bytes = view.overwritten_bytes;
  return read;
}

page read_page_reaching(const os::log_reader& log, const job& owner, std::uint64_t from,
                        std::uint64_t goal, page_format format) {
  const auto first = read_page(log, owner, from, format);
  const auto stored = last_stretch(log, goal);
  const auto end = stored.end();
  auto read = first;
  // More than once only past a gap, or where the text is longer than its bytes.
  while (read.next_offset < end && read.next_offset > read.offset) {
    const bool is_rest_unfinished =
        read_page(log, owner, read.next_offset, {1, format.style}).next_offset == read.next_offset;
    if (is_rest_unfinished) break;
    const auto shifted = std::max(read.offset + (end - read.next_offset), stored.offset);
    const auto start = start_near(log, std::min(shifted, end - 1), end, format.limit / 8);
    auto later = read_page(log, owner, start, format, end);
    if (later.next_offset <= read.next_offset) break;  // The rest is not stored.
    read = std::move(later);
  }
  return standing_for(std::move(read), log, first, goal);
}

page read_tail(const os::log_reader& log, const job& owner, std::uint64_t from, std::uint64_t end,
               std::size_t limit) {
  const auto first = read_page(log, owner, from, {1});
  const auto stored = last_stretch(log, end);
  auto start = std::max(first.offset, stored.end() - std::min(stored.size, limit));
  if (start > std::max(first.offset, stored.offset))
    start = start_near(log, start, stored.end(), limit / 2);
  // Room for every byte to be shown as U+FFFD, so that the page reaches `end`.
  const page_format roomy{limit * replacement_character.size()};
  return standing_for(read_page(log, owner, start, roomy, end), log, first, end);
}

void add_body(tool_result& result, const page& read) {
  if (read.missing_bytes > read.refused_bytes) {
    result.add_note(fmt::format("{} bytes were dropped here: logs keep only the newest output",
                                read.missing_bytes - read.refused_bytes));
  }
  if (read.refused_bytes > 0) {
    result.add_note(fmt::format(
        "{} bytes were lost here: the disk was full, or would not take them", read.refused_bytes));
  }
  if (read.skipped_bytes > 0) {
    result.add_note(fmt::format("{} bytes are skipped: job_output has them from offset {}",
                                read.skipped_bytes, read.skipped_from));
  }
  add_lines(result.text, read.text);
  if (read.refused_after > 0) {
    result.add_note(
        fmt::format("the last {} bytes were lost: the disk was full, or would not take them",
                    read.refused_after));
  }
  if (read.overwritten_bytes > 0)
    result.add_note(overwritten_text(read.overwritten_bytes) + "; job_output's `raw` shows them");
}

tool_result page_result(const page& read, tool_result start) {
  const auto& owner = read.owner;
  auto result = std::move(start);
  add_body(result, read);
  const auto dropped = std::max(owner.output_bytes - owner.stored_bytes, read.missing_bytes);
  add_lines(
      result.text,
      fmt::format(
          "[{}; bytes {}-{} of {}{}; {}]", state_text(owner), read.offset, read.next_offset,
          read.total_bytes, dropped > 0 ? fmt::format(", {} not stored", dropped) : "",
          read.eof() ? "end of output" : fmt::format("continue at offset {}", read.next_offset)));
  auto& fields = result.structured;
  fields.update({{"text", read.text},
                 {"offset", read.offset},
                 {"next_offset", read.next_offset},
                 {"total_bytes", read.total_bytes},
                 {"dropped_bytes", dropped},
                 {"eof", read.eof()},
                 {"state", name_of(owner.state)}});
  if (read.skipped_bytes > 0) fields["skipped_bytes"] = read.skipped_bytes;
  if (read.overwritten_bytes > 0) fields["overwritten_bytes"] = read.overwritten_bytes;
  set_ending(fields, owner.exit_code, owner.signal);
  set_if_present(fields, "reason", owner.reason);
  if (owner.processes_left > 0) result.add_note(leftovers_text(owner.processes_left));
  return result;
}

json page_schema_fields() {
  auto fields = fields_of_the_page_itself();
  fields.update(schema::fields({{"text", "string"},
                                {"state", "string"},
                                {"exit_code", "integer"},
                                {"signal", "string"},
                                {"reason", "string"}}));
  return fields;
}

void add_output(tool_result& result, const tool_result& page) {
  add_lines(result.text, page.text);
  auto& fields = result.structured;
  fields["output_tail"] = page.structured.at("text");
  const auto kept = fields_of_the_page_itself();
  for (const auto& each : page.structured.items()) {
    if (kept.contains(each.key())) fields[each.key()] = each.value();
  }
  for (const auto& note : member(page.structured, "notes")) {
    if (std::count(fields["notes"].begin(), fields["notes"].end(), note) == 0)
      fields["notes"].push_back(note);
  }
}

json output_schema_fields() {
  auto fields = fields_of_the_page_itself();
  fields.update(schema::fields({{"output_tail", "string"}}));
  return fields;
}

}  // namespace bulkhead::logs
