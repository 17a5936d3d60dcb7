// Pools of mbufs.
#pragma once

#include <cstddef>
#include <memory>

#include "railyard/status.hpp"

struct rte_mempool;

namespace railyard::ethdev {

using MbufPool = std::shared_ptr<rte_mempool>;

/// The most mbufs of one pool that one thread keeps in its cache.
inline constexpr unsigned mbufs_cached = 96;

/// Each mbuf holds a frame of `frame_size`. `socket` is a NUMA node, or -1 for any.
Result<MbufPool> make_frame_pool(unsigned count, std::size_t frame_size, int socket);

/// Mbufs that point at borrowed memory. Each has its own rte_mbuf_ext_shared_info as private data.
Result<MbufPool> make_borrowing_pool(unsigned count, int socket);

/// One mbuf to a page, with no gaps, since af_xdp gives the kernel the pool as an array.
Result<MbufPool> make_page_pool(unsigned count, int socket);

}  // namespace railyard::ethdev
