// The thread that turns one partition: pinned, spinning while there is work, asleep otherwise.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "cpt/clock.hpp"
#include "cpt/doorbell.hpp"
#include "cpt/partition.hpp"

namespace railyard::cpt {

class PollLoop {
 public:
  /// With `spin`, the loop never sleeps.
  PollLoop(Partition& partition, bool spin);
  ~PollLoop();

  /// Starts the thread, which calls `place` first to pin itself.
  void start(std::function<void()> place);
  void stop();

  /// Runs `job` on the loop between two turns, and waits for its result. It is for the control
  /// plane, while the loop runs.
  template <class Job>
  auto call(Job&& job) {
    std::packaged_task<std::invoke_result_t<Job>()> task(std::forward<Job>(job));
    auto result = task.get_future();
    submit([shared = std::make_shared<decltype(task)>(std::move(task))] { (*shared)(); });
    return result.get();
  }

  /// As call(), without waiting.
  void submit(std::function<void()> job);

 private:
  struct JobQueue;

  void run();
  bool turn();
  void sleep(Duration idle);

  Partition& partition_;
  bool spin_;
  Clock clock_;
  Doorbell doorbell_;
  std::unique_ptr<JobQueue> jobs_;
  std::atomic<bool> has_jobs_ = false;
  std::atomic<bool> stopping_ = false;
  std::vector<int> descriptors_;
  std::thread thread_;
};

}  // namespace railyard::cpt
