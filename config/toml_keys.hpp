#pragma once

#include <filesystem>
#include <string_view>

namespace bulkhead {

/// toml++ bounds the nesting of values, but takes a stack frame for each part of a dotted key.
/// Throws `settings_error`.
void refuse_endless_keys(std::string_view text, const std::filesystem::path& file);

}  // namespace bulkhead
