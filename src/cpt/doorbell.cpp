#include "cpt/doorbell.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

namespace railyard::cpt {

Doorbell::Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Doorbell::signal() {
  eventfd_write(event_.get(), 1);
}

void Doorbell::sleep(Duration timeout, std::span<const int> descriptors) {
  watched_.assign({{event_.get(), POLLIN, 0}});
  for (const int descriptor : descriptors) watched_.push_back({descriptor, POLLIN, 0});

  timeout = std::max(timeout, Duration::zero());
  const timespec limit{timeout / std::chrono::seconds(1),
                       (timeout % std::chrono::seconds(1)).count()};
  ppoll(watched_.data(), watched_.size(), &limit, nullptr);

  disarm();
  eventfd_t rings = 0;
  if (watched_.front().revents != 0) eventfd_read(event_.get(), &rings);
}

}  // namespace railyard::cpt
