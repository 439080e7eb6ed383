#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <future>

#include "base/file_lock.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// A script in which `files` is Ann's curl on a path, and `status` gives only what that was
/// answered.
std::string with_curl(hosted& host, const std::string& script) {
  return fmt::format(
      R"(cd ..; files() {{ curl -sS -H @<(echo 'Authorization: Bearer {}') "${{@:2}}" "{}/t/ann/files/$1"; }}
status() {{ files "$@" -o answer -w '%{{http_code}} '; }}
{})",
      host.token_of("ann"), host.url().origin(), script);
}

}  // namespace

TEST_CASE("a file of any size and any bytes goes in and out, and its upload can be undone") {
  const two_tenants place;
  hosted host{place};

  CHECK(shell(place, with_curl(host, R"(head -c 40000000 /dev/urandom > large
    status new/a%20b%C3%A9 -T large; status new/chunked -T - < large; status empty -T /dev/null
    files new/a%20b%C3%A9 | cmp - large; cmp root/new/chunked large; cmp "root/new/a bé" large)")) ==
        "201 201 201");
  CHECK(
      shell(place,
            with_curl(
                host,
                R"(head -c 999 large > resumed; files new/chunked -C - -o resumed; cmp resumed large
    status new/chunked -T /dev/null -H 'Content-Range: bytes 5-6/7')")) == "400");

  host.run("ann", "echo old > script; chmod 755 script");
  CHECK(host.ask_as("ann", "PUT", "files/script", "new").status == 200);
  CHECK(host.run("ann", "stat -c %a script; cat script")["stdout"] == "755\nnew");
  const auto newest = host.call("ann", "fs_changes")["changes"][0]["change_id"];
  host.call("ann", "fs_undo", {{"change_id", newest}});
  CHECK(host.ask_as("ann", "GET", "files/script").body == "old\n");
}

TEST_CASE("an upload lands only once an undo has ended") {
  const two_tenants place;
  hosted host{place};
  REQUIRE(host.ask_as("ann", "PUT", "files/f", "old").status == 201);
  const std::string file = place.state / "changes/ann/turn";
  auto turn = os::lock_file(file);
  const os::descriptor openings{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  REQUIRE(::inotify_add_watch(openings.get(), file.c_str(), IN_OPEN) > 0);

  auto upload = std::async(std::launch::async, [&] {
    return shell(place, with_curl(host, "echo new | status f -T -"));
  });

  std::array<char, sizeof(inotify_event)> event{};
  CHECK(eventually([&] { return ::read(openings.get(), event.data(), event.size()) > 0; }));
  CHECK(place.read("f") == "old");
  turn = {};
  CHECK(upload.get() == "200");
  CHECK(place.read("f") == "new\n");
}

TEST_CASE("a folder goes in and out as tar, with its links and modes") {
  const two_tenants place;
  hosted host{place};
  CHECK(
      shell(
          place,
          with_curl(
              host,
              R"(mkdir -p from/sub/empty back; seq 500000 > from/sub/n; chmod 700 from/sub/n; ln -s sub/n from/link
    tar c -C from . | status 'plain?format=tar' -T -; tar cz -C from . | status 'a/zipped/?format=tar' -X PUT --data-binary @-
    diff -r --no-dereference from root/a/zipped
    files 'plain?format=tar' | tar x -C back; diff -r --no-dereference from back; stat -c %a back/sub/n
    files '?format=tar' | tar t | grep -c sub/n$; seq 9999 | status 'bad?format=tar' -T -; grep -c 'not look like a tar' answer)")) ==
      "200 200 700\n2\n400 1");
  CHECK_FALSE(place.has_file("bad"));
  CHECK(shell(place,
              with_curl(host, "tar c -C from . | bzip2 -1 | status 'small?format=tar' -T -")) ==
        "200");
}

TEST_CASE("transfers reach no further than the file tools") {
  const two_tenants place{"", "", "profile = 'knowledge'"};
  hosted host{place};
  const auto bobs = (place.base / "bob").string();
  write_file(place.base / "bob/secret", "private");
  host.run("ann", "ln -s " + bobs + " way; git init -q .");

  for (const auto& path :
       {std::string{"way/secret"}, std::string{"..%2Fbob%2Fsecret"}, std::string{"/etc/shadow"}}) {
    CHECK(host.ask_as("ann", "GET", "files/" + path).status == 403);
    CHECK(host.ask_as("ann", "PUT", "files/" + path, "x").status == 403);
  }
  CHECK(host.ask_as("ann", "GET", "files/way?format=tar").status == 403);
  CHECK(host.ask_as("ann", "PUT", "files/.git/hooks/pre-commit", "x").status == 403);
  CHECK(shell(place, with_curl(host,
                               "mkdir -p from/way; echo x > from/way/secret; tar c -C from "
                               "way/secret | status '?format=tar' -T -")) == "400");
  CHECK(read_file(place.base / "bob/secret") == "private");
  CHECK(
      host.send(
              {"GET", "/t/bob/files/secret", {{"Authorization", "Bearer " + host.token_of("ann")}}})
          .status == 401);
  CHECK(host.ask_as("bob", "GET", "files/secret").body == "private");
  CHECK(host.ask_as("bob", "PUT", "files/secret", "x").status == 403);
  CHECK(host.ask_as("ann", "GET", "files/none").status == 404);
  CHECK(host.ask_as("ann", "GET", "files/%zz").status == 400);
}

TEST_CASE("uploads that overlap share the tenant's room") {
  const two_tenants place{"", "limits.max_disk_bytes = 5_000_000"};
  hosted host{place};
  const auto head = fmt::format(
      "PUT /t/ann/files/first HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nExpect: "
      "100-continue\r\nContent-Length: 3000000\r\n\r\n",
      host.token_of("ann"));
  const std::string bytes(3'000'000, 'x');
  raw_peer first{host.url()};
  first.send(head);
  REQUIRE_THAT(first.await("Continue"), has("100 Continue"));

  CHECK(host.ask_as("ann", "PUT", "files/second", bytes).status == 413);

  first.send(bytes);
  CHECK_THAT(first.await_end(), has("201 Created"));
}

TEST_CASE("an upload that is too large or is cut short leaves the old file") {
  const two_tenants place{"", "limits.max_disk_bytes = 5_000_000"};
  hosted host{place};
  place.write("file", "old");

  CHECK(shell(place, with_curl(host, R"(head -c 9000000 /dev/zero > large
    status file -T large; status file -T - < large; grep -c max_disk_bytes answer)")) ==
        "413 413 1");
  raw_peer cut{host.url()};
  cut.send(
      fmt::format("PUT /t/ann/files/file HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
                  "{}\r\nContent-Length: 9\r\n\r\nhalf",
                  host.token_of("ann")));
  cut.finish_sending();

  CHECK_THAT(cut.await_end(), has("400 Bad Request"));
  CHECK(host.run("ann", "ls -A; cat file")["stdout"] == "file\nold");
  CHECK(shell(place, with_curl(host, "tar cz large | status '?format=tar' -T -")) == "413");
}
