// Every access to UB: its bounds, and whether it reads bytes that were never written, or were overrun.
//
// UB is flat, as on the device. Working kernels run past a buffer, so that is an error only at the end of UB itself,
// or if it destroys what a result depends on.
#include <algorithm>
#include <utility>

#include "runtime/core.h"

namespace tiletune {
namespace {

Span Simplified(Span span) {
    if (span.count > 1 && span.stride <= span.bytes) {
        return {span.address, EndOf(span) - span.address};
    }
    return span;
}

void CheckBounds(const Ub& at, const Span& span, bool writes) {
    const char* verb = writes ? "writes" : "reads";
    if (!at.exists) {
        Fail("outside UB", currentSite, 0, "%s a tensor that was never given a buffer", verb);
    }
    const uint64_t end = EndOf(span);
    if (end > (at.isPrivate ? at.end : request.ubBytes)) {
        const Site overbooked = at.end > request.ubBytes ? core->overbookedAt : 0;
        Fail("outside UB", currentSite, overbooked, "block %u %s UB from %lu to %lu B, and UB ends at %lu%s",
             currentBlock, verb, span.address, end, request.ubBytes,
             overbooked == 0 ? "" : ": the buffers stop fitting at @");
    }
    if (end > at.end && writes) {
        Report(Severity::WARNING, "past a buffer", currentSite, 0, "writes %lu B past the end of its buffer in UB",
               end - at.end);
    }
}

// The bits of a block's bytes that lie from `start` to `end`.
uint32_t BytesWithin(uint64_t block, uint64_t start, uint64_t end) {
    const uint64_t base = block * BLOCK_BYTES;
    const uint64_t from = start > base ? start - base : 0;
    return static_cast<uint32_t>((1ULL << std::min<uint64_t>(end - base, BLOCK_BYTES)) - (1ULL << from));
}

void MarkWritten(uint64_t start, uint64_t end) {
    uint32_t* unwritten = core->memory->unwritten;
    const uint64_t first = start / BLOCK_BYTES;
    const uint64_t last = (end - 1) / BLOCK_BYTES;
    unwritten[first] &= ~BytesWithin(first, start, end);
    if (last > first) {
        unwritten[last] &= ~BytesWithin(last, start, end);
        std::fill(unwritten + first + 1, unwritten + last, 0);
    }
}

// Notes which blocks of other buffers a write destroys, and forgets the spills in those that it writes rightly.
void NoteSpills(const Ub& at, uint64_t start, uint64_t end) {
    Memory& memory = *core->memory;
    if (at.isPrivate || (end <= at.end && !memory.hasSpills)) {
        return;
    }
    for (uint64_t block = start / BLOCK_BYTES; block * BLOCK_BYTES < end; ++block) {
        Spill& spill = memory.spills[block];
        const bool isSpill = block * BLOCK_BYTES >= at.end && block * BLOCK_BYTES < core->ubInUse;
        const bool heldData = spill.bufferEnd == 0 ? memory.unwritten[block] != ~0U : spill.site != 0;
        spill = isSpill ? Spill{at.end, heldData ? currentSite : 0} : Spill{};
        memory.hasSpills |= isSpill;
    }
}

// A raw address belongs to no buffer, so whatever it finds may be meant.
void CheckSpills(const Ub& at, uint64_t start, uint64_t end) {
    if (!core->memory->hasSpills || at.isPrivate || at.end == request.ubBytes) {
        return;
    }
    Site reported = 0;
    for (end = std::min<uint64_t>(end, at.end); start < end; start = RoundUp(start + 1, BLOCK_BYTES)) {
        const Spill& spill = core->memory->spills[start / BLOCK_BYTES];
        if (spill.site == 0 || spill.bufferEnd == at.end) {
            continue;
        }
        if (std::exchange(reported, spill.site) != spill.site) {
            Report(Severity::SUSPECT, "overrun", currentSite, spill.site,
                   "reads UB that the write at @ has overwritten, past the end of its own buffer");
        }
        if (GarbageHere() != 0) {
            memset(UbPointer(start), GarbageHere(), std::min(end, RoundUp(start + 1, BLOCK_BYTES)) - start);
        }
    }
}

// Puts this run's garbage where nothing was written. The bytes stay unwritten, so that each reader is named.
void SupplyGarbage(uint64_t start, uint64_t end) {
    Memory& memory = *core->memory;
    const uint64_t blocksEnd = CeilDiv(end, BLOCK_BYTES);
    uint32_t any = 0;
    for (uint64_t block = start / BLOCK_BYTES; block < blocksEnd; ++block) {
        any |= memory.unwritten[block];
    }
    if (any == 0) {
        return;
    }
    const uint8_t garbage = GarbageHere();
    any = 0;
    for (uint64_t block = start / BLOCK_BYTES; block < blocksEnd; ++block) {
        const auto* filler = reinterpret_cast<const uint8_t*>(&memory.fillers[block][garbage != 0 ? 1 : 0]);
        uint32_t bits = memory.unwritten[block] & BytesWithin(block, start, end);
        for (any |= bits; bits != 0; bits &= bits - 1) {
            const int byte = __builtin_ctz(bits);
            memory.bytes[block * BLOCK_BYTES + byte] = memory.isFiller[block] ? filler[byte % 8] : garbage;
        }
    }
    if (any != 0) {
        Report(Severity::SUSPECT, "never written", currentSite, 0, "reads UB that was never written");
    }
}

}  // namespace

void ClearUb() {
    if (HasData()) {
        memset(core->memory->unwritten, 0xFF, PRIVATE_START / BLOCK_BYTES * sizeof(uint32_t));
        memset(core->memory->isFiller, 0, PRIVATE_START / BLOCK_BYTES);
    }
    if (std::exchange(core->memory->hasSpills, false)) {
        std::ranges::fill(core->memory->spills, Spill{});
    }
}

void RequireAligned(const Ub& at, uint32_t alignment) {
    if (at.address % alignment != 0 && at.exists) {
        Report(Severity::ERROR, "misaligned", currentSite, 0,
               "an operand starts at byte %u of UB, which is not a multiple of %u", at.address, alignment);
    }
}

void Read(Pipe pipe, const Ub& at, Span span) {
    if (span.bytes == 0 || span.count == 0) {
        return;
    }
    span = Simplified(span);
    CheckBounds(at, span, false);
    CheckOrder(pipe, at, span, false);
    Touch(pipe, span, false);
    for (uint64_t row = 0; HasData() && row < span.count; ++row) {
        const uint64_t start = span.address + row * span.stride;
        SupplyGarbage(start, start + span.bytes);
        CheckSpills(at, start, start + span.bytes);
    }
}

void Write(Pipe pipe, const Ub& at, Span span) {
    if (span.bytes == 0 || span.count == 0) {
        return;
    }
    span = Simplified(span);
    CheckBounds(at, span, true);
    CheckOrder(pipe, at, span, true);
    Touch(pipe, span, true);
    for (uint64_t row = 0; HasData() && row < span.count; ++row) {
        const uint64_t start = span.address + row * span.stride;
        NoteSpills(at, start, start + span.bytes);
        MarkWritten(start, start + span.bytes);
    }
}

void MarkUnwritten(uint64_t address, uint64_t bytes) {
    for (uint64_t block = address / BLOCK_BYTES; bytes > 0 && block * BLOCK_BYTES < address + bytes; ++block) {
        core->memory->unwritten[block] |= BytesWithin(block, address, address + bytes);
        core->memory->isFiller[block] = false;
    }
}

// The device fills the rest of a row's last block with the row's first element. A maximum may rely on that and a sum
// may not, so runs with garbage put the row's last element there.
void MarkFiller(uint64_t address, const uint8_t* first, const uint8_t* last, uint32_t elementBytes) {
    const uint64_t block = address / BLOCK_BYTES;
    MarkUnwritten(address, BLOCK_BYTES - address % BLOCK_BYTES);
    core->memory->isFiller[block] = true;
    auto* fillers = reinterpret_cast<uint8_t*>(core->memory->fillers[block]);
    for (uint32_t byte = 0; byte < 8; ++byte) {
        fillers[byte] = first[byte % elementBytes];
        fillers[8 + byte] = last[byte % elementBytes];
    }
    for (; address % BLOCK_BYTES != 0; ++address) {
        *UbPointer(address) = fillers[address % 8];
    }
}

// The model's routines need no scratch, but the vendor's would write there, and need a few repeats of it.
void UseScratch(const Ub& at, uint32_t bytes) {
    constexpr uint32_t ENOUGH_BYTES = 8 * REPEAT_BYTES;
    BeginCall();
    if (bytes < ENOUGH_BYTES) {
        Report(Severity::WARNING, "little scratch", currentSite, 0,
               "leaves the library's routine %u B of scratch in UB, which may be too little on a device", bytes);
    }
    Issue(VECTOR, Work::copy, 0);
    Write(VECTOR, at, {at.address, std::min(bytes, ENOUGH_BYTES)});
}

void ReadScalar(const Ub& at, void* value, uint32_t bytes) {
    BeginCall();
    Read(SCALAR, at, {at.address, bytes});
    Issue(SCALAR, Work::scalar_read, 1);
    ++scalarReadCount;
    if (request.mode == Mode::BLIND) {
        memset(value, request.garbage, bytes);
    } else {
        memcpy(value, UbPointer(at.address), bytes);
    }
}

void WriteScalar(const Ub& at, const void* value, uint32_t bytes) {
    BeginCall();
    Write(SCALAR, at, {at.address, bytes});
    Issue(SCALAR, Work::scalar_write, 1);
    memcpy(UbPointer(at.address), value, bytes);
}

// The kernel gets a reference, which it may read or write.
void* ExposeScalar(const Ub& at, uint32_t bytes) {
    BeginCall();
    CheckBounds(at, {at.address, bytes}, false);
    CheckOrder(SCALAR, at, {at.address, bytes}, true);
    NoteSpills(at, at.address, at.address + bytes);
    MarkWritten(at.address, at.address + bytes);
    Issue(SCALAR, Work::scalar_read, 1);
    ++scalarReadCount;
    return UbPointer(at.address);
}

// The model cannot see what goes through a pointer, so the rest of the buffer counts as written.
uint8_t* ExposeUb(const Ub& at) {
    const uint64_t end = std::min<uint64_t>(at.end, request.ubBytes);
    if (HasData() && at.exists && at.address < end) {
        NoteSpills(at, at.address, end);
        MarkWritten(at.address, end);
    }
    return UbPointer(at.address);
}

// Kernels keep only 32 bits of an address in UB.
Ub UbAt(uint64_t pointer, Type type) {
    return {static_cast<uint32_t>(pointer - reinterpret_cast<uintptr_t>(UbPointer(0))), UbBytes(), type, true};
}

}  // namespace tiletune
