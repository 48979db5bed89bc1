/* What makes a raw pointer safe, though Tallow puts work off and may hide a storage's order.
 *
 * Asking for an address leases the storage: its pending work is done, and until the lease ends every op on it runs, or
 * is launched, at once. The lease lasts while the at::Tensor or a copy of it lives, and at least until the call from
 * Python returns. Then fusion comes back. Outside such a call nothing says when a pointer is last used, so the storage
 * stays visible for good. */
#ifndef TALLOW_LIBTORCH_LEASE_HPP
#define TALLOW_LIBTORCH_LEASE_HPP

#include <algorithm>
#include <atomic>
#include <mutex>

#include "tallow/libtorch/errors.hpp"

namespace tallow::aten {

/* Of this extension. */
TALLOW_LOCAL inline std::atomic<bool> has_leased{false}, knows_of_streams{false};
TALLOW_LOCAL inline std::mutex leases_lock; /* nothing that waits for Python is called under it */

inline void wait_for(tl_stream *waiting, tl_stream *other) {
    tl_event *event = need(tl_event_new(tl_stream_device(other), false));
    const tl_status status = tl_event_record(event, other) ? tl_last_status() : tl_event_wait(event, waiting);
    tl_event_free(event);
    check(status);
}

/* One lives for as long as Python or the autograd engine is calling into the extension. The outermost keeps state. */
class Call {
  public:
    struct State {
        int depth = 0;
        std::vector<tl_tensor *> leases; /* whose tensors have gone */
        size_t still_shared = 0;         /* how many of them the last sweep left */
        std::atomic<tl_stream *> side_stream{nullptr};
    };

    /* The state that a helper thread shares for a while, or else this thread's own. */
    TALLOW_LOCAL static State *&state() {
        static thread_local State own, *used = &own;
        return used;
    }

    /* A pointer that was kept from an earlier call must see finished values too. */
    Call() {
        if (state()->depth++ > 0 || !has_leased) return;
        tl_flush();
        if (tl_gpu_is_open()) enter_current_gpu();
    }
    Call(const Call &) : Call() {}
    Call &operator=(const Call &) = default;

    ~Call() {
        State &call = *state();
        if (--call.depth > 0) return;
        guarded(join_streams);
        call.side_stream = nullptr;
        call.still_shared = 0;
        for (tl_tensor *lease : std::exchange(call.leases, {})) tl_lease_end(lease);
    }

    /* Launches what was put off, and makes Tallow's current GPU the CUDA runtime's too. */
    static void enter_current_gpu() {
        if (tl_stream *stream = tl_current_stream({TL_CUDA, -1})) tl_stream_native(stream);
    }

    /* An extension that has never asked for the current stream launches on the null one. If Tallow's work goes to
     * another, each waits for the other: before a kernel can be launched, around each op, and at the end. */
    static void follow_stream_of(tl_device gpu) {
        tl_stream *current = need(tl_current_stream(gpu));
        if (knows_of_streams || current == tl_default_stream(gpu)) return;
        state()->side_stream = current;
        join_streams();
    }

    static void join_streams() {
        tl_stream *side = state()->side_stream;
        if (!side) return;
        tl_stream *null = need(tl_default_stream(tl_stream_device(side)));
        wait_for(side, null);
        wait_for(null, side);
    }

    /* Takes a lease whose tensor has gone. It ends at once if nothing else could reach the memory. */
    static void inherit(tl_tensor *lease) {
        State &call = *state();
        if (call.depth == 0 || !tl_storage_is_shared(lease)) return tl_lease_end(lease);
        std::vector<tl_tensor *> ended;
        {
            const std::lock_guard<std::mutex> locked(leases_lock);
            const auto is_twin = [&](tl_tensor *other) { return tl_storage_id(other) == tl_storage_id(lease); };
            (std::any_of(call.leases.rbegin(), call.leases.rend(), is_twin) ? ended : call.leases).push_back(lease);
            if (call.leases.size() > call.still_shared + call.still_shared / 8) {
                const auto unshared = std::partition(call.leases.begin(), call.leases.end(), tl_storage_is_shared);
                ended.insert(ended.end(), unshared, call.leases.end());
                call.leases.erase(unshared, call.leases.end());
                call.still_shared = call.leases.size();
            }
        }
        for (tl_tensor *over : ended) tl_lease_end(over);
    }
};

/* What the copies of an at::Tensor share. */
class Held {
  public:
    explicit Held(tl_tensor *borrowed) : handle(tl_retain(borrowed)) {}
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;

    ~Held() {
        tl_release(handle);
        for (Lease *lease = latest_; lease; delete std::exchange(lease, lease->earlier)) Call::inherit(lease->token);
    }

    /* It is quick after the first time, as loops ask again and again, and on several threads. */
    void *address() {
        const int64_t offset = tl_storage_offset(handle);
        const Lease *known = latest_;
        if (known && known->storage == tl_storage_id(handle) && known->offset == offset) {
            if (known->device.type == TL_CUDA) prepare_for_kernel(known->device);
            return known->address;
        }
        void *first = nullptr;
        if (Call::state()->depth == 0) check(tl_data(handle, &first));
        tl_tensor *token = need(tl_lease(handle, true, &first));
        auto *lease = new Lease{token, tl_storage_id(handle), offset, tl_device_of(handle), first, latest_};
        while (!latest_.compare_exchange_weak(lease->earlier, lease)) {
        }
        has_leased = true;
        if (lease->device.type == TL_CUDA) prepare_for_kernel(lease->device);
        return first;
    }

    tl_tensor *const handle;
    std::atomic<int> copies{1};

  private:
    struct Lease {
        tl_tensor *token;
        const void *storage;
        int64_t offset;
        tl_device device;
        void *address;
        Lease *earlier; /* from before the tensor came to look at other memory */
    };

    static void prepare_for_kernel(tl_device gpu) {
        if (Call::state()->depth > 0 && !Call::state()->side_stream) Call::follow_stream_of(gpu);
    }

    std::atomic<Lease *> latest_{nullptr};
};

} // namespace tallow::aten

#endif
