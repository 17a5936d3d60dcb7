// A noticeboard on one node, which other nodes pin notes to with a put and read with a get.
//
//   build/examples/noticeboard serve config/memif-a.toml config/peers.toml &
//   build/examples/noticeboard post 10.2.0.5@tcp2 "Hello" config/memif-b.toml config/peers.toml
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/railyard.hpp"

namespace {

using namespace railyard;
using namespace std::chrono_literals;

// Both sides agree on a portal, much as on a port, and on the bits that name the board there.
constexpr std::uint32_t portal = 40;
constexpr std::uint64_t board_bits = 1;

using Board = std::array<char, 64 * 1024>;
using Files = std::vector<std::filesystem::path>;

volatile std::sig_atomic_t interrupted = 0;

[[noreturn]] void fail(std::string_view why) {
  std::cerr << "noticeboard: " << why << '\n';
  std::_Exit(EXIT_FAILURE);
}

template <class T>
T or_fail(Result<T> result) {
  if (!result) fail(result.error().message);
  return *std::move(result);
}

/// Every accepted request ends in one event by its deadline, so this does not wait for ever.
void complete(ThreadEndpoint& endpoint, bool accepted) {
  if (!accepted) fail("the endpoint's queue is full");
  std::span<const Event> events;
  while (events.empty()) events = endpoint.wait(1s);
  if (events.front().status != Status::ok) fail(to_string(events.front().status));
}

void serve(const Files& files) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });

  Board board{};  // Declared first, so that it outlives the endpoint that exposes it.
  const auto node = or_fail(Config::load(files).and_then(Node::start));
  const auto endpoint = node->open();

  // The same memory twice: each put goes after the last, and a get reads where it likes.
  or_fail(endpoint->expose({.portal = portal,
                            .match_bits = board_bits,
                            .memory = board,
                            .access = Access::put,
                            .offsets = Offsets::append}));
  or_fail(endpoint->expose(
      {.portal = portal, .match_bits = board_bits, .memory = board, .access = Access::get}));
  std::cout << "serving at " << to_string(node->nids().front()) << std::endl;

  while (interrupted == 0) {
    for (const Event& event : endpoint->wait(100ms)) {
      if (event.status != Status::ok) continue;
      const char* deed = event.kind == EventKind::written ? " pinned " : " read ";
      std::cout << to_string(event.peer) << deed << event.length << " bytes" << std::endl;
    }
  }
}

void post(const Nid& server, const std::string& note, const Files& files) {
  Board board{};
  const auto node = or_fail(Config::load(files).and_then(Node::start));
  const auto endpoint = node->open();

  // Messages may overtake each other. With `ack`, the note is on the board when the put completes.
  const Put put{
      .to = server, .portal = portal, .match_bits = board_bits, .data = note, .ack = true};
  complete(*endpoint, endpoint->put(put));

  const Get get{.from = server, .portal = portal, .match_bits = board_bits, .into = board};
  complete(*endpoint, endpoint->get(get));

  const std::string_view text(board.data(), board.size());
  std::cout << text.substr(0, text.find('\0'));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view role = argc > 1 ? argv[1] : "";
  if (role == "serve" && argc > 2) {
    serve({argv + 2, argv + argc});
  } else if (role == "post" && argc > 4) {
    post(or_fail(Nid::parse(argv[2])), std::string(argv[3]) + '\n', {argv + 4, argv + argc});
  } else {
    fail("usage: noticeboard serve FILE... | noticeboard post NID NOTE FILE...");
  }
}
