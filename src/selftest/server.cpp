// The task that answers bench clients, one on each partition.
#include <algorithm>
#include <array>
#include <memory>
#include <random>

#include "base/log.hpp"
#include "selftest/bench.hpp"
#include "selftest/session.hpp"

namespace railyard::selftest {
namespace {

/// A session's tag is its index, so the other tags follow.
constexpr std::uint64_t hello_tag = max_sessions;
constexpr Duration sweep_interval = std::chrono::seconds(1);

class Server final : public Task {
 public:
  Server(Node& node, unsigned partition)
      : partition_(partition),
        partitions_(node.partitions()),
        source_(node.allocate(Pattern::size, partition)),
        sink_(node.allocate(max_message_size, partition)),
        pattern_(source_),
        keys_(std::random_device{}()) {}

  State run(LoopEndpoint& endpoint) override {
    if (!listening_) return listen(endpoint);
    const std::span<const Event> events = endpoint.poll();
    if (!events.empty()) dispatch(endpoint, events);
    if (backlog_) flush_all(endpoint);
    if (memory_ != 0 && endpoint.now() >= next_sweep_) sweep(endpoint);
    return events.empty() ? State::idle : State::busy;
  }

 private:
  // A client's id ends in its partition. So one server gets all its hellos, whichever rails they
  // take.
  State listen(LoopEndpoint& endpoint) {
    for (unsigned client = partition_; client < max_partitions; client += partitions_) {
      const auto exposure = endpoint.expose({.portal = hello_portal,
                                             .match_bits = client,
                                             .ignore_bits = ~std::uint64_t{max_partitions - 1},
                                             .tag = hello_tag});
      if (exposure) continue;
      log::warn("the bench server did not start: {}", exposure.error().message);
      return State::done;
    }
    listening_ = true;
    return State::busy;
  }

  void dispatch(LoopEndpoint& endpoint, std::span<const Event> events) {
    const Time now = endpoint.now();
    while (!events.empty()) {
      const Event& first = events.front();
      std::size_t taken = 1;
      if (first.tag < max_sessions) {
        std::unique_ptr<Session>& session = sessions_[first.tag];
        taken = session->take(events, now);
        backlog_ |= !session->flush(endpoint);
        if (session->is_over()) release(session);
      } else if (first.tag == hello_tag && first.kind == EventKind::written) {
        greet(endpoint, first);
      }
      events = events.subspan(taken);
    }
  }

  void greet(LoopEndpoint& endpoint, const Event& event) {
    const Result<Hello> hello = Hello::decode(event.header_data);
    if (!hello) return refuse(endpoint, event, Reply::refused_plan);

    Session* session = find(event);
    if (hello->stage == Hello::Stage::leaving) {
      if (session) session->close(endpoint);
      return;
    }
    if (!session) session = open(endpoint, event, hello->plan);
    if (!session) return refuse(endpoint, event, Reply::refused_full);
    session->report(endpoint,
                    hello->stage == Hello::Stage::finished ? Reply::final_counts : Reply::progress);
  }

  Session* find(const Event& hello) const {
    const auto* found = std::ranges::find_if(sessions_, [&](const auto& session) {
      return session && session->serves(hello.peer, hello.match_bits);
    });
    return found == sessions_.end() ? nullptr : found->get();
  }

  Session* open(LoopEndpoint& endpoint, const Event& hello, const Plan& plan) {
    const std::size_t index =
        std::ranges::find(sessions_, std::unique_ptr<Session>()) - sessions_.begin();
    if (index == max_sessions || memory_ + Session::memory_for(plan) > max_session_memory) {
      return nullptr;
    }
    const Session::Names names{hello.peer, hello.match_bits, keys_(), index};
    auto session = std::make_unique<Session>(names, plan, pattern_, sink_);
    if (!session->open(endpoint)) return nullptr;
    memory_ += session->memory();
    sessions_[index] = std::move(session);
    return sessions_[index].get();
  }

  void release(std::unique_ptr<Session>& session) {
    memory_ -= session->memory();
    session.reset();
  }

  static void refuse(LoopEndpoint& endpoint, const Event& hello, Reply reason) {
    // If the queue is full, the client asks again.
    std::ignore = endpoint.put({.to = hello.peer,
                                .portal = report_portal,
                                .match_bits = hello.match_bits,
                                .header_data = static_cast<std::uint64_t>(reason),
                                .tag = unwatched_tag,
                                .timeout = control_timeout});
  }

  void flush_all(LoopEndpoint& endpoint) {
    backlog_ = !std::ranges::all_of(
        sessions_, [&](const auto& session) { return !session || session->flush(endpoint); });
  }

  /// Closes the sessions of clients that have vanished.
  void sweep(LoopEndpoint& endpoint) {
    for (const auto& session : sessions_) {
      if (session && session->has_expired(endpoint.now())) session->close(endpoint);
    }
    next_sweep_ = endpoint.now() + sweep_interval;
    endpoint.wake_at(next_sweep_);
  }

  unsigned partition_;
  unsigned partitions_;
  bool listening_ = false;
  bool backlog_ = false;    ///< Some session has answers that the endpoint had no room for.
  std::size_t memory_ = 0;  ///< Held by sessions, so zero when there are none.
  Time next_sweep_{};
  Buffer source_;
  Buffer sink_;
  Pattern pattern_;
  std::array<std::unique_ptr<Session>, max_sessions> sessions_;
  std::mt19937_64 keys_;
};

}  // namespace

void serve_bench(Node& node) {
  for (unsigned partition = 0; partition < node.partitions(); ++partition) {
    node.spawn(std::make_unique<Server>(node, partition), partition);
  }
}

}  // namespace railyard::selftest
