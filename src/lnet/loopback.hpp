// The rail from a node to itself.
#pragma once

#include "bonding/rail.hpp"
#include "cpt/fifo.hpp"
#include "lnet/engine.hpp"

namespace railyard::lnet {

class Loopback final : public bonding::Rail, private cpt::Poller {
 public:
  explicit Loopback(Engine& engine)
      : Rail(Nid::loopback(), Nid::loopback(), unlimited_credits), receiver_(engine.receiver) {
    set_window(max_message_size);  // which bounds the copying in one turn
    engine.partition.add(*this, cpt::Stage::driver);
  }

  void connect() override { set_up(0); }
  void send(const bonding::Piece& piece) override { queue_.push_back(piece); }

  void recall(bonding::Transfer& /*transfer*/) override {
    while (!queue_.empty()) settle(queue_.take_front(), bonding::Outcome::not_sent);
  }

  void disconnect() override {}

 private:
  bool poll() override {
    bool delivered = false;
    for (; !queue_.empty() && has_room_for(queue_.front()); delivered = true) {
      const bonding::Piece piece = queue_.take_front();
      deliver(*piece.transfer);
      count_received(piece.weight());
      settle(piece, bonding::Outcome::confirmed);
    }
    return delivered;
  }

  bool has_room_for(const bonding::Piece& piece) const {
    return receiver_.admits(*this) || receiver_.is_answer(piece.head());
  }

  void deliver(const bonding::Transfer& transfer) {
    if (transfer.body.size() == 0) return receiver_.deliver(*this, transfer.head(), {});
    bonding::Landing& landing = receiver_.open(*this, transfer.body.size());
    landing.set_head(transfer.head());
    std::uint32_t offset = 0;
    transfer.body.for_each_run([&](Bytes run) {
      landing.write(offset, run);
      offset += static_cast<std::uint32_t>(run.size());
    });
    landing.end(Status::ok);
  }

  Receiver& receiver_;
  cpt::Fifo<bonding::Piece> queue_;
};

}  // namespace railyard::lnet
