// The rules of lst's sessions, batches and tests, as a node follows them for a console.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "selftest/lst/codec.hpp"
#include "selftest/lst/test.hpp"

namespace railyard::selftest::lst {

inline constexpr std::chrono::seconds session_timeout(100);

// What a console can make a node hold. Tests of ended sessions count until they have stopped.
inline constexpr std::size_t max_tests = 1024;
inline constexpr std::size_t max_destinations = 4096;  ///< Of one test.
inline constexpr std::size_t max_units = 65536;
inline constexpr std::size_t max_read_memory = 1024 << 20;  ///< For the units that check reads.

/// A node is in at most one session. This does no I/O and reads no clock.
class Sessions {
 public:
  /// Gets each test whose units are to start.
  using Launch = std::function<void(const std::shared_ptr<Test>&)>;

  explicit Sessions(Launch launch) : launch_(std::move(launch)) {}

  /// `destinations` is the list that goes with an AddTest. Statistics get only the session's
  /// counts.
  template <class Request>
  Message<typename Request::Reply> answer(const Message<Request>& request, Time now,
                                          Bytes destinations = {}) {
    expire(now);
    Message<typename Request::Reply> reply;
    if (is_compatible(request)) {
      reply.body.status = obey(request, reply.body, Context{now, destinations});
      if (current_) reply.features = current_->features;
    } else {
      reply.body.status = Code::protocol;
    }
    if (current_) {
      reply.body.session = current_->id;
      current_->deadline = now + session_timeout;
    }
    return reply;
  }

  /// How much of the console's list of destinations `answer` needs. Zero if it needs none.
  std::size_t list_size(const Message<AddTest>& request);

  /// Ends the session if its console has been silent for too long.
  void expire(Time now);

  /// When to call `expire`.
  Time deadline() const { return current_ ? current_->deadline : Time::max(); }

 private:
  /// A test that this node only serves has no units.
  using Batch = std::vector<std::shared_ptr<Test>>;

  struct Session {
    SessionId id;
    Name name;
    std::uint32_t features;
    Time start;
    Time deadline{};
    std::uint64_t holders = 1;  ///< Each MakeSession needs its RemoveSession.
    std::map<std::uint64_t, Batch> batches{};
  };

  struct Context {
    Time now;
    Bytes destinations;
  };

  template <class Request>
  bool is_compatible(const Message<Request>& request) const {
    if constexpr (std::is_same_v<Request, MakeSession> || std::is_same_v<Request, Debug>) {
      return is_understood(request);
    }
    return is_understood(request) && (!current_ || current_->features == request.features);
  }

  Code obey(const Message<Debug>& request, DebugReply& reply, const Context& context);
  Code obey(const Message<MakeSession>& request, MakeSessionReply& reply, const Context& context);
  Code obey(const Message<RemoveSession>& request, Verdict& reply, const Context& context);
  Code obey(const Message<AddTest>& request, Verdict& reply, const Context& context);
  Code obey(const Message<ControlBatch>& request, ControlBatchReply& reply, const Context& context);
  Code obey(const Message<Statistics>& request, StatisticsReply& reply, const Context& context);

  bool is_current(const SessionId& id) const { return current_ && current_->id == id; }
  Code admit(const Message<AddTest>& request);
  bool has_room_for(const TestPlan& plan, std::size_t destinations);
  void run(const Batch& batch);
  void end();
  void bury_zombies();

  Launch launch_;
  std::optional<Session> current_;
  std::vector<Batch> zombies_;  ///< For each ended session, the tests that had yet to stop.
};

}  // namespace railyard::selftest::lst
