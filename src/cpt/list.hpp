// Lists that allocate nothing. An element leaves its list when it is destroyed.
#pragma once

#include <boost/intrusive/list.hpp>

namespace railyard::cpt {

/// A base class for each list that an object can be on; `Tag` tells them apart.
template <class Tag = void>
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Tag = void>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<Link<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;

template <class Tag = void>
bool is_listed(const Link<Tag>& element) {
  return element.is_linked();
}

/// Harmless if the element is on no list.
template <class Tag = void>
void unlist(Link<Tag>& element) {
  element.unlink();
}

template <class AnyList>
auto& take_front(AnyList& list) {
  auto& front = list.front();
  list.pop_front();
  return front;
}

}  // namespace railyard::cpt
