#pragma once

#include <array>
#include <chrono>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace bulkhead {

/// Says which layer failed. The names are public interface.
enum class error_class {
  // The request.
  invalid_argument,
  timeout_over_limit,
  not_found,
  conflict,
  denied,
  // The budget.
  overloaded,
  quota_exceeded,
  tool_timeout,
  // The work.
  shell_timeout,
  spawn_failed,
  io_failed,
  upstream_failed,
  fs_budget,  // Logged, never sent: the client gets a partial result.
  // The runtime.
  actor_crashed,
  storage_failed,
  // The connection. These are logged, never sent.
  client_cancelled,
  stdio_lifecycle,
  tunnel_deadline,
  client_disconnected,
};

std::string_view name_of(error_class kind);

inline constexpr std::array<std::string_view, 5> layer_names{"request", "budget", "work", "runtime",
                                                             "connection"};
/// An index into `layer_names`.
std::size_t layer_of(error_class kind);

/// What the user could say yes to, for a refused call to go ahead.
struct question {
  std::string request_id;
  std::string text;
};

/// Why a call failed. Thrown within an actor, passed as a value between actors.
struct failure : std::exception {
  failure(error_class kind, std::string message,
          std::optional<std::chrono::milliseconds> retry_after = {})
      : kind(kind), message(std::move(message)), retry_after(retry_after) {}

  const char* what() const noexcept override { return message.c_str(); }

  error_class kind;
  std::string message;  // The cause and the remedy, for a model to act on.
  std::optional<std::chrono::milliseconds> retry_after;
  std::optional<question> asks;
};

/// `cause` is a sentence.
failure overloaded(std::string_view cause);

template <class Value>
using or_failure = std::variant<Value, failure>;

template <class Value>
Value value_or_throw(or_failure<Value> outcome) {
  if (auto* failed = std::get_if<failure>(&outcome)) throw failure{std::move(*failed)};
  return std::get<Value>(std::move(outcome));
}

}  // namespace bulkhead
