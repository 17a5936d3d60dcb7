// Rails and transfers that change bonds, because two peers have turned out to be one, or one two.
#include <algorithm>

#include "bonding/bond.hpp"
#include "bonding/hub.hpp"

namespace railyard::bonding {
namespace {

constexpr unsigned moves_per_turn = 256;

}  // namespace

void Bond::remove(Rail& rail) {
  if (!rail.can_change_bonds()) rail.disconnect();
  std::erase(rails_, &rail);
  std::erase_if(departed_, [&](const Rail* each) { return each == &rail || each->is_idle(); });
  if (!rail.is_idle()) departed_.push_back(&rail);
  set_cleared(rail, false);
}

void Bond::hand_over_to(Bond& heir) {
  heir_ = &heir;
  wake();
}

bool Bond::hand_over() {
  unsigned moves = 0;
  for (Queue& queue : queues_) {
    for (auto next = queue.begin(); next != queue.end();) {
      Transfer& transfer = *next++;
      if (transfer.has_id_) continue;
      if (++moves > moves_per_turn) return true;
      move_to(*heir_, transfer);
    }
  }
  return false;
}

void Bond::move_to(Bond& other, Transfer& transfer) {
  cpt::unlist<Bond>(transfer);
  --backlog_;
  other.send(transfer);
}

}  // namespace railyard::bonding
