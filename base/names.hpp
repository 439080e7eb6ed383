#pragma once

/// Paths as a client reads and writes them. A name on Linux is any bytes, and JSON holds only text.

#include <string>
#include <string_view>

namespace bulkhead::os {

/// Valid UTF-8, which `path_meant` turns back into the same bytes. A byte that is not UTF-8 is
/// spelled as in `\xE9`, and a backslash that would be taken for the start of that as `\x5C`.
std::string shown_name(std::string_view bytes);

/// The bytes of a path that a client wrote, with the home folder for a leading `~`.
std::string path_meant(std::string_view written);
std::string path_meant(std::string_view written, std::string_view home);

/// Undoes `printable`, by which the text of a reply spells the control characters in a name.
std::string with_controls_restored(std::string_view name);

}  // namespace bulkhead::os
