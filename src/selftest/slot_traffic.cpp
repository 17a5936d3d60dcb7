// Verified messages, and ping-pong. A request's tag is its Sequence. A get holds its slot until it
// completes, and a put until the server answers it.
#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "selftest/traffic.hpp"

namespace railyard::selftest {
namespace {

constexpr std::size_t slots_per_sweep = 4096;

/// No sequence has lap 0, so this tag can mark the planted duplicate.
constexpr std::uint64_t duplicate_tag = 0;

struct Slot {
  enum class State : std::uint8_t { free, sent, unanswered };

  std::uint64_t lap = 0;
  Time sent_at{};
  State state = State::free;
};

template <class Request>
class SlotTraffic final : public Traffic {
 public:
  SlotTraffic(const TrafficSetup& setup, Tally& tally)
      : setup_(setup),
        tally_(tally),
        verifier_(setup.plan, setup.pattern, setup.landing),
        slots_(setup.plan.inflight),
        free_(setup.plan.inflight),
        plant_(setup.options.plant),
        spoiled_(plant_ == Plant::corrupt ? setup.plan.size : 0) {
    std::iota(free_.rbegin(), free_.rend(), 0);
  }

  void aim(std::uint64_t key, Time now) override {
    for (Request& request : batch_) prepare(request, setup_, key);
    aimed_at_ = now;
  }

  void send(LoopEndpoint& endpoint) override {
    if (plant_ != Plant::none && finished_ && !free_.empty()) [[unlikely]]
      plant(endpoint);
    while (const std::size_t count = std::min(batch_size, free_.size())) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t slot = free_[free_.size() - 1 - i];
        address(batch_[i], next_in(slot), slot);
      }
      const std::size_t accepted = submit(endpoint, std::span(batch_.data(), count));
      occupy(accepted, endpoint.now());
      if (accepted < count) break;
    }
  }

  std::size_t take(std::span<const Event> events, Time now) override {
    std::size_t count = 0;
    for (; count < events.size() && events[count].tag != control_tag; ++count) {
      const Event& event = events[count];
      if (event.kind == EventKind::written) {
        take_answer(event, now);
      } else {
        take_completion(event, now);
      }
    }
    return count;
  }

  void expire(Time now) override {
    for (std::size_t i = 0; i < std::min(slots_per_sweep, slots_.size()); ++i) {
      sweep_ = (sweep_ + 1) % slots_.size();
      const Slot& slot = slots_[sweep_];
      if (slot.state != Slot::State::unanswered) continue;
      const bool server_gone = slot.sent_at < aimed_at_;
      if (!server_gone && now - slot.sent_at < setup_.options.timeout) continue;
      tally_.fail(server_gone ? Status::outcome_unknown : Status::timed_out);
      release(sweep_);
    }
  }

  bool is_drained() const override {
    return tally_.unfinished == 0 && free_.size() == slots_.size();
  }

 private:
  static constexpr bool is_get = std::is_same_v<Request, Get>;

  Sequence next_in(std::uint32_t slot) const { return {slot, slots_[slot].lap + 1}; }

  bool is_in_flight(Sequence sequence) const {
    if (sequence.slot() >= slots_.size()) return false;
    const Slot& slot = slots_[sequence.slot()];
    return slot.state != Slot::State::free && slot.lap == sequence.lap();
  }

  void address(Request& request, Sequence sequence, std::uint32_t landing_slot) const {
    const Plan& plan = setup_.plan;
    request.tag = sequence.bits();
    if constexpr (is_get) {
      request.offset = Pattern::window_of(sequence);
      request.into = setup_.landing.subspan(plan.offset_of(landing_slot), plan.size);
    } else {
      request.header_data = sequence.bits();
      request.offset = plan.offset_of(landing_slot);
      request.data = setup_.pattern.payload(plan, sequence);
    }
  }

  /// Marks the last `count` free slots as sent.
  void occupy(std::size_t count, Time now) {
    for (const std::uint32_t index : std::span(free_).last(count)) {
      slots_[index] = {slots_[index].lap + 1, now, Slot::State::sent};
    }
    free_.resize(free_.size() - count);
    tally_.sent += count;
    tally_.unfinished += count;
  }

  void release(std::uint32_t slot) {
    slots_[slot].state = Slot::State::free;
    free_.push_back(slot);
  }

