#include "app/temporary_folder.hpp"

#include <cstdlib>

#include "base/descriptor.hpp"

namespace bulkhead::cli {

namespace fs = std::filesystem;

fs::path system_temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

temporary_folder::temporary_folder(const fs::path& parent) {
  auto name = (parent / "bulkhead-check-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr)
    os::throw_errno("cannot make a folder in " + parent.string());
  path_ = fs::canonical(name);
}

temporary_folder::~temporary_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace bulkhead::cli
