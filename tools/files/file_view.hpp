#pragma once

/// How the file tools show pages, what they skipped, and entries.

#include <fmt/core.h>

#include "tools/files/disk/file_update.hpp"
#include "tools/files/text/text_file.hpp"
#include "tools/files/walk/budget.hpp"
#include "tools/files/walk/walk.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// What a tool has to say of a page that was cut.
struct cut_wording {
  std::string_view stopped_by;  // If not the usual argument for that budget.
  std::string_view other_way;   // A sentence on what to do in place of going on.
};

/// Ties a call's cursors to the arguments that decide its answer.
class paging {
 public:
  template <class... Facts>
  explicit paging(const Facts&... facts) {
    ((question_ += fmt::format("{}\n", facts)), ...);
  }

  std::optional<files::cursor> resumed_from(const arguments& given, std::size_t numbers) const;
  /// Adds `truncated`, and what goes with it, to the text and the structure.
  void report(tool_result& result, const std::optional<files::cut>& cut,
              cut_wording wording = {}) const;
  /// To the structure alone.
  void report_fields(json& fields, const std::optional<files::cut>& cut) const;

  /// Adds the fields that `report` sets to those of an output schema.
  static json schema_with(json fields);

 private:
  std::string question_;
};

void report_skipped(tool_result& result, const files::skip_tally& skipped, const os::root& root);
json skipped_schema();

/// The reply of a tool that gives one entry.
tool_result entry_result(const os::rooted_path& entry);
json entry_schema_fields();

/// Flags in `fields` where the page's text is not the file's bytes. Returns the same in words.
std::string report_decoding(json& fields, const files::text_file& file,
                            const files::text_page& page);

}  // namespace bulkhead
