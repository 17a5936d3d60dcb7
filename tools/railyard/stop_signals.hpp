// SIGTERM and SIGINT as something to wait for, so that a program ends by returning.
#pragma once

#include <chrono>
#include <csignal>

namespace railyard::tools {

/// Make it before any thread: threads inherit the block on the signals. The block stays, so a
/// second signal does not cut the clean-up short.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  /// Returns the signal's number.
  int wait() const {
    int number = 0;
    sigwait(&signals_, &number);
    return number;
  }

  /// True if one came.
  bool wait_for(std::chrono::milliseconds time) const {
    const timespec limit{time.count() / 1000, time.count() % 1000 * 1'000'000};
    return sigtimedwait(&signals_, nullptr, &limit) > 0;
  }

 private:
  sigset_t signals_{};
};

}  // namespace railyard::tools
