// Where transfers go once they have been filtered for repeats. The layer above implements these.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "railyard/status.hpp"

namespace railyard::bonding {

class Rail;

/// One transfer that arrives in several pieces, in any order.
class Landing {
 public:
  /// True if write() would have to keep a copy, because the destination is not known yet.
  virtual bool must_hold() const = 0;

  virtual void set_head(Bytes head) = 0;
  virtual void write(std::uint32_t offset, Bytes bytes) = 0;

  /// The last call: `ok` if every byte has been written.
  virtual void end(Status status) = 0;

 protected:
  ~Landing() = default;
};

class Recipient {
 public:
  /// False while too much from this rail's peer is waiting, which pushes back on that peer.
  virtual bool admits(const Rail& rail) const = 0;

  /// True for the head of a transfer that we asked for. Those are never pushed back, since they
  /// may be what the waiting messages wait for.
  virtual bool is_answer(Bytes head) const = 0;

  /// A whole transfer. The bytes are lent for the call.
  virtual void deliver(Rail& rail, Bytes head, Bytes body) = 0;

  virtual Landing& open(Rail& rail, std::uint32_t body_size) = 0;

 protected:
  ~Recipient() = default;
};

}  // namespace railyard::bonding
