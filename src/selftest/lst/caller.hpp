// The calling side of ping and brw: the units of tests that one partition runs.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "selftest/lst/bulk.hpp"
#include "selftest/lst/codec.hpp"
#include "selftest/lst/meter.hpp"
#include "selftest/lst/outbox.hpp"
#include "selftest/lst/slots.hpp"
#include "selftest/lst/test.hpp"

namespace railyard::selftest::lst {

/// How one RPC ended.
struct Completion {
  Status status = Status::ok;  ///< `invalid` if the server refused it, or its reply made no sense.
  bool is_corrupt = false;
  Time start{};
};

/// Part of a task, whose endpoint and alarm it uses.
class Caller {
 public:
  using Observer = std::function<void(const Completion&)>;

  /// The tag for any events of the task's own.
  static constexpr std::uint64_t foreign_tag = ~std::uint64_t{0};

  /// How soon it notices a time-out, or an order to abort.
  static constexpr Duration sweep_interval = std::chrono::milliseconds(100);

  Caller(const BulkMemory& memory, Meter& meter, Observer observer = {});

  /// Takes on every `shares`th unit of an armed test, from unit number `share`.
  void start(const std::shared_ptr<Test>& test, unsigned share, unsigned shares);

  /// Call it on every turn. True if it did something.
  bool run(LoopEndpoint& endpoint, std::span<const Event> events);

  std::size_t active_units() const { return units_.in_use(); }

 private:
  /// An RPC is over when each of its parts has had its last event.
  enum Part : std::uint8_t { request_part, reply_part, bulk_part, part_count };

  struct Unit {
    std::uint32_t number = 0;
    std::shared_ptr<Test> test;
    Nid to;
    std::int32_t loops_left = 0;
    Sink sink;

    std::uint32_t open_parts = 0;
    std::uint32_t sequence = 0;
    Completion completion;
    ByteOrder server_order{};
    std::array<ExposureId, part_count> exposures{};
    Encoded request{};
    Encoded reply{};
  };

  void issue_some(LoopEndpoint& endpoint);
  void issue(LoopEndpoint& endpoint, Unit& unit);
  std::uint64_t expose(Endpoint& endpoint, Unit& unit, Part part, Memory memory, Access access);
  MutableBytes prepare_bulk(Unit& unit) const;
  void take(Endpoint& endpoint, const Event& event);
  static Status read_reply(Unit& unit, std::size_t length);
  static void give_up(Endpoint& endpoint, Unit& unit, Status status);
  void complete(Unit& unit);
  void retire(Unit& unit);
  void sweep_some(LoopEndpoint& endpoint);

  const BulkMemory& memory_;
  Meter& meter_;
  Observer observer_;
  std::uint64_t next_id_;
  Slots<Unit> units_;
  std::vector<Unit*> ready_;  ///< Between RPCs, the longest wait first.
  Outbox outbox_;
  Time next_sweep_{};
  std::size_t swept_ = 0;
};

}  // namespace railyard::selftest::lst
