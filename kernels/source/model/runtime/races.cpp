// Accesses to UB by two pipes of a core that nothing orders. Each block remembers its last reader and writer on each
// pipe.
#include <algorithm>

#include "runtime/core.h"

namespace tiletune {
namespace {

// A vector instruction that writes what a store may still be reading. That is harmless if it changes none of it.
struct Overwrite {
    Site site;
    int32_t known;  // the last store that it awaited
    uint64_t address;
    std::string before;
};

std::vector<Overwrite> overwrites;

// The first block of the span that an event after `known` has touched, or UB_BLOCKS.
uint64_t FirstTouched(const Touches& touches, const Span& span, int32_t known) {
    const int32_t* firstPage = touches.ofPage + span.address / BLOCK_BYTES / BLOCKS_IN_PAGE;
    const int32_t* lastPage = touches.ofPage + (EndOf(span) - 1) / BLOCK_BYTES / BLOCKS_IN_PAGE;
    if (*std::max_element(firstPage, lastPage + 1) <= known) {
        return UB_BLOCKS;
    }
    for (uint64_t row = 0, start = span.address; row < span.count; ++row, start += span.stride) {
        for (uint64_t block = start / BLOCK_BYTES; block * BLOCK_BYTES < start + span.bytes; ++block) {
            if (touches.ofBlock[block] > known) {
                return block;
            }
        }
    }
    return UB_BLOCKS;
}

void ReportRace(Severity severity, Site site, Pipe pipe, bool writes, int32_t event, bool otherWrites) {
    const Pipe other = events[event].pipe;
    Report(severity, "race", site, events[event].site,
           "%s %s UB that %s %s at @, and nothing orders the two: a queue or a %s_%s flag is missing", NameOf(pipe),
           writes ? "writes" : "reads", NameOf(other), otherWrites ? "writes" : "reads", NameOf(other), NameOf(pipe));
}

bool IsStored(const Event& store, uint64_t address) {
    return (address - store.ubAddress) % std::max(store.ubStride, store.rowBytes) < store.rowBytes;
}

}  // namespace

void CheckOrder(Pipe pipe, const Ub& at, const Span& span, bool writes) {
    for (const Pipe other : {LOAD, VECTOR, STORE}) {
        const bool isOrdered = other == pipe && pipe != LOAD;  // loads alone can overtake each other in UB
        if (isOrdered || core->latest[other] <= core->clocks[pipe][other]) {
            continue;
        }
        for (int side = writes ? READS : WRITES; side <= WRITES; ++side) {
            const Touches& touches = core->memory->touches[other][side];
            const uint64_t block = FirstTouched(touches, span, core->clocks[pipe][other]);
            if (block == UB_BLOCKS) {
                continue;
            }
            const int32_t event = touches.ofBlock[block];
            if (pipe == SCALAR) {
                Drain(other);  // as the device's compiler arranges
            } else if (other == pipe) {
                Report(Severity::WARNING, "overlapping transfers", currentSite, events[event].site,
                       "loads into UB that the load at @ may still be writing: there is no PipeBarrier<PIPE_MTE2>");
            } else {
                // What is read beyond a tensor's own buffer is padding, which no result should depend on.
                const bool isPadding = !writes && block * BLOCK_BYTES >= at.end;
                const bool isOverwrite = pipe == VECTOR && other == STORE;
                ReportRace(isPadding || isOverwrite ? Severity::WARNING : Severity::ERROR, currentSite, pipe, writes,
                           event, side == WRITES);
                if (isOverwrite && HasData()) {
                    overwrites.push_back({currentSite,
                                          core->clocks[pipe][other],
                                          span.address,
                                          {UbPointer(span.address), UbPointer(EndOf(span))}});
                }
            }
        }
    }
}

void Touch(Pipe pipe, const Span& span, bool writes) {
    if (pipe == SCALAR) {
        return;  // whatever is issued later comes after it
    }
    Touches& touches = core->memory->touches[pipe][writes ? WRITES : READS];
    const int32_t event = core->latest[pipe];
    for (uint64_t row = 0, start = span.address; row < span.count; ++row, start += span.stride) {
        std::fill(touches.ofBlock + start / BLOCK_BYTES, touches.ofBlock + CeilDiv(start + span.bytes, BLOCK_BYTES),
                  event);
    }
    constexpr uint32_t PAGE_BYTES = BLOCK_BYTES * BLOCKS_IN_PAGE;
    std::fill(touches.ofPage + span.address / PAGE_BYTES, touches.ofPage + CeilDiv(EndOf(span), PAGE_BYTES), event);
}

void SettleOverwrites() {
    for (const Overwrite& each : overwrites) {
        for (uint64_t address = each.address; address < each.address + each.before.size(); ++address) {
            const int32_t store = core->memory->touches[STORE][READS].ofBlock[address / BLOCK_BYTES];
            const bool isChanged = *UbPointer(address) != static_cast<uint8_t>(each.before[address - each.address]);
            if (isChanged && store > each.known && IsStored(events[store], address)) {
                ReportRace(Severity::ERROR, each.site, VECTOR, true, store, false);
                break;
            }
        }
    }
    overwrites.clear();
}

}  // namespace tiletune
