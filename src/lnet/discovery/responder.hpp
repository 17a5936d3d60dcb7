// The passive side of portal 0: it answers pings and takes pushes, whichever partition they arrive
// on.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "lnet/client.hpp"
#include "lnet/discovery/ping_buffer.hpp"

namespace railyard::lnet {

/// Belongs to the partition of its client.
class Responder {
 public:
  using Encoded = std::shared_ptr<std::vector<std::byte>>;

  Responder(Engine& engine, Client& client, PingBuffer own);

  /// What pings are answered with.
  const PingBuffer& own() const { return own_; }
  const Encoded& encoded() const { return answers_.rbegin()->second; }

  /// Replaces it, under the next sequence number.
  void change(PingBuffer own);

  /// The bytes of a push, until its event is released.
  Bytes pushed(const Event& written) const;

  /// Takes back the memory that an exposure's event has freed.
  void release(const Event& event);

 private:
  /// With more pushes than this arriving at once, the rest wait.
  static constexpr std::size_t inbox_count = 32;

  void expose_answer();
  void expose_inbox(std::size_t index);

  Client& client_;
  PingBuffer own_;
  ExposureId answer_id_{};
  std::map<std::uint64_t, Encoded> answers_;  // by tag; an old one stays while a ping reads it
  std::vector<std::array<std::byte, PingBuffer::max_size>> inboxes_{inbox_count};
};

}  // namespace railyard::lnet
