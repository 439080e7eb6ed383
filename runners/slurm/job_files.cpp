#include "runners/slurm/job_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/replace_file.hpp"
#include "runners/slurm/endings.hpp"

namespace bulkhead::slurm {
namespace {

constexpr std::string_view submission_file = "slurm";
constexpr std::string_view lock_file = "slurm.lock";
constexpr off_t notice_bytes = 4096;

/// Slurm tells of the OOM killer only after the keeper has gone, and `make` then exits with 2.
constexpr milliseconds time_to_blame_memory{5000};

os::record parsed(std::string_view bytes) {
  if (auto fields = os::record::take(bytes)) return std::move(*fields);
  throw os::record::malformed{"the job's slurm record is cut short"};
}

submission read_submission(const os::record& fields) {
  submission value{.is_submitted = fields.number("submitted") != 0,
                   .slurm_job_id = fields.optional_text("slurm_job_id"),
                   .node = fields.optional_text("node"),
                   .pending_reason = fields.optional_text("pending_reason"),
                   .remark = fields.optional_text("remark"),
                   .slurm_ending = fields.optional_text("slurm_ending")};
  if (const auto time = fields.optional_number("missing_since_ms"))
    value.missing_since = timestamp{milliseconds{*time}};
  if (const auto exit = fields.optional_text("verdict"))
    value.final_exit = os::read_exit(parsed(*exit));
  return value;
}

bool is_fresh_failure(const os::command_exit& exit) {
  return exit.ending == os::ending::exited && exit.exit_code != 0 &&
         std::chrono::abs(wall_clock_now() - exit.ended_at) < time_to_blame_memory;
}

/// Decides whether the keeper's record is the last word, needs amending, or must wait for Slurm's.
void weigh_exit(job_files::contents& found, const std::string& notices, bool is_cancel_requested) {
  auto& exit = found.evidence.exit;
  const bool is_suspect = may_be_slurms_doing(*exit, notices);
  if (!is_suspect && !is_fresh_failure(*exit)) return;
  const auto noticed = conclude_from({.has_started = true, .recorded = exit, .notices = notices});
  if (is_suspect && is_cancel_requested) {
    exit->ending = os::ending::cancelled;
    exit->error.clear();
  } else if (noticed.slurm_ending && found.submission) {
    exit = noticed.exit;
    found.submission->slurm_ending = noticed.slurm_ending;
  } else {
    exit.reset();
    found.awaits_cause = true;
  }
}

}  // namespace

os::record to_record(const submission& value) {
  os::record fields{"slurm"};
  fields.add("submitted", value.is_submitted);
  if (value.slurm_job_id) fields.add("slurm_job_id", *value.slurm_job_id);
  if (value.node) fields.add("node", *value.node);
  if (value.pending_reason) fields.add("pending_reason", *value.pending_reason);
  if (value.remark) fields.add("remark", *value.remark);
  if (value.missing_since)
    fields.add("missing_since_ms", value.missing_since->time_since_epoch().count());
  if (value.slurm_ending) fields.add("slurm_ending", *value.slurm_ending);
  if (value.final_exit) fields.add("verdict", os::to_record(*value.final_exit).encode());
  return fields;
}

job_files::contents job_files::read() const {
  // Opening a folder also has NFS check what it has cached of it.
  if (!os::open_if_exists(folder_.path(), O_RDONLY)) {
    if (folder_.is_shared()) throw std::runtime_error{"its folder on the cluster is out of reach"};
    return {{.claimed = true}};
  }
  contents found{folder_.inspect()};
  if (const auto bytes = os::read_if_exists(file(submission_file)))
    found.submission = read_submission(parsed(*bytes));
  auto& exit = found.evidence.exit;
  if (found.submission && found.submission->final_exit) {
    exit = found.submission->final_exit;
  } else if (exit) {
    weigh_exit(found, notices().value_or(""), folder_.is_cancel_requested());
  }
  if (exit) exit->processes_left = 0;  // They are Slurm's to end.
  found.evidence.keeper_alive = found.submission && !exit;
  return found;
}

os::descriptor job_files::try_lock() const {
  auto lock = os::open_file(file(lock_file), O_RDWR | O_CREAT);
  return os::try_lock(lock) ? std::move(lock) : os::descriptor{};
}

void job_files::write(const submission& now) const {
  os::replace_file(file(submission_file), to_record(now).encode(), os::writers::take_turns);
}

std::optional<std::string> job_files::notices() const {
  const auto written = os::open_if_exists(file(notices_file), O_RDONLY);
  if (!written) return std::nullopt;
  const auto size = os::checked(::lseek(written.get(), 0, SEEK_END), file(notices_file));
  return os::read_at(written.get(),
                     static_cast<std::uint64_t>(std::max<off_t>(size - notice_bytes, 0)),
                     notice_bytes);
}

}  // namespace bulkhead::slurm
