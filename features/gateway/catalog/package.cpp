#include "features/gateway/catalog/package.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/untrusted_tree.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_entries = 500'000;
constexpr std::uint64_t max_bytes = std::uint64_t{8} << 30;

struct unfit_package : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Reads each byte once, so that what it copies is what it hashes.
class package_reader {
 public:
  package_reader(fs::path folder, std::optional<fs::path> copy, std::stop_token stop)
      : folder_(std::move(folder)), copy_(std::move(copy)), stop_(std::move(stop)) {}

  std::string read() {
    read_folder({});
    return whole_.finish();
  }

  std::vector<package_entry> entries_read;

 private:
  void note(const fs::path& name, const std::string& kind, const std::string& value,
            std::uint64_t bytes = 0) {
    if (entries_read.size() == max_entries) refuse(fmt::format("has over {} entries", max_entries));
    entries_read.push_back({name, kind, value, bytes});
    for (const auto& field : {name.native(), kind, value})
      whole_.add(field).add(std::string(1, '\0'));
  }

  void read_folder(const fs::path& name) {
    if (copy_) os::make_private_folders(*copy_ / name);
    std::vector<fs::directory_entry> entries{fs::directory_iterator{folder_ / name}, {}};
    std::sort(entries.begin(), entries.end());
    for (const auto& entry : entries) {
      const auto own = name / entry.path().filename();
      if (entry.is_symlink()) {
        const auto target = fs::read_symlink(entry);
        note(own, "link", target.native());
        if (copy_) fs::create_symlink(target, *copy_ / own);
      } else if (entry.is_directory()) {
        note(own, "folder", {});
        read_folder(own);
      } else {
        read_file(own, entry.is_regular_file());
      }
    }
  }

  void require_room_for(std::uint64_t more) {
    if (bytes_ + more > max_bytes) refuse(fmt::format("has over {} bytes", max_bytes));
  }

  void read_file(const fs::path& name, bool is_regular) {
    if (!is_regular)
      refuse(fmt::format("holds {}, which is no file, folder or link", in_quotes(name.native())));
    const auto file = os::open_file(folder_ / name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    struct stat status {};
    os::checked(::fstat(file.get(), &status), name.native());
    require_room_for(static_cast<std::uint64_t>(status.st_size));
    const auto mode = status.st_mode & 0777;
    const auto copy =
        copy_ ? os::open_file(*copy_ / name, O_WRONLY | O_CREAT | O_EXCL) : os::descriptor{};
    sha256_stream contents;
    for (std::size_t offset = 0, count = buffer_.size(); count == buffer_.size(); offset += count) {
      if (stop_.stop_requested()) throw std::runtime_error{"it is no longer wanted"};
      count = os::read_into(file.get(), offset, buffer_);
      require_room_for(count);  // It may have grown.
      bytes_ += count;
      contents.add({buffer_.data(), count});
      if (copy) os::write_all(copy.get(), {buffer_.data(), count}, "copying the package");
    }
    if (copy) os::checked(::fchmod(copy.get(), mode), name.native());
    note(name, fmt::format("{:o}", mode), contents.finish(),
         static_cast<std::uint64_t>(status.st_size));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw unfit_package{fmt::format("{} {}", folder_.string(), problem)};
  }

  const fs::path folder_;
  const std::optional<fs::path> copy_;
  const std::stop_token stop_;
  sha256_stream whole_;
  std::uint64_t bytes_ = 0;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{256} * 1024);
};

}  // namespace

// Trouble of our own, such as a lack of descriptors, says nothing of the package, and is thrown.
std::optional<std::vector<package_entry>> checked_entries(const fs::path& folder,
                                                          const std::string& expected,
                                                          const std::stop_token& stop) try {
  package_reader reader{folder, {}, stop};
  if (reader.read() != expected) return std::nullopt;
  return std::move(reader.entries_read);
} catch (const unfit_package&) {
  return std::nullopt;
} catch (const std::system_error& error) {
  if (error.code() == std::errc::no_such_file_or_directory ||
      error.code() == std::errc::not_a_directory)
    return std::nullopt;
  throw;
}

std::string hash_package(const fs::path& folder, const std::stop_token& stop) {
  return package_reader{folder, {}, stop}.read();
}

std::optional<fs::path> checked_copy(const fs::path& folder, const std::string& expected,
                                     const fs::path& copies, const std::stop_token& stop) {
  if (!checked_entries(folder, expected, stop)) return std::nullopt;
  // Other tenants and servers start the same package.
  const auto own = copies / expected;
  os::make_private_folders(own);
  const auto turn = os::lock_folder(own);
  const auto copy = own / "package";
  if (checked_entries(copy, expected, stop)) return copy;
  os::remove_tree(copy);
  if (package_reader{folder, copy, stop}.read() == expected) return copy;
  return std::nullopt;
}

std::optional<std::string> fault_of_executable(const fs::path& folder,
                                               const std::string& executable) {
  const auto is_plain = [](unsigned char byte) {
    return byte < 128 &&
           (std::isalnum(byte) != 0 ||
            std::string_view{"_.@/-"}.find(static_cast<char>(byte)) != std::string_view::npos);
  };
  if (executable.starts_with('/')) return "is absolute";
  if (executable.find("..") != std::string::npos) return "holds ..";
  if (!std::all_of(executable.begin(), executable.end(), is_plain))
    return "has a character outside A-Za-z0-9_.@/-";
  std::error_code missing;
  const auto real = fs::canonical(folder / executable, missing);
  if (missing) return "is not in the package";
  if (!os::is_within(real.native(), folder.native())) return "resolves outside the package";
  for (auto link = folder / executable; fs::is_symlink(link);
       link = link.parent_path() / fs::read_symlink(link)) {
    if (fs::read_symlink(link).is_absolute())
      return "is a link to an absolute path, which a copy of the package would leave";
  }
  if (!fs::is_regular_file(real)) return "is not a file";
  return std::nullopt;
}

}  // namespace bulkhead
