#include "pmd/ethdev/dpdk/mbuf_pool.hpp"

#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <unistd.h>

#include <atomic>

#include "base/error.hpp"

namespace railyard::ethdev {
namespace {

constexpr unsigned cache_size = mbufs_cached * 2 / 3;  // a cache fills to 1.5 times its size

std::string unique_name() {
  static std::atomic<unsigned> made = 0;
  return fmt::format("railyard{}", made++);
}

tl::unexpected<Error> no_room(unsigned count, std::size_t size) {
  return failure("no room for {} MiB of buffers; reserve more hugepages, or lower the mtu",
                 (count * size >> 20) + 1);
}

// Far memory is better than none.
Result<MbufPool> make_pool(unsigned count, std::uint16_t private_size, std::size_t room,
                           int socket) {
  for (const int place : {socket, SOCKET_ID_ANY}) {
    rte_mempool* pool = rte_pktmbuf_pool_create(unique_name().c_str(), count, cache_size,
                                                private_size, room, place);
    if (pool != nullptr) return MbufPool(pool, rte_mempool_free);
  }
  return no_room(count, room);
}

}  // namespace

Result<MbufPool> make_frame_pool(unsigned count, std::size_t frame_size, int socket) {
  return make_pool(count, 0, RTE_PKTMBUF_HEADROOM + frame_size, socket);
}

Result<MbufPool> make_borrowing_pool(unsigned count, int socket) {
  static_assert(sizeof(rte_mbuf_ext_shared_info) % RTE_MBUF_PRIV_ALIGN == 0);
  return make_pool(count, sizeof(rte_mbuf_ext_shared_info), 0, socket);
}

Result<MbufPool> make_page_pool(unsigned count, int socket) {
  const std::size_t page = getpagesize();
  const MbufPool pool(
      rte_mempool_create_empty(unique_name().c_str(), count, page - RTE_CACHE_LINE_SIZE, cache_size,
                               sizeof(rte_pktmbuf_pool_private), socket,
                               RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG),
      rte_mempool_free);
  void* pages = pool ? rte_malloc_socket(nullptr, count * page, page, socket) : nullptr;
  if (pages == nullptr) return no_room(count, page);

  rte_pktmbuf_pool_init(pool.get(), nullptr);
  const auto release = [](rte_mempool_memhdr* /*chunk*/, void* memory) { rte_free(memory); };
  if (rte_mempool_populate_iova(pool.get(), static_cast<char*>(pages), RTE_BAD_IOVA, count * page,
                                release, pages) <= 0) {
    rte_free(pages);
    return no_room(count, page);
  }
  rte_mempool_obj_iter(pool.get(), rte_pktmbuf_init, nullptr);
  return pool;
}

}  // namespace railyard::ethdev
