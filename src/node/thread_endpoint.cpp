#include "node/thread_endpoint.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <variant>

#include "cpt/doorbell.hpp"
#include "cpt/ring.hpp"
#include "lnet/client.hpp"

namespace railyard::node {
namespace {

constexpr std::size_t ring_size = 4096;

// An answer from a neighbour comes sooner than a sleeping thread could wake.
constexpr Duration spin_time = std::chrono::microseconds(50);

struct Expose {
  const Exposure* exposure;
  Result<ExposureId>* result;
};

struct Close {};

using Command = std::variant<Put, Get, Expose, ExposureId, Close>;

struct Channel {
  cpt::Ring<Command> commands{ring_size};
  cpt::Ring<Event> events{ring_size};
  cpt::Doorbell doorbell;                        // the application's
  std::atomic<bool> has_answered = false;        // the last Expose
  std::atomic<bool> events_are_blocked = false;  // the loop waits for room in `events`
  std::atomic<bool> is_closed = false;
};

/// The poll loop's end.
class Relay final : public Task {
 public:
  explicit Relay(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  ~Relay() override {
    channel_->is_closed = true;
    channel_->doorbell.ring();
  }

  State run(LoopEndpoint& endpoint) override {
    const std::span<const Command> commands = channel_->commands.peek();
    for (const Command& command : commands) {
      std::visit([&](const auto& each) { carry_out(endpoint, each); }, command);
    }
    channel_->commands.release(commands.size());
    if (is_closing_) return State::done;
    return pass_events(endpoint) || !commands.empty() ? State::busy : State::idle;
  }

 private:
  // The application's end keeps within the endpoint's limit, so these are never refused.
  static void carry_out(Endpoint& endpoint, const Put& put) { std::ignore = endpoint.put(put); }
  static void carry_out(Endpoint& endpoint, const Get& get) { std::ignore = endpoint.get(get); }
  static void carry_out(Endpoint& endpoint, ExposureId id) { endpoint.withdraw(id); }
  void carry_out(Endpoint& /*endpoint*/, Close /*close*/) { is_closing_ = true; }

  void carry_out(Endpoint& endpoint, const Expose& expose) {
    *expose.result = endpoint.expose(*expose.exposure);
    channel_->has_answered = true;
    channel_->doorbell.ring();
  }

  bool pass_events(Endpoint& endpoint) {
    if (unpassed_.empty()) unpassed_ = endpoint.poll();
    if (unpassed_.empty()) return false;
    while (!unpassed_.empty() && channel_->events.push(unpassed_.front()))
      unpassed_ = unpassed_.subspan(1);
    if (!unpassed_.empty()) channel_->events_are_blocked = true;
    if (!channel_->events.publish()) return false;
    channel_->doorbell.ring();
    return true;
  }

  std::shared_ptr<Channel> channel_;
  std::span<const Event> unpassed_;
  bool is_closing_ = false;
};

/// The application's end.
class RemoteEndpoint final : public ThreadEndpoint {
 public:
  RemoteEndpoint(std::shared_ptr<Channel> channel, cpt::Partition& partition)
      : channel_(std::move(channel)), partition_(partition) {}

  ~RemoteEndpoint() override {
    if (!channel_->is_closed) command(Close{});
    await(Duration::max(), [this] { return channel_->is_closed.load(); });
  }

  Result<ExposureId> expose(const Exposure& exposure) override {
    Result<ExposureId> result;
    channel_->has_answered = false;
    command(Expose{&exposure, &result});
    await(Duration::max(), [this] { return channel_->has_answered.load(); });
    return result;
  }

  void withdraw(ExposureId id) override { command(id); }
  std::size_t put(std::span<const Put> batch) override { return submit(batch); }
  std::size_t get(std::span<const Get> batch) override { return submit(batch); }

  std::span<const Event> poll() override {
    if (lent_ != 0) give_back_events();
    const std::span<const Event> events = channel_->events.peek();
    lent_ = events.size();
    outstanding_ -= std::ranges::count_if(events, [](const Event& event) {
      return event.kind == EventKind::put_done || event.kind == EventKind::get_done;
    });
    return events;
  }

  std::span<const Event> wait(Duration timeout) override {
    std::span<const Event> events;
    await(timeout, [&] { return !(events = poll()).empty(); });
    return events;
  }

 private:
  template <class Request>
  std::size_t submit(std::span<const Request> batch) {
    const std::size_t most = std::min(batch.size(), lnet::Client::max_outstanding - outstanding_);
    std::size_t accepted = 0;
    while (accepted < most && channel_->commands.push(batch[accepted])) ++accepted;
    outstanding_ += accepted;
    if (channel_->commands.publish()) partition_.wake();
    return accepted;
  }

  // The loop takes commands whatever else is blocked, so room comes soon.
  void command(const Command& command) {
    while (!channel_->commands.push(command)) std::this_thread::yield();
    channel_->commands.publish();
    partition_.wake();
  }

  void give_back_events() {
    channel_->events.release(std::exchange(lent_, 0));
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (channel_->events_are_blocked && channel_->events_are_blocked.exchange(false))
      partition_.wake();
  }

  void await(Duration timeout, const auto& is_ready) {
    if (is_ready()) return;
    const Time start = std::chrono::steady_clock::now();
    for (Duration waited{}; waited < timeout; waited = std::chrono::steady_clock::now() - start) {
      const bool is_sleepy = waited > spin_time;
      if (is_sleepy) channel_->doorbell.arm();
      if (is_ready()) return channel_->doorbell.disarm();
      if (is_sleepy) channel_->doorbell.sleep(std::min(timeout - waited, max_timeout));
    }
    is_ready();
  }

  std::shared_ptr<Channel> channel_;
  cpt::Partition& partition_;
  std::size_t lent_ = 0;  // events that the last poll() returned
  std::size_t outstanding_ = 0;
};

}  // namespace

std::pair<std::unique_ptr<ThreadEndpoint>, std::unique_ptr<Task>> make_thread_endpoint(
    cpt::Partition& partition) {
  const auto channel = std::make_shared<Channel>();
  return {std::make_unique<RemoteEndpoint>(channel, partition), std::make_unique<Relay>(channel)};
}

}  // namespace railyard::node
