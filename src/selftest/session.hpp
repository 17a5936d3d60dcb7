// The server's side of one client partition's test.
#pragma once

#include <boost/circular_buffer.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

#include "selftest/protocol.hpp"
#include "selftest/verifier.hpp"

namespace railyard::selftest {

/// The tag of a put whose completion nobody waits for.
inline constexpr std::uint64_t unwatched_tag = ~std::uint64_t{0};

/// Owned by the server task of one partition.
class Session {
 public:
  struct Names {
    Nid client;
    std::uint64_t id = 0;
    std::uint64_t key = 0;
    std::uint64_t tag = 0;  ///< Of the events that belong to this session.
  };

  /// `sink` takes the payloads that are not verified. All sessions share it and the pattern.
  Session(const Names& names, const Plan& plan, Pattern pattern, MutableBytes sink);

  /// About how much a session for `plan` allocates.
  static std::size_t memory_for(const Plan& plan);
  std::size_t memory() const { return memory_for(plan_); }

  /// False if there is no memory, or no room for the exposure.
  bool open(LoopEndpoint& endpoint);
  void close(LoopEndpoint& endpoint);

  bool serves(const Nid& client, std::uint64_t id) const {
    return !closing_ && names_.id == id && names_.client == client;
  }
  bool has_expired(Time now) const { return now - heard_ > session_lease; }

  /// Closed, and none of its memory is in use.
  bool is_over() const { return !exposed_ && !reporting_; }

  /// Replies to a Hello, unless the last reply is still on its way. The client will ask again.
  void report(LoopEndpoint& endpoint, Reply reply);

  /// Handles at least the first event, which is this session's, and returns how many.
  std::size_t take(std::span<const Event> events, Time now);

  /// Sends the answers that are owed. False if the endpoint had no room for all.
  bool flush(LoopEndpoint& endpoint);

 private:
  std::size_t count_run(std::span<const Event> events, Time now);
  std::size_t answer_run(std::span<const Event> events, Time now);
  bool is_arrival(const Event& event) const {
    return event.tag == names_.tag && event.kind == EventKind::written &&
           event.status == Status::ok && !event.unlinked;
  }

  Names names_;
  Plan plan_;
  Pattern pattern_;
  std::unique_ptr<std::byte, decltype(&std::free)> slots_;
  MutableBytes landing_;
  Verifier verifier_;
  DeliveryMeter meter_;
  boost::circular_buffer<Put> answers_;
  Report::Encoded report_{};
  ExposureId exposure_{};
  Time heard_{};
  bool exposed_ = false;
  bool reporting_ = false;
  bool closing_ = false;
};

}  // namespace railyard::selftest
