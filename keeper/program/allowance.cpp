#include "keeper/program/allowance.hpp"

#include <unistd.h>

#include <algorithm>

#include "sandbox/ledger.hpp"
#include "sandbox/share_watch.hpp"

namespace bulkhead::os {
namespace {

constexpr milliseconds between_scratch_checks{1000};
constexpr milliseconds between_share_checks{250};
constexpr int rest_per_check = 10;

std::uint64_t bytes_written_by(const process_entry& process) {
  return number_after("\nwrite_bytes:", read_proc(process.pid, "io")).value_or(0);
}

}  // namespace

allowance::allowance(const confinement& cell, const view& shown, record_channel* holder,
                     pid_t warden)
    : cell_(cell),
      shown_(shown),
      holder_(cell.share ? holder : nullptr),
      warden_(warden),
      group_(cell),
      scratch_(disk_gauge::of_scratch(cell)),
      share_(disk_gauge::of_share(cell)) {}

full_space allowance::begin() {
  while (is_readable(fd())) read_holder();  // What it said of the last command.
  found_.reset();
  check_at_.reset();
  has_written_ = was_scratch_full_ = false;
  written_bytes_ = 0;
  is_running_ = true;
  earlier_kills_ = group_.kills();
  if (holder_ != nullptr) holder_->send(share_watch::message("begun", *cell_.share));
  if (share_ && share_->is_full()) return full_space::whole_share;
  return scratch_.is_full() ? full_space::scratch : full_space::none;
}

void allowance::note_write() {
  has_written_ = true;
  if (!check_at_)
    check_at_ = steady_clock::now() + (share_ ? between_share_checks : between_scratch_checks);
}

std::optional<breach> allowance::conclude(const command_exit& exit) {
  if (share_) book(0, exit.peak_memory_bytes);
  // The kernel does not say whose process it killed, so a command that did well is not blamed.
  if (exit.exit_code != 0 && group_.kills() > earlier_kills_) {
    return breach{
        "memory",
        "this tenant's commands reached limits.max_memory_bytes, and the kernel killed the "
        "largest of their processes"};
  }
  if (!check_at_) return std::nullopt;
  follow_share();
  scratch_.is_full_now();  // For the next command to know.
  return share_ && share_->is_full_now() ? std::optional{disk_breach()} : std::nullopt;
}

void allowance::end() {
  if (!std::exchange(is_running_, false) || holder_ == nullptr) return;
  holder_->send(record{"ended"});
  book(read_entry(warden_).value_or(process_entry{}).cpu_ticks, 0);
}

void allowance::read_holder() {
  const bool is_open = holder_->fill();
  while (const auto news = holder_->take()) {
    if (news->kind() == "used")
      book(news->number("ticks"), static_cast<std::uint64_t>(news->number("peak_memory_bytes")));
    if (news->kind() == "slowed") is_slowed_ = true;
    if (news->kind() == "over_share") found_ = {news->text("limit"), news->text("explanation")};
  }
  if (!is_open) holder_ = nullptr;
}

std::optional<breach> allowance::check() {
  if (found_) return std::exchange(found_, std::nullopt);
  const auto start = steady_clock::now();
  if (!check_at_ || start < *check_at_) return std::nullopt;
  auto found = check_disks();
  check_at_ = steady_clock::now() + std::max(share_ ? between_share_checks : between_scratch_checks,
                                             elapsed_since(start) * rest_per_check);
  return found;
}

/// Only a command that is among those that write there is at fault.
std::optional<breach> allowance::check_disks() {
  const bool has_written = std::exchange(has_written_, false);
  follow_share();
  if (share_ && share_->is_full_now()) {
    const auto before =
        std::exchange(written_bytes_, total(descendants_of(warden_), bytes_written_by) + 1);
    if (has_written || (before > 0 && written_bytes_ > before)) return disk_breach();
  }
  const bool is_full = scratch_.is_full_now();
  const bool was_full = std::exchange(was_scratch_full_, is_full);
  if (!is_full || !((has_written && was_full) || has_file_in_scratch())) return std::nullopt;
  return breach{"scratch_space",
                "/tmp and the private home hold more than sandbox.max_scratch_bytes"};
}

void allowance::follow_share() {
  if (!share_) return;
  auto now = cell_;
  take_published_share(now);
  share_ = disk_gauge::of_share(now);
}

bool allowance::has_file_in_scratch() const {
  return std::ranges::any_of(descendants_of(::getpid()), [&](const process_entry& process) {
    return std::ranges::any_of(open_paths_of(process.pid), [&](const std::string& path) {
      return !shown_.access.rule_for(path).source.empty() &&
             shown_.access.at(path) == access_level::scratch;
    });
  });
}

breach allowance::disk_breach() const {
  return {"disk", "this tenant's files take more than limits.max_disk_bytes, which is " +
                      std::to_string(share_->max_bytes()) +
                      ", and nothing more can be written until some are deleted"};
}

/// `ticks` are all that the warden and its commands have ever used.
void allowance::book(std::int64_t ticks, std::uint64_t peak_memory_bytes) {
  const auto more = std::max<std::int64_t>(ticks - booked_ticks_, 0);
  booked_ticks_ += more;
  if (more > 0 || peak_memory_bytes > 0)
    add_to_ledger(cell_.folder,
                  {milliseconds{more * 1000 / ::sysconf(_SC_CLK_TCK)}, peak_memory_bytes});
}

}  // namespace bulkhead::os
