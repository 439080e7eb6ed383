#pragma once

#include "features/a2a/inbox.hpp"

namespace bulkhead::a2a {

struct answer {
  std::vector<std::string> messages;  // One, unless it is for a stream.
  bool is_stream = false;
  std::optional<std::string> awaited_task;  // The stream stays open until this one ends.
  json id;
};

/// Answers the body of a POST. It blocks, and never throws.
answer answer_request(const inbox& tasks, const std::string& caller, std::string_view version,
                      std::string body, bool may_stream);

/// The rest of a stream, or nothing while its task waits. It blocks, and never throws.
std::vector<std::string> rest_of_stream(const inbox& tasks, const std::string& task_id,
                                        const json& request_id);

}  // namespace bulkhead::a2a
