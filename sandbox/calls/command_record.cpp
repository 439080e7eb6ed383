#include "sandbox/calls/command_record.hpp"

namespace bulkhead::os {

using watch = command_record::watch;

void command_record::begin_command(changes::heading change, const secret_mask& secrets) {
  if (store_ != nullptr) recorder_.emplace(*store_, std::move(change), secrets, &closings_);
}

void command_record::end_command() {
  recorder_->finish();
  if (!recorder_->unrecorded().empty()) listener_.left_unrecorded(recorder_->unrecorded());
  recorder_.reset();
}

watch command_record::about_to(changes::intent wanted, const std::string& path) {
  return recorder_ ? recorder_->about_to(wanted, path) : watch{};
}

watch command_record::about_to(changes::intent wanted, const located_path& file) {
  return file.has_no_name() ? watch{} : about_to(wanted, file.path);
}

watch command_record::about_to_move(const std::string& from, const std::string& to) {
  return recorder_ ? recorder_->about_to_move(from, to) : watch{};
}

void command_record::note_exchange(const std::string& one, const std::string& other) {
  if (recorder_) recorder_->note_exchange(one, other);
}

void command_record::about_to_cut(const caller& from) {
  if (recorder_ && recorder_->has_appends())
    recorder_->about_to_cut(from.locate(from.number(0)).path);
}

std::optional<steady_clock::time_point> command_record::next_duty() const {
  return recorder_ ? recorder_->next_duty() : std::nullopt;
}

void command_record::catch_up(bool has_closings) {
  const auto closed = has_closings ? closings_.take() : std::vector<int>{};
  if (recorder_) recorder_->catch_up(closed);
}

}  // namespace bulkhead::os
