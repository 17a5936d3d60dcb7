// A CPU partition (CPT): everything that one poll loop owns. It has no thread and reads no clock;
// a PollLoop or the simulator turns it.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "cpt/counter.hpp"
#include "cpt/list.hpp"
#include "cpt/mailbox.hpp"
#include "cpt/timer_wheel.hpp"

namespace railyard::cpt {

class Doorbell;

/// Something with work to do on each turn. It leaves the loop when it is destroyed, which it may
/// be inside its own poll() but no other's.
class Poller : public Link<Poller> {
 public:
  virtual ~Poller() = default;

  /// Takes in a bounded amount of work. True if there was any.
  virtual bool poll() = 0;

  /// Sends what this turn has produced. True if there was any, or more is ready.
  virtual bool flush() { return false; }

  /// Readable when there is work, if the poller has such a descriptor; else -1.
  virtual int descriptor() const { return -1; }

  /// True if work can appear with no descriptor, timer or doorbell to say so. The loop then takes
  /// only short naps.
  virtual bool needs_polling() const { return false; }
};

/// A turn polls from the wire up and flushes back down, so an answer leaves in the turn that
/// brought the question.
enum class Stage { driver, engine, user };

class Partition {
 public:
  /// `count` partitions that can post to each other.
  static std::vector<std::unique_ptr<Partition>> make_group(unsigned count);

  unsigned index() const { return index_; }
  unsigned group_size() const { return static_cast<unsigned>(group_.size()); }

  /// The time of the current turn.
  Time now() const { return now_; }

  TimerWheel& timers() { return timers_; }
  Counters& counters() { return counters_; }
  void add(Poller& poller, Stage stage);

  /// Runs `action` in a later turn of partition `to`, which may be this one.
  void post(unsigned to, const auto& action) {
    group_[to]->inboxes_[index_]->post(Letter(action));
    has_mail_to_send_ = true;
  }

  /// Rung when there is new mail. Set it before any partition of the group turns.
  void set_doorbell(Doorbell& doorbell) { doorbell_ = &doorbell; }

  /// Any thread: ends the partition's sleep, after publishing work for one of its pollers.
  void wake();

  /// True if anything happened. Time never runs backwards.
  bool turn(Time now);

  /// Calls `visit` with each poller.
  void for_each_poller(auto&& visit) const {
    for (const auto& stage : stages_) {
      for (const Poller& poller : stage) visit(poller);
    }
  }

 private:
  bool send_mail();

  unsigned index_ = 0;
  Time now_{};
  bool has_mail_to_send_ = false;
  std::array<List<Poller, Poller>, 3> stages_;
  Counters counters_;
  TimerWheel timers_;

  // Other partitions read these, so they share no cache line with what changes.
  alignas(cache_line) std::vector<Partition*> group_;
  std::vector<std::unique_ptr<Mailbox>> inboxes_;  // by sender
  Doorbell* doorbell_ = nullptr;
};

}  // namespace railyard::cpt
