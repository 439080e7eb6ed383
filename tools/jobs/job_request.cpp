#include "tools/jobs/job_request.hpp"

#include <fmt/format.h>

#include <charconv>

namespace bulkhead {
namespace {

constexpr std::string_view cursor_prefix = "before-";

}  // namespace

parameter job_id_parameter() {
  return {
      .name = "job_id", .kind = value_kind::text, .description = "Or its name.", .required = true};
}

parameter wait_parameter(std::string_view for_what, const workspace& place) {
  return {.name = "wait_ms",
          .kind = value_kind::integer,
          .description = fmt::format("Wait up to this long {}. At most {}.", for_what,
                                     place.settings.shell.max_timeout.count()),
          .minimum = 0};
}

milliseconds wait_from(const arguments& given, const workspace& place, milliseconds fallback) {
  return bounded_time(given, "wait_ms", place, "Wait for less, and call again while the job runs.")
      .value_or(std::min(fallback, place.settings.shell.max_timeout));
}

job_wait until_under_way() {
  const auto is_under_way = [](const job& now) {
    if (now.placement && now.placement->submission == placement::handover::under_way) return false;
    return now.started_at || now.state != job_state::running;
  };
  return {.until = is_under_way, .patience = start_patience, .is_open_ended = false};
}

job_wait cancelling() {
  constexpr milliseconds time_to_die_and_sync{3000};
  return {.until = &job::is_settled,
          .patience = os::kill_grace + time_to_die_and_sync,
          .cancels = true,
          .is_open_ended = false};
}

failure not_gone_yet(const job& now) {
  if (now.placement) {
    return {error_class::tool_timeout,
            fmt::format("The runner {} has not stopped the job yet, and is asked again for as long "
                        "as a server runs. See job_status.",
                        now.placement->runner)};
  }
  return {error_class::tool_timeout,
          "The job was told to stop, but not all of it is gone yet. A process may "
          "belong to another user or be stuck on a disk. See job_status."};
}

std::optional<std::uint64_t> list_position_from(const arguments& given) {
  const auto cursor = given.text("cursor").value_or("");
  if (cursor.empty()) return std::nullopt;
  if (cursor.starts_with(cursor_prefix)) {
    const auto digits = std::string_view{cursor}.substr(cursor_prefix.size());
    std::uint64_t sequence = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), sequence);
    if (error == std::errc{} && end == digits.end()) return sequence;
  }
  throw failure{error_class::invalid_argument,
                "`cursor` is not a next_cursor of this list. Leave it out to start at the newest."};
}

std::optional<std::string> cursor_after(const job_page& page) {
  if (!page.has_more) return std::nullopt;
  return fmt::format("{}{}", cursor_prefix, page.last_sequence);
}

}  // namespace bulkhead
