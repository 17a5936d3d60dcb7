#include "cpt/control_plane.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace railyard::cpt {

class ControlPlane::Arena {
 public:
  Arena(Topology topology, std::vector<unsigned> cores)
      : topology_(std::move(topology)), cores_(std::move(cores)) {
    binder_.observe(true);
  }

  ~Arena() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [this] { return unfinished_ == 0; });
    binder_.observe(false);
  }

  void bind_thread() const { topology_.bind_thread(cores_); }

  void submit(std::function<void()> job) {
    count(+1);
    arena_.enqueue([this, job = std::move(job)] {
      job();
      count(-1);
    });
  }

 private:
  static constexpr int thread_count = 2;

  struct Binder : tbb::task_scheduler_observer {
    explicit Binder(Arena& its_owner)
        : task_scheduler_observer(its_owner.arena_), owner(its_owner) {}
    void on_scheduler_entry(bool /*is_worker*/) override { owner.bind_thread(); }
    Arena& owner;
  };

  void count(int change) {
    const std::lock_guard lock(mutex_);
    unfinished_ += change;
    finished_.notify_all();
  }

  Topology topology_;
  std::vector<unsigned> cores_;
  std::mutex mutex_;
  std::condition_variable finished_;
  int unfinished_ = 0;
  // Left alone, TBB has one worker fewer than there are cores, and warns when asked for more.
  tbb::global_control enough_workers_{
      tbb::global_control::max_allowed_parallelism,
      static_cast<std::size_t>(std::max(tbb::info::default_concurrency(), thread_count + 1))};
  tbb::task_arena arena_{thread_count, 0};
  Binder binder_{*this};
};

ControlPlane::ControlPlane(const Topology& topology, std::vector<unsigned> cores)
    : arena_(std::make_unique<Arena>(topology, std::move(cores))) {}

ControlPlane::~ControlPlane() = default;

void ControlPlane::submit(std::function<void()> job) {
  arena_->submit(std::move(job));
}

void ControlPlane::run_apart(const std::function<void()>& job) const {
  const std::jthread thread([&] {
    arena_->bind_thread();
    job();
  });
}

}  // namespace railyard::cpt
