// The task that runs one partition's share of a test, from the first Hello to the last.
#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <stop_token>

#include "selftest/traffic.hpp"

namespace railyard::selftest {

/// What one partition saw.
struct Outcome {
  Tally tally;
  Deliveries deliveries;  ///< From whichever side the data landed on.
  Time start;
  Time end;
  bool peer_lost = false;
};

class Client final : public Task {
 public:
  /// The clients of one test share `stop`. One that cannot start requests it, and then the error of
  /// any other that has not started is empty.
  Client(Node& node, unsigned partition, const BenchOptions& options, const Plan& plan,
         std::stop_source stop);
  ~Client() override;

  std::future<Result<Outcome>> outcome() { return promise_.get_future(); }

  State run(LoopEndpoint& endpoint) override;

 private:
  enum class Phase : std::uint8_t {
    starting,
    calling,   ///< Until the server opens a session.
    sending,   ///< For the length of the test.
    draining,  ///< Until nothing is in flight.
    settling,  ///< Until the server has counted all that was sent.
    leaving,   ///< Until the server knows.
    done,
  };

  void begin(LoopEndpoint& endpoint);
  void enter(Phase phase, Time now, Duration limit);
  void advance(Time now);
  void tick(LoopEndpoint& endpoint);
  void say_hello(LoopEndpoint& endpoint);
  void take_hello_done(Status status, Time now);
  void take_reply(const Event& event, Time now);
  void give_up(Error error);
  void conclude();
  bool is_settled() const;
  Deliveries server_deliveries() const;

  Buffer source_;
  Buffer landing_;
  TrafficSetup setup_;
  Tally tally_;
  std::unique_ptr<Traffic> traffic_;
  std::stop_source stop_;
  std::promise<Result<Outcome>> promise_;
  std::uint64_t id_;

  Phase phase_ = Phase::starting;
  Time entered_{};   ///< When this phase began,
  Time deadline_{};  ///< and when it ends at the latest.
  Time next_tick_{};
  Time start_{};
  Time end_{};

  bool hello_due_ = false;
  bool hello_in_flight_ = false;
  bool said_goodbye_ = false;
  bool awaiting_reply_ = false;
  bool has_final_counts_ = false;
  Report::Encoded reply_{};
  std::uint64_t key_ = 0;
  std::map<std::uint64_t, Deliveries> reports_;  ///< The latest under each key.
};

}  // namespace railyard::selftest
