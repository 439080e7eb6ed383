#include "tools/files/file_request.hpp"

#include <fmt/core.h>

#include <climits>

#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "governance/incidents.hpp"
#include "tools/files/disk/sandbox_reach.hpp"
#include "tools/files/walk/lookalike.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_cursor_bytes = 8 * kib;

parameter budget_parameter(std::string name, std::string_view what,
                           const default_and_ceiling& limit) {
  return {
      .name = std::move(name),
      .kind = value_kind::integer,
      .description = fmt::format("{}Default {}, at most {}.", what, limit.fallback, limit.ceiling),
      .minimum = 1};
}

files::budget budget_from(const arguments& given, const workspace& place) {
  const auto& limits = place.settings.files;
  const auto amount = [&](const char* name, const default_and_ceiling& limit) {
    return given.size(name, limit.fallback, limit.ceiling);
  };
  return {amount("max_results", limits.results), amount("max_scanned", limits.scanned),
          amount("max_bytes", limits.bytes),
          bounded_time(given, "timeout_ms", place, "Ask for less, and go on with the cursor.")
              .value_or(limits.default_timeout)};
}

/// As it is shown.
std::string_view path_in(const std::system_error& error) {
  const std::string_view message = error.what();
  return message.substr(0, message.rfind(": "));
}

/// Compilers and grep name a place as `file:76` or `file:76:5`, which gets passed on whole.
std::string remedy_for_missing(const std::system_error& error) {
  const auto path = path_in(error);
  const auto ending = path.substr(path.find_last_not_of(":0123456789") + 1);
  const auto place = ending.substr(std::min(ending.find(':'), ending.size()), 24);
  if (place.size() < 2 || place[1] == ':')
    return " fs_search with `glob` finds a file by its name.";
  return fmt::format(" Drop \"{}\" from the path; fs_read takes the line as `offset`.", place);
}

}  // namespace

parameter path_parameter(std::string description, bool required, std::string name) {
  return {.name = std::move(name),
          .kind = value_kind::text,
          .description = std::move(description),
          .required = required,
          .max_bytes = PATH_MAX};
}

parameter cursor_parameter() {
  return {.name = "cursor",
          .kind = value_kind::text,
          .description = "next_cursor of the same call, to go on.",
          .max_bytes = max_cursor_bytes};
}

parameter max_bytes_parameter(const workspace& place) {
  return budget_parameter("max_bytes", "", place.settings.files.bytes);
}

parameter expect_version_parameter() {
  return {"expect_version", value_kind::text, "Fail unless the file is still at this version."};
}

parameter encoding_parameter(std::string description) {
  return {.name = "encoding",
          .kind = value_kind::text,
          .description = std::move(description),
          .max_bytes = 64};
}

std::vector<parameter> with_walk_parameters(std::vector<parameter> own, const workspace& place) {
  const auto& limits = place.settings.files;
  const auto count = [](milliseconds time) { return static_cast<std::size_t>(time.count()); };
  own.insert(
      own.end(),
      {{"include_ignored", value_kind::flag, "Also gitignored files and heavy folders."},
       budget_parameter("max_results", "", limits.results),
       budget_parameter("max_scanned", "Entries to visit. ", limits.scanned),
       max_bytes_parameter(place),
       budget_parameter("timeout_ms", "",
                        {count(limits.default_timeout), count(place.settings.shell.max_timeout)}),
       cursor_parameter()});
  return own;
}

std::function<call_plan(const arguments&)> plan_file_work(
    const workspace& place, file_work<tool_result> work,
    file_work<std::optional<tool_result>> shortcut) {
  return [&place, work = std::move(work), shortcut = std::move(shortcut)](const arguments& given) {
    const auto limits = budget_from(given, place);
    const auto attempt = [&place, limits, asked = std::make_shared<const arguments>(given)](
                             const auto& way, const std::stop_token& stop) {
      const os::acting_as tenant{place.ids};  // The shortcut runs on the loop.
      files::allowance left{limits, stop};
      try {
        return way(*asked, left, place);
      } catch (const std::system_error& error) {
        throw file_failure(error, left, place);
      } catch (const os::sandbox_refusal& refused) {
        if (!place.settings.is_tenant)
          note_incident(place.state, place.tenant, {.blocked = {refused.blocked}});
        throw;
      }
    };
    const auto run = [=](call& self) {
      if (auto result = shortcut ? attempt(shortcut, {}) : std::nullopt)
        return self.finish(std::move(*result));
      self.offload([=](const std::stop_token& stop) { return attempt(work, stop); },
                   [&self](tool_result result) { self.finish(std::move(result)); });
    };
    return call_plan{.time_limit = limits.time, .run = run};
  };
}

failure file_failure(const std::system_error& error) {
  const auto failed = [&](error_class kind, std::string_view remedy) {
    return failure{kind, fmt::format("{}.{}", printable(error.what()), remedy)};
  };
  switch (error.code().value()) {
    case ENOENT:
      return failed(error_class::not_found, remedy_for_missing(error));
    case ENOTDIR:
      return failed(error_class::not_found, " A file is where the path needs a folder.");
    case ELOOP:
    case EXDEV:
      return failed(error_class::denied,
                    " A link took the place of a part of the path during the call.");
    case EACCES:
    case EPERM:
    case EROFS:
      return failed(error_class::denied, "");
    case EEXIST:
      return failed(error_class::conflict, " Nothing was changed.");
    case EWOULDBLOCK:
      return failed(error_class::conflict, " Another program is using it. Try again.");
    case ENAMETOOLONG:
      return failed(error_class::invalid_argument, "");
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return failed(error_class::io_failed,
                    " The file is as it was. Free some space and try again.");
    default:
      return failed(error_class::io_failed, "");
  }
}

failure file_failure(const std::system_error& error, const files::allowance& left,
                     const workspace& place) try {
  const auto lookalike =
      error.code().value() == ENOENT
          ? files::lookalike_entry(place.roots.locate(path_in(error)), left.patience())
          : "";
  if (lookalike.empty()) return file_failure(error);
  return {error_class::not_found, fmt::format("{}. {}", printable(error.what()), lookalike)};
} catch (const std::exception&) {
  return file_failure(error);  // The root itself has gone, or the error names no path in it.
}

files::walk_options walk_options_from(const arguments& given, const workspace& place) {
  return {.heavy_folders = place.settings.files.heavy_folders,
          .include_ignored = given.flag("include_ignored"),
          .git = {.roots = &place.roots, .is_own_user = !place.settings.is_tenant}};
}

void require_version(const std::optional<std::string>& given, const os::rooted_path& file,
                     const std::optional<struct stat>& status) {
  const auto expected = given.value_or("");
  if (expected.empty() || (status && os::version_of(*status) == expected)) return;
  throw failure{error_class::conflict,
                fmt::format("Nothing was written: {} {} since version {}. Read it again.",
                            in_quotes(file.shown()), status ? "has changed" : "has gone",
                            in_quotes(expected))};
}

}  // namespace bulkhead
