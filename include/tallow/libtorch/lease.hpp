/* What makes a raw pointer safe, though Tallow puts work off and may hide a storage's order.
 *
 * Asking for an address leases the storage: its pending work is done, and until the lease ends every op on it runs, or
 * is launched, at once. The lease lasts while the at::Tensor or a copy of it lives, and at least until the call from
 * Python returns. Then fusion comes back. Outside such a call nothing says when a pointer is last used, so the storage
 * stays visible for good. */
#ifndef TALLOW_LIBTORCH_LEASE_HPP
#define TALLOW_LIBTORCH_LEASE_HPP

#include <atomic>

#include "tallow/libtorch/errors.hpp"

namespace tallow::aten {

/* What this extension has ever done. */
TALLOW_LOCAL inline std::atomic<bool> has_leased{false}, has_leased_gpu{false}, has_asked_for_stream{false};

struct Lease {
    tl_tensor *token;
    const void *storage;
    int64_t offset;
    tl_device device;
    void *address;
    Lease *next;
    void *memory; /* that it lies in, and that is freed with it */
};

inline void end_leases(Lease *lease) {
    for (; lease; ::operator delete(std::exchange(lease, lease->next)->memory)) tl_lease_end(lease->token);
}

C10_NOINLINE inline void wait_for(tl_stream *waiting, tl_stream *other) {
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
        Lease *leases = nullptr;         /* whose tensors have gone */
        int count = 0, still_shared = 0; /* how many they are, and how many the last sweep left */
        std::atomic<bool> is_locked{false};
        std::atomic<tl_stream *> side_stream{nullptr};
        State *caller = nullptr; /* of parallel_for, whose state a helper thread uses in place of its own */
    };

    TALLOW_LOCAL static State &own_state() {
        static thread_local State own;
        return own;
    }
    static State &state() {
        State &own = own_state();
        return own.caller ? *own.caller : own;
    }

    /* A pointer that was kept from an earlier call must see finished values too. */
    C10_NOINLINE Call() : call_(own_state()) {
        if (call_.depth++ > 0 || !has_leased) return;
        tl_flush();
        if (has_leased_gpu) enter_current_gpu();
    }
    Call(const Call &) : Call() {}

    C10_NOINLINE ~Call() {
        if (--call_.depth > 0) return;
        if (call_.side_stream) guarded(join_streams), call_.side_stream = nullptr;
        call_.count = call_.still_shared = 0;
        end_leases(std::exchange(call_.leases, nullptr));
    }

    /* Launches what was put off, and makes Tallow's current GPU the CUDA runtime's too. */
    static void enter_current_gpu() {
        if (tl_stream *stream = tl_current_stream({TL_CUDA, -1})) tl_stream_native(stream);
    }

    /* An extension that has never asked for the current stream launches on the null one. If Tallow's work goes to
     * another, each waits for the other: before a kernel can be launched, around each op, and at the end. */
    C10_NOINLINE static void follow_stream_of(tl_device gpu) {
        State &call = state();
        if (has_asked_for_stream || call.depth == 0 || call.side_stream) return;
        tl_stream *current = need(tl_current_stream(gpu));
        if (current == tl_default_stream(gpu)) return;
        call.side_stream = current;
        join_streams();
    }

    C10_NOINLINE static void join_streams() {
        tl_stream *side = has_leased_gpu ? state().side_stream.load() : nullptr;
        if (!side) return;
        tl_stream *null = need(tl_default_stream(tl_stream_device(side)));
        wait_for(side, null);
        wait_for(null, side);
    }

    /* Takes a lease whose tensor has gone. Memory that nothing else can reach is not kept for the rest of the call. */
    static void inherit(Lease *lease) {
        State &call = state();
        Lease *ended = nullptr;
        const auto push = [](Lease *one, Lease *&list) { one->next = std::exchange(list, one); };
        if (call.depth == 0 || !tl_storage_is_shared(lease->token)) return push(lease, ended), end_leases(ended);
        while (call.is_locked.exchange(true, std::memory_order_acquire)) {
        }
        const Lease *twin = call.leases;
        while (twin && twin->storage != lease->storage) twin = twin->next;
        push(lease, twin ? ended : call.leases);
        if (!twin && ++call.count > call.still_shared + call.still_shared / 8) {
            for (Lease *left = std::exchange(call.leases, nullptr); left;) {
                const bool is_shared = tl_storage_is_shared(left->token);
                push(std::exchange(left, left->next), is_shared ? call.leases : ended);
                call.count -= !is_shared;
            }
            call.still_shared = call.count;
        }
        call.is_locked.store(false, std::memory_order_release);
        end_leases(ended);
    }

  private:
    State &call_;
};

/* What the copies of an at::Tensor share. */
class Held {
  public:
    explicit Held(tl_tensor *borrowed) : handle(tl_retain(borrowed)) {}
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;

    C10_NOINLINE void let_go() {
        if (copies.load(std::memory_order_acquire) > 1 && --copies > 0) return;
        tl_release(handle);
        Lease *lease = latest_;
        if (!lease) delete this; /* or else it goes with its first lease */
        while (lease) Call::inherit(std::exchange(lease, lease->next));
    }

    /* It is quick after the first time, as loops ask again and again, and on several threads. */
    C10_NOINLINE void *address() {
        const Lease *lease = latest_;
        if (!lease || lease->storage != tl_storage_id(handle) || lease->offset != tl_storage_offset(handle))
            lease = renew();
        if (lease->device.type == TL_CUDA) Call::follow_stream_of(lease->device);
        return lease->address;
    }

    tl_tensor *const handle;
    std::atomic<int> copies{1};

  private:
    const Lease *renew() {
        void *first = nullptr;
        if (Call::state().depth == 0) check(tl_data(handle, &first));
        tl_tensor *token = need(tl_lease(handle, true, &first));
        Lease *lease = has_lease_.exchange(true) ? new Lease : &first_;
        void *memory = lease == &first_ ? static_cast<void *>(this) : lease;
        *lease = {token, tl_storage_id(handle), tl_storage_offset(handle), tl_device_of(handle), first, latest_,
                  memory};
        while (!latest_.compare_exchange_weak(lease->next, lease)) {
        }
        if (!has_leased) has_leased = true;
        if (lease->device.type == TL_CUDA) has_leased_gpu = true;
        return lease;
    }

    std::atomic<Lease *> latest_{nullptr}; /* the rest are from before the tensor came to look at other memory */
    std::atomic<bool> has_lease_{false};
    Lease first_{};
};

} // namespace tallow::aten

#endif
