// The task that answers ping and brw, one on each partition. Like a stock node, it does not ask
// which session a client is in.
#include <algorithm>
#include <vector>

#include "selftest/lst/rpc_server.hpp"
#include "selftest/lst/station.hpp"

namespace railyard::selftest::lst {
namespace {

constexpr std::size_t max_write_memory = 256 << 20;  // For the writes that are being checked.
constexpr Duration spare_lifetime = std::chrono::seconds(10);

class TestServer final : public RpcServer {
 public:
  explicit TestServer(std::shared_ptr<Station> station)
      : RpcServer({Service::brw, Service::ping}, {.slab_size = 512, .max_calls = 16384},
                  station->meter),
        station_(std::move(station)) {}

 private:
  void serve(Call& call, Service service, Bytes request) override {
    service == Service::ping ? serve_ping(call, request) : serve_brw(call, request);
  }

  template <class Request>
  void answer(Call& call, const Message<Request>& request, typename Request::Reply body) {
    const std::uint32_t features = is_understood(request) ? request.features : known_features;
    reply(call, request.body.reply_id, Message<typename Request::Reply>{body, features});
  }

  void serve_ping(Call& call, Bytes bytes) {
    const auto request = decode<Ping>(bytes);
    if (!request || request->body.magic != ping_magic) return;
    answer(call, *request,
           {.status = is_understood(*request) ? Code::ok : Code::protocol,
            .sequence = request->body.sequence});
  }

  void serve_brw(Call& call, Bytes bytes) {
    const auto request = decode<Brw>(bytes);
    if (!request) return;
    const Brw& brw = request->body;
    if (!is_understood(*request)) return answer(call, *request, {Code::protocol});
    if (!is_valid_bulk(brw.direction, brw.check, brw.length) ||
        ((request->features & byte_lengths) == 0 && brw.length % page_size != 0)) {
      return answer(call, *request, {Code::invalid});
    }
    if (brw.direction == Direction::read) {
      // The client waits for both, in either order.
      push(call, brw.bulk_id, Bytes(station_->memory.source).first(brw.length));
      return answer(call, *request, {Code::ok});
    }
    std::ranges::copy(bytes, call.message.begin());
    if (brw.check == Check::none) {
      return fetch(call, brw.bulk_id, MutableBytes(station_->memory.unchecked).first(brw.length));
    }
    ++call.holds;
    waiting_.push_back(&call);
  }

  void fetch_to_check(Call& call, const Brw& brw) {
    call.sink = sinks_.take(brw.length);
    last_sink_use_ = now();
    poison(call.sink.first(brw.length), brw.check);
    fetch(call, brw.bulk_id, call.sink.first(brw.length));
  }

  void on_fetched(Call& call, std::size_t length) override {
    const Message<Brw> request = *decode<Brw>(call.message);
    const Brw& brw = request.body;
    if (call.has_failed) {
      drop_waiting(call.peer);
    } else {
      const bool intact =
          length == brw.length && (brw.check == Check::none ||
                                   is_intact(call.sink.first(length), brw.check, request.order));
      answer(call, request, {intact ? Code::ok : Code::bad_data});
    }
    if (brw.check != Check::none) sinks_.give_back(std::move(call.sink));
  }

  // Each write of a dead client would hold a sink for a whole time-out.
  void drop_waiting(const Nid& peer) {
    std::erase_if(waiting_, [&](Call* call) {
      if (call->peer != peer) return false;
      call->has_failed = true;
      release(*call);
      return true;
    });
  }

  bool end_turn(LoopEndpoint& endpoint) override {
    if (sinks_.spare() != 0 && now() >= next_trim_) trim(endpoint);
    return !waiting_.empty() && fetch_some();
  }

  bool fetch_some() {
    auto next = waiting_.begin();
    for (std::size_t poisoned = 0; next != waiting_.end() && poisoned < poison_per_turn; ++next) {
      const Brw brw = decode<Brw>((*next)->message)->body;
      if (!sinks_.has_room_for(brw.length)) break;
      poisoned += brw.length;
      fetch_to_check(**next, brw);
      release(**next);
    }
    const bool has_fetched = next != waiting_.begin();
    waiting_.erase(waiting_.begin(), next);
    return has_fetched;
  }

  void trim(LoopEndpoint& endpoint) {
    next_trim_ = last_sink_use_ + spare_lifetime;
    if (now() >= next_trim_) return sinks_.free_spares();
    endpoint.wake_at(next_trim_);
  }

  std::shared_ptr<Station> station_;
  SinkPool sinks_{max_write_memory};
  std::vector<Call*> waiting_;  ///< Writes that have no sink yet.
  Time last_sink_use_{};
  Time next_trim_{};
};

}  // namespace

std::unique_ptr<Task> make_test_server(std::shared_ptr<Station> station) {
  return std::make_unique<TestServer>(std::move(station));
}

}  // namespace railyard::selftest::lst
