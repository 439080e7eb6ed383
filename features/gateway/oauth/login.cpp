#include "features/gateway/oauth/login.hpp"

#include <algorithm>

#include "base/draft.hpp"
#include "base/file_lock.hpp"
#include "base/json_text.hpp"

namespace bulkhead::oauth {
namespace {

constexpr double longest_life_s = 1e9;

bool is_usable(const json& stored, const std::string& refused) {
  const auto due = get_time<timestamp>(stored, "renew_at_ms");
  return stored.at("access_token") != refused &&
         (!due || wall_clock_now() < *due || !stored.contains("refresh_token"));
}

}  // namespace

json login::read() const {
  auto stored = json::parse(os::read_if_exists(file_).value_or(""), nullptr, false);
  return member(stored, "url") == server_.text() ? stored : json{};
}

void login::write(json stored, const json& granted) const {
  const auto token = text_at(granted, "access_token");
  if (token.empty() ||
      std::ranges::any_of(token, [](unsigned char byte) { return byte <= ' ' || byte > '~'; }))
    throw std::runtime_error{"the authorization server gave no usable token"};
  stored["access_token"] = token;
  if (const auto next = text_at(granted, "refresh_token"); !next.empty())
    stored["refresh_token"] = next;
  stored.erase("renew_at_ms");
  if (const auto& life = member(granted, "expires_in"); life.is_number()) {
    const std::chrono::duration<double> most_of_it{
        0.9 * std::clamp(life.get<double>(), 0.0, longest_life_s)};
    set_time(stored, "renew_at_ms",
             wall_clock_now() + std::chrono::floor<milliseconds>(most_of_it));
  }
  os::write_whole(file_, to_line(stored));
}

void login::keep(const token_source& source, const json& granted) const {
  write({{"url", server_.text()},
         {"token_endpoint", source.endpoint.text()},
         {"resource", source.resource},
         {"client_id", source.client.id},
         {"client_secret", source.client.secret},
         {"posts_secret", source.client.posts_secret}},
        granted);
}

std::optional<std::string> login::token(const std::string& refused) const {
  auto stored = read();
  if (stored.is_null()) return std::nullopt;
  if (is_usable(stored, refused)) return stored["access_token"];

  // A provider takes the second use of a refresh token for a theft, and ends the login.
  const auto turn = os::lock_file(file_.native() + ".lock");
  stored = read();
  if (!stored.is_null() && is_usable(stored, refused)) return stored["access_token"];
  if (!stored.contains("refresh_token")) return std::nullopt;
  const auto renewed = ask_for_tokens(
      http::url::parse(text_at(stored, "token_endpoint")).value(),
      {stored.at("client_id"), stored.at("client_secret"), stored.at("posts_secret")},
      {{"grant_type", "refresh_token"},
       {"refresh_token", stored["refresh_token"]},
       {"resource", stored.at("resource")}});
  if (renewed.status == 400 || renewed.status == 401) {
    stored.erase("refresh_token");
    os::write_whole(file_, to_line(stored));
    return std::nullopt;
  }
  if (renewed.status != 200)
    throw std::runtime_error{"its login could not be renewed: " + renewed.cause()};
  write(std::move(stored), renewed.fields);
  return text_at(renewed.fields, "access_token");
}

}  // namespace bulkhead::oauth
