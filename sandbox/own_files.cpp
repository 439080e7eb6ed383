#include "sandbox/own_files.hpp"

#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {

std::optional<record> read_note(const std::string& path) try {
  const auto bytes = read_if_exists(path).value_or("");
  std::string_view rest = bytes;
  return record::take(rest);
} catch (const record::malformed&) {
  return std::nullopt;
}

void try_writing(const std::string& path, std::string_view bytes) {
  const descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (::write(file.get(), bytes.data(), bytes.size()) >= 0) {
    [[maybe_unused]] const auto cut = ::ftruncate(file.get(), static_cast<off_t>(bytes.size()));
  }
}

}  // namespace bulkhead::os
