#include "cpt/poll_loop.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <chrono>

namespace railyard::cpt {
namespace {

using namespace std::chrono_literals;

// Longer than a round trip within a site, so a conversation never pays for a wake-up.
constexpr Duration spin_time = 200us;

// If the core is shared, what we wait for may be waiting for it.
constexpr Duration yield_time = 20us;

// Ports without interrupts are looked at this often. Peers allow for it before they suspect a rail.
constexpr Duration longest_nap = 1ms;

constexpr Duration longest_sleep = 1h;

}  // namespace

struct PollLoop::JobQueue : tbb::concurrent_queue<std::function<void()>> {};

PollLoop::PollLoop(Partition& partition, bool spin)
    : partition_(partition), spin_(spin), jobs_(std::make_unique<JobQueue>()) {
  partition_.set_doorbell(doorbell_);
}

PollLoop::~PollLoop() {
  stop();
}

void PollLoop::start(std::function<void()> place) {
  thread_ = std::thread([this, place = std::move(place)] {
    pthread_setname_np(pthread_self(), fmt::format("railyard-cpt{}", partition_.index()).c_str());
    prctl(PR_SET_TIMERSLACK, 1000);  // the default of 50 us would double the shortest naps
    place();
    run();
  });
}

void PollLoop::stop() {
  stopping_ = true;
  doorbell_.ring();
  if (thread_.joinable()) thread_.join();
}

void PollLoop::submit(std::function<void()> job) {
  jobs_->push(std::move(job));
  has_jobs_ = true;
  doorbell_.ring();
}

void PollLoop::run() {
  partition_.turn(clock_.now());  // jobs need the time
  Time last_work = partition_.now();
  while (!stopping_.load(std::memory_order_relaxed)) {
    const Duration idle = partition_.now() - last_work;
    const bool sleepy = !spin_ && idle > spin_time;
    if (sleepy) doorbell_.arm();
    if (turn()) {
      last_work = partition_.now();
      if (sleepy) doorbell_.disarm();
    } else if (sleepy && !stopping_) {
      sleep(idle);
    } else if (!spin_ && idle > yield_time) {
      std::this_thread::yield();
    }
  }
}

bool PollLoop::turn() {
  const bool busy = partition_.turn(clock_.now());
  if (!has_jobs_.load(std::memory_order_relaxed)) return busy;
  has_jobs_ = false;
  std::function<void()> job;
  if (jobs_->try_pop(job)) {
    has_jobs_ = true;
    job();
  }
  return true;
}

void PollLoop::sleep(Duration idle) {
  Duration timeout = std::min(longest_sleep, partition_.timers().next_check() - partition_.now());
  descriptors_.clear();
  partition_.for_each_poller([&](const Poller& poller) {
    if (poller.descriptor() >= 0) descriptors_.push_back(poller.descriptor());
    if (poller.needs_polling()) timeout = std::min({timeout, idle / 4, longest_nap});
  });
  doorbell_.sleep(timeout, descriptors_);
}

}  // namespace railyard::cpt
