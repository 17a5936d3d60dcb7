#include "pmd/sock/kernel/reactor.hpp"

#include <sys/epoll.h>

#include "base/log.hpp"

namespace railyard::sock {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t read_buffer_size = 256 << 10;
constexpr unsigned watchers_per_turn = 64;

constexpr std::size_t short_read = 16 << 10;
constexpr unsigned reads_that_make_a_conversation = 4;
constexpr Duration longest_pause_in_conversation = 100us;

// How long the other sockets may wait while one is in a conversation.
constexpr Duration epoll_period = 25us;

constexpr Duration warning_period = 10s;

// Each watcher on the list gets one turn at most, though it may list itself again.
template <class List>
bool take_turns(List& list, const auto& turn) {
  List due;
  for (unsigned taken = 0; taken < watchers_per_turn && !list.empty(); ++taken)
    due.push_back(cpt::take_front(list));
  bool busy = false;
  while (!due.empty()) busy |= turn(cpt::take_front(due));
  return busy;
}

}  // namespace

Watcher::~Watcher() {
  if (reactor_.last_reader_ == this) reactor_.last_reader_ = nullptr;
}

SocketCounters::SocketCounters(cpt::Counters& counters) : all(counters) {
  for (const std::string_view name : fault_names) faults.emplace_back(all, name);
}

Reactor::Reactor(cpt::Partition& its_partition, Descriptor epoll)
    : partition(its_partition),
      counters(partition.counters()),
      read_buffer(read_buffer_size),
      epoll_(std::move(epoll)) {
  partition.add(*this, cpt::Stage::driver);
}

bool Reactor::watch(const Socket& socket, Watcher& watcher) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = &watcher}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.descriptor(), &event) == 0) return true;
  report_shortage(errno);
  return false;
}

void Reactor::unwatch(const Socket& socket, Watcher& watcher) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket.descriptor(), nullptr);
  cpt::unlist<Watcher>(watcher);
  cpt::unlist<Reactor>(watcher);
}

void Reactor::note_read(Watcher& watcher, std::size_t size) {
  const bool continues = std::exchange(last_reader_, &watcher) == &watcher && size < short_read;
  short_reads_ = continues ? std::min(short_reads_ + 1, reads_that_make_a_conversation) : 0;
  last_read_ = now();
}

bool Reactor::report_shortage(int error) {
  if (error != EMFILE && error != ENFILE && error != ENOBUFS && error != ENOMEM && error != ENOSPC)
    return false;
  counters.out_of_descriptors.add();
  if (now() >= next_warning_) {
    next_warning_ = now() + warning_period;
    log::warn("cannot open more TCP connections: {}; raise the limit (ulimit -n, LimitNOFILE)",
              errno_text(error));
  }
  return true;
}

bool Reactor::poll() {
  const bool in_conversation = last_reader_ != nullptr &&
                               short_reads_ == reads_that_make_a_conversation &&
                               now() - last_read_ < longest_pause_in_conversation;
  if (in_conversation) serve_soon(*last_reader_);
  if (!in_conversation || now() - last_epoll_ >= epoll_period) collect_events();
  return take_turns(to_serve_, [](Watcher& watcher) { return watcher.serve(); });
}

void Reactor::collect_events() {
  last_epoll_ = now();
  std::array<epoll_event, watchers_per_turn> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    Watcher& watcher = *static_cast<Watcher*>(event.data.ptr);
    watcher.has_hung_up_ |= (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    if ((event.events & EPOLLOUT) != 0 && !std::exchange(watcher.is_writable_, true))
      tend_soon(watcher);
    if (event.events != EPOLLOUT) serve_soon(watcher);
  }
}

bool Reactor::flush() {
  return take_turns(to_tend_, [](Watcher& watcher) { return watcher.tend(); });
}

}  // namespace railyard::sock
