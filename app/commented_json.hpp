#pragma once

/// JSON as editors' settings have it: with comments, and with a comma after a last item.

#include "app/settings_text.hpp"

namespace bulkhead::cli::commented_json {

/// With spaces in place of those, so that every offset stays.
std::string plain(std::string_view text);

/// For these two, the text must read as an object.
std::string without(std::string text, const key_path& keys);
/// A value that is there is replaced where it stands.
std::string with(std::string text, const key_path& keys, entry_fields value);

}  // namespace bulkhead::cli::commented_json
