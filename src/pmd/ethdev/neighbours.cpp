#include "pmd/ethdev/neighbours.hpp"

#include "pmd/ethdev/path.hpp"

namespace railyard::ethdev {
namespace {

using namespace std::chrono_literals;

// Many paths can share a gateway, and one question serves them all.
constexpr Duration between_questions = 1ms;

// Only a path that is dialling looks an address up, and a new address may be why it has to.
constexpr Duration trust_time = 50ms;

}  // namespace

Neighbours::Answer Neighbours::look_up(std::uint32_t ip, Path& path, Time now) {
  Neighbour& neighbour = table_.obtain(ip);
  if (!neighbour.mac && !cpt::is_listed<Neighbours>(path)) neighbour.waiting.push_back(path);
  const bool should_ask = now >= neighbour.next_question;
  if (should_ask) neighbour.next_question = now + between_questions;
  return {neighbour.mac, should_ask};
}

void Neighbours::learn(const Station& station, Time now) {
  Neighbour* neighbour = table_.find(station.ip);
  if (neighbour == nullptr) return;
  neighbour->mac = station.mac;
  neighbour->next_question = now + trust_time;
  // The others' bonds will dial them again soon.
  for (int dialled = 0; dialled < 32 && !neighbour->waiting.empty(); ++dialled) {
    Path& path = cpt::take_front(neighbour->waiting);
    if (path.state() == RailState::down) path.connect();
  }
}

}  // namespace railyard::ethdev
