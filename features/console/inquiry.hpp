#pragma once

/// What the page asks of the server. Each is a POST of JSON, answered on a thread that may block.

#include <cstring>

#include "app/admin_page.hpp"
#include "messages/arguments.hpp"

namespace bulkhead::console {

using cli::workspace_figures;

inline constexpr std::size_t page_length = 50;
/// An audit event's `why`.
inline constexpr const char* done_here = "in the console";

struct inquiry {
  /// Only its members may be used here, and none of its methods.
  const cli::admin_view& server;
  std::shared_ptr<const settings> chosen;
  std::string who;
  arguments given;
  std::vector<workspace_figures>
      workspaces;  // The one that it names, or else all, as its topic says.

  const workspace_figures& workspace() const { return workspaces.at(0); }
  /// Where a page goes on, as `next` of the one before had it.
  std::optional<std::uint64_t> position(const char* name = "before") const {
    const auto number = given.integer(name);
    return number ? std::optional{static_cast<std::uint64_t>(*number)} : std::nullopt;
  }
};

struct topic {
  enum extent { no_workspace, one_workspace, one_or_all };
  enum audience { anyone, a_person, an_operator };

  std::string_view name;
  extent covers;
  std::vector<parameter> parameters;  // Beside `workspace`.
  json (*answer)(const inquiry&);     // It throws `failure`.
  audience is_for = anyone;
};

inline parameter text_parameter(const char* name, bool required = false) {
  return {.name = name, .kind = value_kind::text, .required = required, .max_bytes = 4 * kib};
}

inline parameter count_parameter(const char* name) {
  return {.name = name, .kind = value_kind::integer, .minimum = 0};
}

/// In any letter case.
inline bool has_text(const std::string& whole, const std::string& part) {
  return ::strcasestr(whole.c_str(), part.c_str()) != nullptr;
}

// Each is in the file of its name.
std::vector<topic> workspace_topics();
std::vector<topic> job_topics();
std::vector<topic> timeline_topics();
std::vector<topic> permission_topics();
std::vector<topic> governance_topics();

/// The one that `job_id` names, if it is that workspace's.
job job_meant(const inquiry& asked);
json fields_of(const job& shown, const workspace_figures& owner);

/// What waits for the user's yes there.
json waiting_in(const workspace_figures& place, const inquiry& asked);

}  // namespace bulkhead::console
