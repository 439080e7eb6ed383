#include "tools/files/disk/listing_cache.hpp"

#include <chrono>
#include <list>
#include <mutex>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

using namespace std::chrono;

constexpr std::size_t min_kept_entries = 1024;
constexpr std::size_t max_kept_bytes = std::size_t{64} << 20;
constexpr minutes max_idle_time{1};
/// Two changes within one tick of the file system's clock leave the same time on a folder.
constexpr milliseconds clock_tick{20};

struct folder_version {
  dev_t device;
  ino_t inode;
  nanoseconds changed_at;

  bool operator==(const folder_version&) const = default;
};

folder_version version_of_folder(int folder) {
  struct stat status {};
  checked(::fstat(folder, &status), "stat");
  return {status.st_dev, status.st_ino,
          seconds{status.st_ctim.tv_sec} + nanoseconds{status.st_ctim.tv_nsec}};
}

class listing_cache {
 public:
  std::shared_ptr<const listing> find(const folder_version& folder, std::string_view from) {
    const std::lock_guard lock{mutex_};
    for (auto each = kept_.begin(); each != kept_.end(); ++each) {
      if (each->folder != folder || from < each->from) continue;
      if (each->listed->has_more && from > each->listed->entries.back().name) continue;
      each->used_at = steady_clock::now();
      kept_.splice(kept_.begin(), kept_, each);
      return each->listed;
    }
    return nullptr;
  }

  void keep(const folder_version& folder, std::string_view from,
            const std::shared_ptr<const listing>& listed) {
    auto bytes = listed->entries.capacity() * sizeof(listed_entry);
    for (const auto& entry : listed->entries) bytes += entry.name.size();
    const std::lock_guard lock{mutex_};
    while (!kept_.empty() && bytes_ + bytes > max_kept_bytes) drop_oldest();
    kept_.push_front({folder, std::string{from}, listed, bytes, steady_clock::now()});
    bytes_ += bytes;
  }

  void forget_idle() {
    const std::lock_guard lock{mutex_};
    while (!kept_.empty() && steady_clock::now() - kept_.back().used_at > max_idle_time)
      drop_oldest();
  }

 private:
  struct kept_listing {
    folder_version folder;
    std::string from;
    std::shared_ptr<const listing> listed;
    std::size_t bytes;
    steady_clock::time_point used_at;
  };

  void drop_oldest() {
    bytes_ -= kept_.back().bytes;
    kept_.pop_back();
  }

  std::mutex mutex_;
  std::list<kept_listing> kept_;  // The last used first.
  std::size_t bytes_ = 0;         // Over the limit only if one listing alone is.
};

listing_cache& cache() {
  static auto* const only = new listing_cache;  // Never destroyed: a stuck worker outlives `main`.
  return *only;
}

}  // namespace

std::shared_ptr<const listing> cached_listing(int folder, std::string_view from, std::size_t limit,
                                              const std::stop_token& stop) {
  const auto list = [&] {
    return std::make_shared<const listing>(list_folder(folder, from, limit, stop));
  };
  if (from.empty()) return list();
  const auto version = version_of_folder(folder);
  if (auto kept = cache().find(version, from)) return kept;
  const bool is_settled = system_clock::now().time_since_epoch() - version.changed_at > clock_tick;
  auto listed = list();
  if (is_settled && listed->entries.size() >= min_kept_entries) cache().keep(version, from, listed);
  return listed;
}

void forget_idle_listings() {
  cache().forget_idle();
}

}  // namespace bulkhead::os
