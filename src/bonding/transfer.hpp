// What a bond carries. A transfer is a short head of its own and a body in the user's memory:
// either many small messages in the head, or one large message's header and its payload.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/region.hpp"
#include "cpt/list.hpp"
#include "railyard/status.hpp"

namespace railyard::bonding {

class Bond;
class Rail;

/// Belongs to the partition of its bond. The layer above fills in the public fields.
class Transfer : public cpt::Link<Bond> {
 public:
  /// Small enough for one frame on any rail, so a head is never split.
  static constexpr std::size_t max_head = 1280;

  Bytes head() const { return {head_space.data(), head_size}; }

  /// Until a rail has it, the head may still grow.
  bool is_waiting() const { return !has_id_ && lent_ == 0; }

  std::uint32_t id() const { return id_; }

  /// Keeps the transfer from finishing while a device may still read its body.
  void hold() { ++holds_; }
  void release();

  Region body;
  Rail* pinned_to = nullptr;   ///< The rail to use, rather than the best one.
  bool pin_is_strict = false;  ///< Wait for that rail even while others work.
  bool is_answer = false;  ///< The peer never refuses these, so they must not wait for the rest.
  std::uint16_t head_size = 0;
  std::array<std::byte, max_head> head_space;  // not cleared: most of it is never touched

 protected:
  Transfer() {}
  ~Transfer() = default;

  /// Called exactly once, when no rail refers to the transfer any more.
  virtual void finish(Status status) = 0;

 private:
  friend class Bond;

  Bond* bond_ = nullptr;
  std::uint32_t id_ = 0;
  std::uint32_t handed_out_ = 0;  // of the body, not counting what is sent again
  std::uint32_t lent_ = 0;        // weight that is with rails now
  std::uint32_t confirmed_ = 0;   // weight that the peer has
  std::uint32_t holds_ = 0;
  Status failure_ = Status::ok;
  bool has_id_ = false;
  bool may_have_arrived_ = false;
};

/// A range of a transfer's body. The head travels with the piece at offset 0.
struct Piece {
  Transfer* transfer = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;
  bool holds_credit = true;

  Bytes head() const { return offset == 0 ? transfer->head() : Bytes{}; }
  Region body() const { return transfer->body.slice(offset, length); }
  std::uint32_t weight() const { return static_cast<std::uint32_t>(head().size()) + length; }

  /// Cuts off and returns the first `size` bytes, where 0 < size < length. Each part is settled
  /// by itself.
  Piece split(std::uint32_t size) {
    const Piece front{transfer, offset, size, false};
    offset += size;
    length -= size;
    return front;
  }
};

/// What a driver knows of a piece when it gives it back.
enum class Outcome : std::uint8_t { confirmed, not_sent, unknown };

/// What goes on the wire with a piece, so that the peer can put it together and spot repeats.
struct Label {
  /// The most ids that a sender has open at once.
  static constexpr std::uint32_t max_span = 1 << 15;

  std::uint32_t id = 0;
  std::uint32_t floor = 0;  ///< The sender has finished with every id before this one.
  std::uint32_t offset = 0;
  std::uint32_t body_size = 0;
};

}  // namespace railyard::bonding