  void finish(Sequence sequence, Time now) {
    if (!is_in_flight(sequence)) return;
    tally_.latencies.record(now - slots_[sequence.slot()].sent_at);
    finished_ = sequence;
    release(sequence.slot());
  }

  void take_completion(const Event& event, Time now) {
    --tally_.unfinished;
    if (event.status != Status::ok) tally_.fail(event.status);
    const Sequence sequence(event.tag);
    if (event.tag == duplicate_tag) [[unlikely]] {
      if (is_get && event.status == Status::ok) check_get(*duplicated_, event, now);
    } else if (event.status != Status::ok) [[unlikely]] {
      if (is_in_flight(sequence)) release(sequence.slot());
    } else {
      tally_.succeeded.deliver(1, now);
      if (is_get) {
        check_get(sequence, event, now);
      } else if (is_in_flight(sequence)) {
        slots_[sequence.slot()].state = Slot::State::unanswered;
      }
    }
  }

  void check_get(Sequence sequence, const Event& event, Time now) {
    const std::uint32_t offset = setup_.plan.offset_of(sequence.slot());
    if (event.tag == spoil_on_landing_) spoil(setup_.landing.subspan(offset, setup_.plan.size));
    if (verifier_.check(sequence, offset, event.length, now, tally_.landed)) finish(sequence, now);
  }

  void take_answer(const Event& event, Time now) {
    if (event.status != Status::ok) return;
    const Sequence sequence(event.header_data);
    if (setup_.plan.test == BenchTest::latency) {
      verifier_.check(sequence, event.offset, event.length, now, tally_.landed);
    }
    finish(sequence, now);
  }

  static void spoil(MutableBytes payload) { payload.back() ^= std::byte{1}; }

  /// Tries again on the next turn if the endpoint has no room.
  void plant(LoopEndpoint& endpoint) {
    const bool planted = plant_ == Plant::lost        ? plant_loss(endpoint.now())
                         : plant_ == Plant::duplicate ? plant_duplicate(endpoint)
                                                      : plant_corruption(endpoint);
    if (planted) plant_ = Plant::none;
  }

  /// A message that is counted as sent with success, and never leaves.
  bool plant_loss(Time now) {
    ++slots_[free_.back()].lap;
    ++tally_.sent;
    tally_.succeeded.deliver(1, now);
    return true;
  }

  /// An earlier message again. It lands in the spare slot, where it harms no other.
  bool plant_duplicate(LoopEndpoint& endpoint) {
    Request& request = batch_.front();
    address(request, *finished_, setup_.plan.spare_slot());
    request.tag = duplicate_tag;
    if (submit(endpoint, std::span(&request, 1)) == 0) return false;
    duplicated_ = finished_;
    ++tally_.unfinished;
    return true;
  }

  /// A message with one wrong bit.
  bool plant_corruption(LoopEndpoint& endpoint) {
    Request& request = batch_.front();
    const Sequence sequence = next_in(free_.back());
    address(request, sequence, sequence.slot());
    if constexpr (!is_get) {
      std::ranges::copy(setup_.pattern.payload(setup_.plan, sequence), spoiled_.begin());
      spoil(spoiled_);
      request.data = spoiled_;
    }
    if (submit(endpoint, std::span(&request, 1)) == 0) return false;
    if (is_get) spoil_on_landing_ = sequence.bits();
    occupy(1, endpoint.now());
    return true;
  }

  TrafficSetup setup_;
  Tally& tally_;
  Verifier verifier_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::array<Request, batch_size> batch_{};
  Time aimed_at_{};
  std::uint32_t sweep_ = 0;

  Plant plant_;                       ///< Still to be planted.
  std::optional<Sequence> finished_;  ///< The latest message that was checked.
  std::optional<Sequence> duplicated_;
  std::optional<std::uint64_t> spoil_on_landing_;
  std::vector<std::byte> spoiled_;
};

}  // namespace

std::unique_ptr<Traffic> make_slot_traffic(const TrafficSetup& setup, Tally& tally) {
  if (setup.plan.test == BenchTest::get) return std::make_unique<SlotTraffic<Get>>(setup, tally);
  return std::make_unique<SlotTraffic<Put>>(setup, tally);
}

}  // namespace railyard::selftest
