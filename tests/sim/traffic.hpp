// Loads for simulated hosts, which check what they move.
#pragma once

#include <deque>
#include <vector>

#include "sim/host.hpp"

namespace railyard::sim {

/// Puts and gets of every size from one host to another, from and to any partition. Each must
/// complete once and arrive once, intact. Memory is freed at completion, so a late use of it shows.
class MixedTraffic {
 public:
  /// `count` messages, at random times over `period`.
  MixedTraffic(Host& from, Host& to, unsigned count, Duration period);

  bool is_complete() const { return completed_ == messages_.size(); }

  /// Every message succeeded.
  void expect_exactly_once() const;

  /// Whatever failed, nothing came twice or damaged, and nothing came that was said not to be sent.
  void expect_honest_outcomes() const;

  /// Call it after the receiver has restarted.
  void expose();

 private:
  struct Message {
    bool is_put = false;
    bool wants_ack = false;
    std::uint32_t size = 0;
    std::uint32_t source = 0;  // where in the noise its bytes come from
    std::uint32_t slot = 0;    // where in the inbox a put goes
    std::vector<std::byte> memory{};
    std::vector<iovec> segments{};
    Status status = Status::ok;
    unsigned completions = 0;
    unsigned arrivals = 0;
    bool is_damaged = false;
  };

  void send(std::size_t index);
  Memory scatter(Message& message);
  void on_completion(const Event& event);
  void on_arrival(const Event& event);

  Host& from_;
  Host& to_;
  std::uint64_t match_bits_;
  std::vector<User*> senders_;
  std::deque<Message> messages_;
  std::vector<std::byte> inbox_;
  std::size_t completed_ = 0;
};

/// Keeps puts of one size in flight until it is stopped.
class Flood {
 public:
  Flood(Host& from, Host& to, std::uint32_t size, unsigned in_flight);

  void stop() { is_stopped_ = true; }

  /// Runs the world for `time`, and returns the payload delivered meanwhile, in Gb/s.
  double measure(Duration time);

  std::uint64_t sent = 0;
  std::uint64_t delivered = 0;
  std::uint64_t failed = 0;
  Duration longest_gap{};

 private:
  void send();

  World& world_;
  User& sender_;
  Put put_;
  std::vector<std::byte> sink_;
  Time last_delivery_{};
  bool is_stopped_ = false;
};

/// Random bytes, the same in every run: twice the largest message.
std::span<std::byte> noise();

}  // namespace railyard::sim
