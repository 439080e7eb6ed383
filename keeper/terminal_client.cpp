#include "keeper/terminal_client.hpp"

#include "base/failure.hpp"
#include "keeper/client.hpp"

namespace bulkhead::os {
namespace {

/// Input has no limit but the call's, since giving up would not take it back.
constexpr milliseconds look_patience{1000};
constexpr std::chrono::hours input_patience{1};

std::optional<record> ask(const job_folder& folder, const record& request, milliseconds patience,
                          const std::stop_token& stop) {
  auto keeper = folder.connect_to_terminal();
  if (!keeper) return std::nullopt;
  const auto hang_up = hang_up_on(stop, keeper);
  return keeper.send(request) && is_readable(keeper.fd(), patience) ? keeper.receive()
                                                                    : std::nullopt;
}

}  // namespace

std::optional<input_receipt> type_into(const job_folder& folder, const terminal_input& input,
                                       const std::stop_token& stop) {
  const auto reply = ask(folder, to_record(input), input_patience, stop);
  if (!reply) return std::nullopt;
  if (reply->kind() == "typed") return read_receipt(*reply);
  throw overloaded(
      "Nothing was typed: the job has not read what it was sent before. Ctrl-C (U+0003) discards "
      "that.");
}

std::optional<terminal_view> look_at_terminal(const job_folder& folder, row_form form,
                                              const std::stop_token& stop) try {
  auto view = ask(folder, look_request(form), look_patience, stop);
  if (!view) view = folder.last_view();
  return view ? std::optional{read_view(*view)} : std::nullopt;
} catch (const record::malformed&) {
  return std::nullopt;  // The file is not synced.
}

void resize_terminal(const job_folder& folder, terminal_size size) {
  ask(folder, resize_request(size), look_patience, {});
}

}  // namespace bulkhead::os
