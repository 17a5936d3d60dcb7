// Unverified puts and gets. A request's tag is the time when it was sent.
#include <algorithm>

#include "selftest/traffic.hpp"

namespace railyard::selftest {
namespace {

template <class Request>
class StreamTraffic final : public Traffic {
 public:
  StreamTraffic(const TrafficSetup& setup, Tally& tally)
      : setup_(setup), tally_(tally), sample_stride_(setup.plan.inflight > batch_size ? 61 : 1) {}

  void aim(std::uint64_t key, Time /*now*/) override {
    for (Request& request : batch_) prepare(request, setup_, key);
  }

  void send(LoopEndpoint& endpoint) override {
    const std::uint64_t now = endpoint.now().time_since_epoch().count();
    while (const std::size_t count =
               std::min(batch_size, setup_.plan.inflight - tally_.unfinished)) {
      const std::span batch(batch_.data(), count);
      [[maybe_unused]] std::uint64_t sequence = tally_.sent;
      for (Request& request : batch) {
        request.tag = now;
        if constexpr (!is_get) request.header_data = sequence++;
      }
      const std::size_t accepted = submit(endpoint, batch);
      tally_.sent += accepted;
      tally_.unfinished += accepted;
      if (accepted < count) break;
    }
  }

  std::size_t take(std::span<const Event> events, Time now) override {
    std::size_t count = 0;
    std::size_t failed = 0;
    for (; count < events.size() && events[count].tag != control_tag; ++count) {
      const Event& event = events[count];
      if (event.status != Status::ok) [[unlikely]] {
        tally_.fail(event.status);
        ++failed;
      } else if (is_get && event.length != setup_.plan.size) [[unlikely]] {
        ++tally_.landed.corrupt;
      }
    }
    tally_.unfinished -= count;
    tally_.succeeded.deliver(count - failed, now);
    if (is_get) tally_.landed.deliver(count - failed, now);
    sample(events.first(count), now);
    return count;
  }

  bool is_drained() const override { return tally_.unfinished == 0; }

 private:
  static constexpr bool is_get = std::is_same_v<Request, Get>;

  void sample(std::span<const Event> events, Time now) {
    for (; next_sample_ < events.size(); next_sample_ += sample_stride_) {
      const Event& event = events[next_sample_];
      if (event.status == Status::ok) tally_.latencies.record(now - Time(Duration(event.tag)));
    }
    next_sample_ -= events.size();
  }

  TrafficSetup setup_;
  Tally& tally_;
  std::size_t sample_stride_;  ///< A prime, so that it does not keep step with the batches.
  std::size_t next_sample_ = 0;
  std::array<Request, batch_size> batch_{};
};

}  // namespace

std::unique_ptr<Traffic> make_stream_traffic(const TrafficSetup& setup, Tally& tally) {
  if (setup.plan.test == BenchTest::get) return std::make_unique<StreamTraffic<Get>>(setup, tally);
  return std::make_unique<StreamTraffic<Put>>(setup, tally);
}

}  // namespace railyard::selftest
