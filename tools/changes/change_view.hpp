#pragma once

/// How every tool shows a change.

#include "changes/history.hpp"
#include "keeper/protocol.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// Relative in the first root, else absolute.
std::string shown_path(std::string_view path, const workspace& place);
std::vector<std::string> shown_paths(const std::vector<std::string>& paths, const workspace& place);
/// As a client wrote it. No link is followed, since it may name what is no longer there.
std::string path_asked_for(const std::string& written, const workspace& place);

json row_fields(const changes::row& shown, const workspace& place);
/// "src/main.c", "node_modules/ (1204 files)"
std::string row_name(const changes::row& shown, const workspace& place);
/// "deleted   old.c, moved to new.c"
std::string row_line(const changes::row& shown, const workspace& place);
json rows_schema();

/// `id` is empty for a change that is not stored.
json change_fields(const std::string& id, const changes::summary& told, const workspace& place);
/// "2 created, 1 modified: a, b, c"
std::string change_text(const changes::summary& told, const workspace& place);
json change_schema_fields();
/// Adds `changes` to a tool's `result_fields`.
json with_changes(json fields);

/// "a, b and 3 more"
std::string some_of(const std::vector<std::string>& first, std::uint64_t count);

/// One line of the text, and the field `changes`.
void add_changes(tool_result& result, const std::string& id, const changes::summary& told,
                 const workspace& place);

/// How its command ended, what it reached and what it printed, if its keeper has filed that.
std::optional<os::attached_report> filed_report(const changes::store& kept, const std::string& id);

failure no_such_change(const std::string& id);
parameter change_id_parameter(bool required);

}  // namespace bulkhead
