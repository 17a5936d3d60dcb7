// The serving side of lst's RPCs: it takes requests in, moves their bulk and sends their replies.
#pragma once

#include <initializer_list>
#include <vector>

#include "selftest/lst/bulk.hpp"
#include "selftest/lst/codec.hpp"
#include "selftest/lst/meter.hpp"
#include "selftest/lst/outbox.hpp"
#include "selftest/lst/slots.hpp"

namespace railyard::selftest::lst {

/// One request that is being served.
struct Call {
  std::uint32_t number = 0;
  std::uint32_t holds = 0;  ///< Its puts and gets under way, and whoever else still needs it.
  bool has_failed = false;
  bool is_marked = false;  ///< With `railyard_mark`.
  Nid peer;
  InterfaceIndex interface = any_interface;
  Encoded message{};  ///< The request, if the service keeps it here; then the reply.
  Sink sink;
};

class RpcServer : public Task {
 public:
  State run(LoopEndpoint& endpoint) final;

 protected:
  struct Limits {
    std::uint32_t slab_size;  ///< Requests land side by side, this many to an exposure.
    std::size_t max_calls;    ///< Past this, no more slabs are exposed, and requests wait.
  };

  static constexpr std::size_t slabs_per_service = 4;

  RpcServer(std::initializer_list<Service> services, const Limits& limits, Meter& meter);

  /// Replies, fetches or holds the call. If it does none of these, the request counts as dropped.
  virtual void serve(Call& call, Service service, Bytes request) = 0;

  /// Ends a `fetch`, with the bytes that came. None came if it failed.
  virtual void on_fetched(Call& call, std::size_t length) = 0;

  /// Follows the last of these calls in a turn, and comes on idle turns too. True if busy.
  virtual bool end_turn(LoopEndpoint& endpoint) = 0;

  void push(Call& call, std::uint64_t bulk_id, ConstMemory data);
  void fetch(Call& call, std::uint64_t bulk_id, Memory into);

  template <class Body>
  void reply(Call& call, std::uint64_t reply_id, const Message<Body>& message) {
    encode(message, call.message);
    send_reply(call, reply_id);
  }

  /// Ends one of `holds`.
  void release(Call& call);

  /// Sends an empty put, and pays no heed to how it ends.
  void notify(const Nid& to, std::uint32_t portal, std::uint64_t match_bits);

  Time now() const { return now_; }

 private:
  struct Slab {
    Service service;
    std::vector<std::byte> bytes;
  };

  void take(const Event& event);
  void take_request(const Event& event);
  void send_reply(Call& call, std::uint64_t reply_id);
  void expose_slabs(Endpoint& endpoint);

  Limits limits_;
  Meter& meter_;
  Time now_{};
  std::vector<Slab> slabs_;
  std::vector<std::size_t> free_slabs_;
  Slots<Call> calls_;
  Outbox outbox_;
};

}  // namespace railyard::selftest::lst
