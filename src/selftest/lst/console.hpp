// Asks one node's framework, as an lst console does. Its calls block, so keep it off poll loops.
#pragma once

#include <stop_token>
#include <utility>

#include "base/secret.hpp"
#include "railyard/node.hpp"
#include "selftest/lst/codec.hpp"

namespace railyard::selftest::lst {

class Console {
 public:
  struct Patience {
    Duration limit;
    std::stop_token stop{};  ///< Ends the wait with `cancelled`.
  };

  template <class T>
  using Answer = tl::expected<T, Status>;

  Console(Node& node, const Nid& peer) : node_(node), peer_(peer) {}

  /// Fills in the request's ids. The peer may fetch `bulk`. A garbled reply is `invalid`.
  template <class Request>
  Answer<typename Request::Reply> call(Message<Request> request, const Patience& patience,
                                       MutableBytes bulk = {}) {
    Exchange exchange{.service = Request::service, .reply_id = ids_.next(), .bulk = bulk};
    request.body.reply_id = exchange.reply_id;
    if constexpr (requires { request.body.bulk_id; }) request.body.bulk_id = exchange.bulk_id();
    encode(request, exchange.request);
    if (const Status status = perform(exchange, patience); status != Status::ok) {
      return tl::unexpected(status);
    }
    const auto reply = decode<typename Request::Reply>(exchange.reply);
    if (!reply) return tl::unexpected(Status::invalid);
    return reply->body;
  }

  /// Whether the peer is Railyard, rather than stock lnet_selftest. To a stock node, the question
  /// is an ordinary debug request.
  Answer<bool> is_railyard(const Patience& patience);

 private:
  struct Exchange {
    Service service;
    std::uint64_t reply_id;
    MutableBytes bulk{};
    bool is_marked = false;  ///< First the request, and then the reply.
    Encoded request{};
    Encoded reply{};

    std::uint64_t bulk_id() const { return reply_id + 1; }
  };

  Status perform(Exchange& exchange, const Patience& patience);
  bool send(Endpoint& endpoint, Exchange& exchange, Duration timeout) const;

  Node& node_;
  Nid peer_;
  Secret ids_ = Secret::random();
};

}  // namespace railyard::selftest::lst
