#include "selftest/stock_bench.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/nid4.hpp"
#include "selftest/lst/caller.hpp"
#include "selftest/lst/console.hpp"

namespace railyard::selftest {
namespace {

constexpr Duration asking_limit = std::chrono::seconds(5);
constexpr Duration parting_limit = std::chrono::milliseconds(300);  // Of each step after a stop.
constexpr std::uint32_t default_stock_inflight = 256;

// A stock server logs an error if its session ends before it has tidied up after its last reply.
constexpr Duration tidying_time = std::chrono::milliseconds(100);

Result<lst::TestPlan> translate(const BenchOptions& options, const Plan& plan, unsigned clients) {
  const auto refuse = [&](std::string_view rule) {
    return failure("{} is a stock node, and with its lnet_selftest {}", options.to, rule);
  };
  if (options.plant != Plant::none) return refuse("no message can be planted");
  if (options.inflight > lst::max_concurrency) {
    return refuse(fmt::format("inflight is at most {}", lst::max_concurrency));
  }
  lst::TestPlan test{.timeout = options.timeout,
                     .concurrency = clients * options.inflight.value_or(
                                                  std::min(plan.inflight, default_stock_inflight)),
                     .destinations = {options.to}};
  if (plan.test == BenchTest::latency) {
    if (plan.size <= lst::message_size) return test;
    return refuse(fmt::format("a ping has {} bytes: use put or get for more", lst::message_size));
  }
  test.service = lst::Service::brw;
  test.direction = plan.test == BenchTest::put ? lst::Direction::write : lst::Direction::read;
  test.check = plan.verify ? lst::Check::full : lst::Check::none;
  test.length = static_cast<std::uint32_t>(plan.size);
  if (lst::is_valid_bulk(test.direction, test.check, test.length)) return test;
  return refuse("the size must be a multiple of 8, and not 0");
}

std::string printable(const lst::Name& name) {
  std::string text(name.begin(), std::ranges::find(name, '\0'));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

/// A stock node serves only while it is in a session. All benches use the same one, so that they
/// can overlap, and one that was killed does not keep the next out.
class StockSession {
 public:
  StockSession(Node& node, const BenchOptions& options, const std::stop_token& stop)
      : console_(node, options.to),
        to_(options.to),
        patience_{std::max(options.timeout, asking_limit), stop} {}

  Result<> open(const lst::TestPlan& test) {
    const auto made = call(lst::MakeSession{.session = id_, .name = {"railctl bench"}});
    if (made && made->status == lst::Code::busy) {
      return failure("{} is busy with the lst session \"{}\"", to_, printable(made->name));
    }
    if (Result<> accepted = check(made); !accepted) return accepted;
    keep_alive_interval_ = std::chrono::seconds(std::clamp(made->timeout_seconds / 4, 1U, 25U));

    Result<> added = check(call(lst::AddTest{.session = id_,
                                             .batch = 1,
                                             .test = test.service,
                                             .loops = static_cast<std::int32_t>(test.concurrency),
                                             .concurrency = 1}));
    if (!added) close();
    return added;
  }

  template <class T>
  T await(std::future<T>& future) {
    while (future.wait_for(keep_alive_interval_) != std::future_status::ready) {
      std::ignore = call(lst::Debug{.session = id_});
    }
    return future.get();
  }

  /// False if the peer is silent, or has lost the session.
  bool close() {
    std::this_thread::sleep_for(tidying_time);
    patience_ = {patience_.stop.stop_requested() ? parting_limit : asking_limit};
    return check(call(lst::RemoveSession{.session = id_})).has_value();
  }

 private:
  template <class Request>
  lst::Console::Answer<typename Request::Reply> call(const Request& request) {
    return console_.call(lst::Message<Request>{request}, patience_);
  }

  template <class Reply>
  Result<> check(const lst::Console::Answer<Reply>& reply) const {
    if (!reply) return failure("the lnet_selftest of {} gave no answer: {}", to_, reply.error());
    if (reply->status == lst::Code::ok) return {};
    return failure("the lnet_selftest of {} refused the test: {}", to_,
                   errno_text(static_cast<int>(reply->status)));
  }

  const lst::SessionId id_{to_nid4(Nid::loopback()), lst::railyard_mark};
  lst::Console console_;
  Nid to_;
  lst::Console::Patience patience_;
  Duration keep_alive_interval_{};
};

/// One partition's share of the test.
class StockClient final : public Task {
 public:
  StockClient(Node& node, unsigned partition, unsigned clients, std::shared_ptr<lst::Test> test,
              double seconds, std::stop_token stop)
      : test_(std::move(test)),
        length_(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds))),
        stop_(std::move(stop)),
        memory_(node, partition),
        caller_(memory_, meter_, [this](const lst::Completion& rpc) { count(rpc); }) {
    caller_.start(test_, partition, clients);
  }

