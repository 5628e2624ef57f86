// Queues are only flags: EnQue and FreeTensor set one, and DeQue and AllocTensor wait for it.
#include <algorithm>

#include "runtime/core.h"

namespace tiletune {
namespace {

void BeginQueueCall() {
    BeginCall();
    Issue(SCALAR, Work::queue_call, 1);
}

Queue& QueueOf(int32_t number) {
    if (number <= 0 || static_cast<size_t>(number) > core->queues.size()) {
        Fail("queue", currentSite, 0, "uses a queue that InitBuffer was never called for");
    }
    return core->queues[number - 1];
}

QueueBuffer& BufferOf(int32_t handle) { return core->buffers[handle - 1]; }

bool IsBuffer(int32_t handle) { return handle > 0 && static_cast<size_t>(handle) <= core->buffers.size(); }

}  // namespace

void*& CurrentPipe() { return core->pipe; }
uint32_t UbBytes() { return request.ubBytes; }

void DrainQueues() {
    for (size_t number = 1; number <= core->queues.size(); ++number) {
        DrainQueue(static_cast<int32_t>(number));
    }
}

void ResetPipe() {
    DrainQueues();
    core->ubInUse = 0;
    core->overbookedAt = 0;
    core->counting = false;
    core->mask[0] = core->mask[1] = ~0ULL;
    core->atomic = Op::COPY;
    memset(core->reservedFlags, 0, sizeof core->reservedFlags);
}

void NoteReserved(uint64_t end) {
    BeginCall();
    core->ubInUse = std::max<uint64_t>(core->ubInUse, end);
    if (end > request.ubBytes) {
        core->overbookedAt = core->overbookedAt != 0 ? core->overbookedAt : currentSite;
        Report(Severity::WARNING, "UB reserved", currentSite, 0, "reserves UB up to %lu B, and there are %lu", end,
               request.ubBytes);
    }
}

int32_t NewQueue(Route route, uint32_t depth, uint32_t address, uint32_t count, uint32_t bytes) {
    if (route.from == PIPES) {
        Refuse("the cube core's queues");
    }
    core->queues.push_back({route, depth, static_cast<int32_t>(core->buffers.size()) + 1, count});
    const auto number = static_cast<int32_t>(core->queues.size());
    queueCount = std::max(queueCount, number);
    for (uint32_t index = 0; index < count; ++index) {
        const auto handle = static_cast<int32_t>(core->buffers.size()) + 1;
        core->buffers.push_back({.buffer = {address + index * bytes, bytes, handle}, .queue = number});
    }
    return number;
}

Buffer Allocate(int32_t number) {
    BeginQueueCall();
    Queue& queue = QueueOf(number);
    for (uint32_t tried = 0; tried < queue.count; ++tried) {
        QueueBuffer& next = BufferOf(queue.first + static_cast<int32_t>(queue.cursor));
        queue.cursor = (queue.cursor + 1) % queue.count;
        if (!next.isTaken) {
            next.isTaken = true;
            next.takenAt = currentSite;
            Await(queue.route.from, next.freed);
            return next.buffer;
        }
    }
    const Site holder = queue.count == 0 ? 0 : BufferOf(queue.first + static_cast<int32_t>(queue.cursor)).takenAt;
    Fail("deadlock", currentSite, holder,
         "AllocTensor waits for ever: none of the queue's %u buffers is free. One was taken at @", queue.count);
}

void Enqueue(int32_t number, int32_t handle, const Route* route) {
    BeginQueueCall();
    Queue& queue = QueueOf(number);
    if (!IsBuffer(handle)) {
        Fail("queue", currentSite, 0, "EnQue is given a tensor that AllocTensor did not return");
    }
    QueueBuffer& buffer = BufferOf(handle);
    const Route used = route != nullptr ? *route : queue.route;
    buffer.filled = Completion(used.from);
    buffer.consumer = used.to;
    if (queue.depth == 0) {
        return;
    }
    if (queue.waiting.size() >= queue.depth) {
        Report(Severity::WARNING, "queue", currentSite, 0,
               "EnQue on a full queue of depth %u, which loses the oldest tensor", queue.depth);
        queue.waiting.erase(queue.waiting.begin());
        queue.overflowAt = currentSite;
    }
    queue.waiting.push_back(handle);
}

Buffer Dequeue(int32_t number, int32_t handle) {
    BeginQueueCall();
    Queue& queue = QueueOf(number);
    if (!IsBuffer(handle)) {
        if (queue.waiting.empty()) {
            Fail("queue", currentSite, queue.overflowAt, "DeQue on an empty queue%s",
                 queue.overflowAt == 0 ? "" : ": it was too shallow for the EnQue at @");
        }
        handle = queue.waiting.front();
        queue.waiting.erase(queue.waiting.begin());
    }
    const QueueBuffer& buffer = BufferOf(handle);
    Await(buffer.consumer, buffer.filled);
    return buffer.buffer;
}

void Free(int32_t number, int32_t handle) {
    BeginQueueCall();
    if (!IsBuffer(handle)) {
        return;
    }
    // A tensor that is freed through the wrong queue is still freed, with that queue's flag.
    QueueBuffer& buffer = BufferOf(handle);
    buffer.isTaken = false;
    buffer.freed = Completion(QueueOf(number > 0 ? number : buffer.queue).route.to);
}

void DrainQueue(int32_t number) {
    if (number > 0) {
        const Queue& queue = QueueOf(number);
        for (uint32_t index = 0; index < queue.count; ++index) {
            Await(queue.route.from, BufferOf(queue.first + static_cast<int32_t>(index)).freed);
        }
    }
}

uint32_t QueuedCount(int32_t number) {
    BeginCall();
    return number > 0 ? QueueOf(number).waiting.size() : 0;
}

uint32_t IdleCount(int32_t number) {
    BeginCall();
    const Queue& queue = QueueOf(number);
    const auto first = core->buffers.begin() + queue.first - 1;
    return std::count_if(first, first + queue.count, [](const QueueBuffer& buffer) { return !buffer.isTaken; });
}

}  // namespace tiletune
