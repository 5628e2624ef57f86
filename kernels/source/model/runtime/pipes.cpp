// The order among a core's pipes. Setting a flag saves a pipe's clock, and waiting for it merges that into another's.
#include <algorithm>

#include "runtime/core.h"

namespace tiletune {
namespace {

constexpr size_t MOST_EVENTS = 1 << 24;
constexpr int FLAG_IDS = 8;

int KeyOf(Route route, int32_t id) { return (id * PIPES + route.from) * PIPES + route.to; }

void RequireVectorCore(Route route) {
    if (route.from == PIPES || route.to == PIPES) {
        Refuse("the cube core's pipes");
    }
}

}  // namespace

const char* NameOf(Pipe pipe) {
    constexpr const char* NAMES[] = {"MTE2", "V", "MTE3", "S"};
    return NAMES[pipe];
}

void Await(Pipe pipe, const Clock& clock) {
    for (int other = 0; other < PIPES; ++other) {
        core->clocks[pipe][other] = std::max(core->clocks[pipe][other], clock[other]);
    }
}

Clock Completion(Pipe pipe) {
    // The scalar unit issues everything, so a pipe knows all that it knew by then.
    Await(pipe, core->clocks[SCALAR]);
    Clock clock = core->clocks[pipe];
    clock[pipe] = std::max(clock[pipe], core->latest[pipe]);
    return clock;
}

void Drain(Pipe pipe) { Await(SCALAR, Completion(pipe)); }

Event& Issue(Pipe pipe, Work work, uint64_t units) {
    Await(pipe, core->clocks[SCALAR]);
    courseHash = Chained(courseHash, units << 8 | static_cast<uint8_t>(work));
    Clock awaits = core->clocks[pipe];
    for (int32_t& event : awaits) {
        event = event < core->firstEvent ? 0 : event;
    }
    const auto number = static_cast<int32_t>(events.size());
    if (pipe == SCALAR) {
        awaits[SCALAR] = 0;
        Event& last = events.back();
        if (number > core->firstEvent && last.pipe == SCALAR && last.work == work && last.awaits == awaits) {
            last.units += units;
            return last;
        }
        core->clocks[SCALAR][SCALAR] = number;
    }
    if (events.size() >= MOST_EVENTS) {
        Fail("endless loop", currentSite, 0, "block %u is still running after %zu instructions in all", currentBlock,
             MOST_EVENTS);
    }
    core->latest[pipe] = number;
    return events.emplace_back(
        Event{awaits, 0, 0, static_cast<uint32_t>(units), currentSite, currentBlock, currentPhase, -1, pipe, work});
}

void OpenPhase() {
    core->firstEvent = static_cast<int32_t>(events.size());
    for (Clock& clock : core->clocks) {
        clock.fill(core->firstEvent - 1);
    }
}

void SetFlag(Route route, int32_t id) {
    BeginCall();
    RequireVectorCore(route);
    Flag& flag = core->flags[KeyOf(route, id)];
    if (flag.owed != 0) {
        flag.owed = 0;
        Await(route.to, Completion(route.from));
        return;
    }
    if (!flag.set.empty()) {
        Report(Severity::WARNING, "flag", currentSite, flag.set.back().second,
               "sets flag %d of %s_%s, which is still set from @; a device may hang", id, NameOf(route.from),
               NameOf(route.to));
    }
    flag.set.emplace_back(Completion(route.from), currentSite);
}

void WaitFlag(Route route, int32_t id) {
    BeginCall();
    RequireVectorCore(route);
    Flag& flag = core->flags[KeyOf(route, id)];
    if (!flag.set.empty()) {
        Await(route.to, flag.set.front().first);
        flag.set.erase(flag.set.begin());
        return;
    }
    // Only the waiting pipe stalls, so the scalar unit may still issue the set.
    const bool isStuck = route.to == SCALAR || flag.owed != 0;
    flag.owed = flag.owed != 0 ? flag.owed : currentSite;
    if (isStuck) {
        CheckFlags(false);
    }
}

void CheckFlags(bool atEnd) {
    for (const auto& [key, flag] : core->flags) {
        const char* from = NameOf(static_cast<Pipe>(key / PIPES % PIPES));
        const char* to = NameOf(static_cast<Pipe>(key % PIPES));
        if (flag.owed != 0) {
            Fail("deadlock", flag.owed, 0, "block %u waits for flag %d of %s_%s, which nothing has set", currentBlock,
                 key / PIPES / PIPES, from, to);
        }
        if (atEnd && !flag.set.empty()) {
            Report(Severity::WARNING, "flag", flag.set.front().second, 0,
                   "sets a flag of %s_%s that nothing waits for, and leaves it to the next kernel", from, to);
        }
    }
}

void Barrier(Pipe pipe) {
    BeginCall();
    if (pipe != PIPES) {
        Await(pipe, Completion(pipe));
        return;
    }
    CheckFlags(false);
    for (const Pipe each : {LOAD, VECTOR, STORE}) {
        Drain(each);
    }
}

int8_t FreeFlag(Route route, bool reserve) {
    RequireVectorCore(route);
    uint32_t& reserved = core->reservedFlags[route.from][route.to];
    const int id = __builtin_ctz(~reserved);
    if (id >= FLAG_IDS) {
        BeginCall();
        Fail("deadlock", currentSite, 0, "all %d flags of %s_%s are allocated, and none was released", FLAG_IDS,
             NameOf(route.from), NameOf(route.to));
    }
    reserved |= reserve ? 1U << id : 0;
    return static_cast<int8_t>(id);
}

void ReleaseFlag(Route route, int32_t id) {
    RequireVectorCore(route);
    core->reservedFlags[route.from][route.to] &= ~(1U << (id & (FLAG_IDS - 1)));
}

}  // namespace tiletune