  ~StockClient() override {
    if (!is_done_) promise_.set_value(failure("the node stopped during the test"));
  }

  std::future<Result<Outcome>> outcome() { return promise_.get_future(); }

  State run(LoopEndpoint& endpoint) override {
    now_ = endpoint.now();
    if (start_ == Time{}) start_ = now_;
    if (stop_.stop_requested()) last_moment_ = std::min(last_moment_, now_ + parting_limit);
    if (end_ == Time{} && (now_ >= start_ + length_ || stop_.stop_requested())) {
      end_ = now_;
      tally_.landed.extend_gap(now_);
      test_->order = lst::Test::Order::finish;
    }
    const bool is_busy = caller_.run(endpoint, endpoint.poll());
    if (caller_.active_units() == 0 || now_ >= last_moment_) return conclude();
    return is_busy ? State::busy : State::idle;
  }

 private:
  void count(const lst::Completion& rpc) {
    ++tally_.sent;
    if (rpc.status != Status::ok) return tally_.fail(rpc.status);
    tally_.landed.deliver(1, now_);
    if (rpc.is_corrupt) ++tally_.landed.corrupt;
    tally_.latencies.record(now_ - rpc.start);
  }

  State conclude() {
    tally_.sent += caller_.active_units();
    tally_.fail(Status::cancelled, caller_.active_units());
    const Deliveries deliveries = tally_.landed;
    const Time end = std::max({start_, end_, tally_.landed.last()});
    is_done_ = true;
    promise_.set_value(Outcome{std::move(tally_), deliveries, start_, end});
    return State::done;
  }

  lst::Meter meter_;
  std::shared_ptr<lst::Test> test_;
  Duration length_;
  std::stop_token stop_;
  lst::BulkMemory memory_;
  lst::Caller caller_;
  Tally tally_;
  std::promise<Result<Outcome>> promise_;
  bool is_done_ = false;
  Time now_{};
  Time start_{};
  Time end_{};
  Time last_moment_ = Time::max();
};

}  // namespace

Result<bool> is_stock(Node& node, const Nid& peer, const std::stop_token& stop) {
  if (peer.is_large()) return false;  // lst has no room for such a NID.
  const auto is_railyard = lst::Console(node, peer).is_railyard({asking_limit, stop});
  if (is_railyard) return !*is_railyard;
  switch (is_railyard.error()) {
    case Status::cancelled:
      return failure("the test was stopped before it began");
    case Status::no_route:
    case Status::invalid:
      return failure("this node cannot send to {}: {}", peer, is_railyard.error());
    default:
      return failure(
          "{} does not answer: is it running, and are its rails connected? Railyard needs "
          "selftest = true, and stock LNet needs lnet_selftest loaded",
          peer);
  }
}

Result<std::vector<Outcome>> run_stock_clients(Node& node, const BenchOptions& options,
                                               const Plan& plan, const std::stop_token& stop) {
  const unsigned count = plan.test == BenchTest::latency ? 1 : node.partitions();
  Result<lst::TestPlan> translated = translate(options, plan, count);
  if (!translated) return failure(translated);
  const auto test = std::make_shared<lst::Test>(*std::move(translated));
  test->arm();

  StockSession session(node, options, stop);
  if (const Result<> opened = session.open(test->plan); !opened) return failure(opened);

  // Making a client takes milliseconds, so none starts until all are made.
  std::vector<std::unique_ptr<StockClient>> clients;
  std::vector<std::future<Result<Outcome>>> futures;
  for (unsigned i = 0; i < count; ++i) {
    clients.push_back(std::make_unique<StockClient>(node, i, count, test, options.seconds, stop));
    futures.push_back(clients.back()->outcome());
  }
  for (unsigned i = 0; i < count; ++i) node.spawn(std::move(clients[i]), i);

  std::vector<Outcome> outcomes;
  for (auto& future : futures) {
    Result<Outcome> outcome = session.await(future);
    if (!outcome) return failure(outcome);
    outcomes.push_back(*std::move(outcome));
  }
  outcomes.front().peer_lost = !session.close() && !stop.stop_requested();
  return outcomes;
}

}  // namespace railyard::selftest
