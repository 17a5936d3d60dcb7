// Gives the sockets of one partition their turns, with one epoll for all its interfaces.
#pragma once

#include <deque>
#include <vector>

#include "cpt/partition.hpp"
#include "pmd/sock/fault.hpp"
#include "pmd/sock/kernel/socket.hpp"
#include "pmd/sock/outbound.hpp"

namespace railyard::sock {

class Reactor;

/// The owner of a socket. Events are edges: it is served once for each, unless it asks for more.
class Watcher : public cpt::Link<Watcher>, public cpt::Link<Reactor> {
 public:
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

 protected:
  explicit Watcher(Reactor& reactor) : reactor_(reactor) {}
  ~Watcher();

  /// On the way up: read. True if anything happened. It may destroy the watcher.
  virtual bool serve() = 0;

  /// On the way down, once for each Reactor::tend_soon(): write. True if anything happened.
  virtual bool tend() { return false; }

  Reactor& reactor_;
  bool is_writable_ = false;
  bool has_hung_up_ = false;

 private:
  friend class Reactor;
};

struct SocketCounters {
  explicit SocketCounters(cpt::Counters& counters);

  void count(Fault fault) { faults[static_cast<std::size_t>(fault)].add(); }

  cpt::Counters& all;
  std::deque<cpt::Counter> faults;
  cpt::Counter opened{all, "connections_opened"};
  cpt::Counter lost{all, "connections_lost"};
  cpt::Counter refused{all, "connections_refused"};
  cpt::Counter dials_refused{all, "dials_refused"};
  cpt::Counter dials_failed{all, "dials_failed"};
  cpt::Counter out_of_descriptors{all, "out_of_descriptors"};
  cpt::Counter dropped_not_ours{all, "dropped_not_for_this_node"};
  cpt::Counter dropped_source{all, "dropped_wrong_source"};
};

/// Belongs to one partition.
class Reactor final : private cpt::Poller {
 public:
  Reactor(cpt::Partition& its_partition, Descriptor epoll);

  Time now() const { return partition.now(); }

  /// False if the kernel has no room for it.
  bool watch(const Socket& socket, Watcher& watcher);
  void unwatch(const Socket& socket, Watcher& watcher);

  void serve_soon(Watcher& watcher) {
    if (!cpt::is_listed<Watcher>(watcher)) to_serve_.push_back(watcher);
  }

  void tend_soon(Watcher& watcher) {
    if (!cpt::is_listed<Reactor>(watcher)) to_tend_.push_back(watcher);
  }

  /// A watcher that alone gets short reads is in a conversation, and is served without epoll.
  void note_read(Watcher& watcher, std::size_t size);

  /// Counts and logs `error` if it means that the process or the host has run out of something.
  bool report_shortage(int error);

  cpt::Partition& partition;
  SocketCounters counters;

  // Each is lent to one watcher for one call.
  std::vector<std::byte> read_buffer;
  Batch batch;

 private:
  friend class Watcher;

  bool poll() override;
  bool flush() override;
  int descriptor() const override { return epoll_.get(); }
  bool needs_polling() const override { return !to_tend_.empty() || !to_serve_.empty(); }

  void collect_events();

  Descriptor epoll_;
  cpt::List<Watcher, Watcher> to_serve_;
  cpt::List<Watcher, Reactor> to_tend_;
  Watcher* last_reader_ = nullptr;
  unsigned short_reads_ = 0;  // in a row, by last_reader_
  Time last_read_{};
  Time last_epoll_{};
  Time next_warning_{};
};

}  // namespace railyard::sock
