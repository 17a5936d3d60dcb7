// The task that answers a console: it carries requests to the session's rules, and replies back.
#include <algorithm>

#include "selftest/lst/rpc_server.hpp"
#include "selftest/lst/session.hpp"
#include "selftest/lst/station.hpp"

namespace railyard::selftest::lst {
namespace {

class Framework final : public RpcServer {
 public:
  explicit Framework(const Stations& stations)
      : RpcServer({Service::debug, Service::make_session, Service::remove_session, Service::batch,
                   Service::add_test, Service::statistics},
                  {.slab_size = 8, .max_calls = 256}, stations.front()->meter),
        stations_(stations),
        sessions_([this](const std::shared_ptr<Test>& test) { launch(test); }) {}

 private:
  void serve(Call& call, Service service, Bytes request) override {
    switch (service) {
      case Service::debug:
        return answer<Debug>(call, request);
      case Service::make_session:
        return answer<MakeSession>(call, request);
      case Service::remove_session:
        return answer<RemoveSession>(call, request);
      case Service::batch:
        return answer<ControlBatch>(call, request);
      case Service::statistics:
        return answer<Statistics>(call, request);
      default:
        return add_test(call, request);
    }
  }

  template <class Request>
  void answer(Call& call, Bytes bytes, Bytes destinations = {}) {
    const auto request = decode<Request>(bytes);
    if (!request) return;
    auto message = sessions_.answer(*request, now(), destinations);
    if constexpr (std::is_same_v<Request, Statistics>) {
      if (message.body.status == Code::ok) add_counts(message.body);
    }
    reply(call, request->body.reply_id, message);
  }

  void add_counts(StatisticsReply& statistics) const {
    for (const auto& station : stations_) {
      station->meter.add_to(statistics.rpcs, statistics.traffic);
    }
  }

  void add_test(Call& call, Bytes bytes) {
    const auto request = decode<AddTest>(bytes);
    const std::size_t list_size = request ? sessions_.list_size(*request) : 0;
    if (list_size == 0) return answer<AddTest>(call, bytes);
    std::ranges::copy(bytes, call.message.begin());
    call.sink = Sink(list_size);
    fetch(call, request->body.bulk_id, call.sink.first(list_size));
  }

  void on_fetched(Call& call, std::size_t length) override {
    answer<AddTest>(call, call.message, call.sink.first(length));
    call.sink = {};
  }

  void launch(const std::shared_ptr<Test>& test) {
    for (unsigned partition = 0; partition < stations_.size(); ++partition) {
      if (!stations_[partition]->to_start.add(test)) continue;
      notify(Nid::loopback(), framework_portal, doorbell_of(partition));
    }
  }

  bool end_turn(LoopEndpoint& endpoint) override {
    sessions_.expire(now());
    if (sessions_.deadline() != alarm_) endpoint.wake_at(alarm_ = sessions_.deadline());
    return false;
  }

  Stations stations_;
  Sessions sessions_;
  Time alarm_ = Time::max();
};

}  // namespace

std::unique_ptr<Task> make_framework(const Stations& stations) {
  return std::make_unique<Framework>(stations);
}

}  // namespace railyard::selftest::lst
