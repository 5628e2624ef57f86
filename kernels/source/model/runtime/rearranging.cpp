// Instructions that move elements about in UB: broadcasts, gathers and transposes.
#include <algorithm>

#include "runtime/arithmetic.h"
#include "runtime/lanes.h"

namespace tiletune {
namespace {

constexpr uint32_t BLOCKS_IN_REPEAT = REPEAT_BYTES / BLOCK_BYTES;
constexpr uint32_t TRANSPOSED_BLOCKS = 16;

void Fill(uint8_t* target, const uint8_t* element, uint32_t size, uint64_t count) {
    for (uint64_t at = 0; at < count; ++at) {
        memmove(target + at * size, element, size);
    }
}

// One element that an offset in the data names. It may lie outside the source's own buffer.
const uint8_t* Indexed(const Ub& source, uint32_t offset, uint32_t bytes) {
    Ub at = source;
    at.address += offset;
    RequireAligned(at, bytes);
    Read(VECTOR, at, {at.address, bytes});
    return UbPointer(at.address);
}

// GatherMask's fixed patterns: every second element, every fourth, or all.
uint8_t PatternByte(uint32_t pattern) {
    constexpr uint8_t BYTES[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    return BYTES[pattern % 8];
}

}  // namespace

void SpreadBlocks(const Operand& target, const Ub& source, uint32_t repeats) {
    BeginCall();
    SetMask({Lanes::BITS, ~0ULL, ~0ULL, 0});
    const uint32_t size = BytesOf(source.type);
    const Plan plan = Plan::Whole(repeats, 8 * size);
    Issue(VECTOR, Work::brcb, repeats);
    RequireAligned(source);
    Read(VECTOR, source, {source.address, uint64_t{repeats} * BLOCKS_IN_REPEAT * size});
    plan.Write(target);
    if (!HasData()) {
        return;
    }
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        uint8_t result[REPEAT_BYTES];
        for (uint64_t block = 0; block < BLOCKS_IN_REPEAT; ++block) {
            const uint8_t* element = UbPointer(source.address + (uint64_t{repeat} * BLOCKS_IN_REPEAT + block) * size);
            Fill(result + block * BLOCK_BYTES, element, size, BLOCK_BYTES / size);
        }
        PutLanes(target, repeat, pass, result);
    });
}

// A trace does not know the offsets, so it does not check what is read.
void Gather(const Operand& target, const Ub& source, const Ub& offsets, uint32_t base, const Lanes& lanes) {
    BeginCall();
    const uint32_t size = BytesOf(source.type);
    const Plan plan(lanes, 8 * size);
    Issue(VECTOR, Work::gather, uint64_t{plan.Repeats()} * plan.Width() / 64);
    plan.Read({offsets, 1, plan.Width() * 4 / BLOCK_BYTES});
    std::vector<uint8_t> results(HasData() ? size_t{plan.Repeats()} * REPEAT_BYTES : 0);
    plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
        for (uint32_t lane = 0; HasData() && lane < pass.length; ++lane) {
            const uint64_t index = uint64_t{repeat} * plan.Width() + lane;
            if (pass.IsOn(lane)) {
                const uint32_t offset = base + Peek<uint32_t>(UbPointer(offsets.address), index);
                memcpy(&results[index * size], Indexed(source, offset, size), size);
            }
        }
    });
    plan.Write(plan.Placed(target));
    if (HasData()) {
        plan.EachRepeat([&](uint32_t repeat, const Pass& pass) {
            PutLanes(plan.Placed(target), repeat, pass, &results[size_t{repeat} * REPEAT_BYTES]);
        });
    }
}

void GatherBlocks(const Operand& target, const Ub& source, const Ub& offsets, uint32_t repeats) {
    BeginCall();
    const Plan plan = Plan::Whole(repeats, BitsOf(source.type));
    Issue(VECTOR, Work::broadcast, repeats);
    Read(VECTOR, offsets, {offsets.address, uint64_t{repeats} * BLOCKS_IN_REPEAT * sizeof(uint32_t)});
    plan.Write(target);
    for (uint32_t block = 0; HasData() && block < repeats * BLOCKS_IN_REPEAT; ++block) {
        memmove(UbPointer(AddressOf(target, block / BLOCKS_IN_REPEAT, block % BLOCKS_IN_REPEAT * BLOCK_BYTES)),
                Indexed(source, Peek<uint32_t>(UbPointer(offsets.address), block), BLOCK_BYTES), BLOCK_BYTES);
    }
}

// Each repeat looks at `count` elements, and those that are kept are packed.
uint64_t GatherByMask(const Ub& target, const Operand& source, const Operand* bits, uint32_t pattern, uint32_t count,
                      uint32_t repeats) {
    BeginCall();
    const uint32_t size = BytesOf(source.at.type);
    const Plan row({Lanes::COUNT, count, 0, 1}, 8 * size);
    const uint64_t sourceStride = uint64_t{source.repeatStride} * BLOCK_BYTES;
    Issue(VECTOR, Work::gather_mask, uint64_t{repeats} * row.Repeats());
    RequireAligned(source.at);
    RequireAligned(target);
    const uint64_t rowBytes = count == 0 ? 0 : AddressOf(source, 0, count * size - 1) + 1 - source.at.address;
    Read(VECTOR, source.at, {source.at.address, rowBytes, repeats, sourceStride});
    if (bits != nullptr) {
        Read(VECTOR, bits->at,
             {bits->at.address, CeilDiv(count, 8), repeats, uint64_t{bits->repeatStride} * BLOCK_BYTES});
        ++scalarReadCount;
    }
    std::vector<uint8_t> kept;
    uint64_t keptCount = 0;
    const uint32_t alike = bits == nullptr && !HasData() ? repeats : 1;  // a fixed pattern keeps as many of each repeat
    for (uint32_t repeat = 0; repeat < repeats; repeat += alike) {
        for (uint32_t first = 0; first < count; first += 8) {
            uint32_t on = bits == nullptr ? PatternByte(pattern) : *UbPointer(AddressOf(*bits, repeat, first / 8));
            on = (bits != nullptr && request.mode == Mode::BLIND ? request.garbage : on) &
                 ((1U << std::min(8U, count - first)) - 1);
            keptCount += uint64_t{alike} * __builtin_popcount(on);
            for (; HasData() && on != 0; on &= on - 1) {
                const uint8_t* element = UbPointer(AddressOf(source, repeat, (first + __builtin_ctz(on)) * size));
                kept.insert(kept.end(), element, element + size);
            }
        }
    }
    Write(VECTOR, target, {target.address, keptCount * size});
    std::ranges::copy(kept, UbPointer(target.address));
    if (bits != nullptr) {
        Drain(VECTOR);  // for the count
    }
    return core->gathered = keptCount;
}

uint64_t GatheredCount() { return core->gathered; }

// Sixteen blocks are the rows of a matrix, whose columns are written one after another. Of 8-bit elements, only one
// half of each block is read, and one half written.
void TransposeBlocks(const Ub* targets, const Ub* sources, uint32_t repeats, uint32_t targetStride,
                     uint32_t sourceStride, bool targetHigh, bool sourceHigh) {
    BeginCall();
    const uint32_t size = BytesOf(sources[0].type);
    const uint64_t used = size == 1 ? BLOCK_BYTES / 2 : BLOCK_BYTES;
    // With a single repeat, the device applies the strides before it.
    const uint64_t skipped = repeats == 1 ? 1 : 0;
    const auto spanOf = [&](const Ub& at, uint64_t stride, bool isHigh) {
        const uint64_t start = at.address + skipped * stride * BLOCK_BYTES + (size == 1 && isHigh ? used : 0);
        return Span{start, used, repeats, stride * BLOCK_BYTES};
    };
    Issue(VECTOR, Work::transpose, repeats);
    Span from[TRANSPOSED_BLOCKS];
    Span to[TRANSPOSED_BLOCKS];
    for (uint32_t row = 0; row < TRANSPOSED_BLOCKS; ++row) {
        RequireAligned(sources[row]);
        Read(VECTOR, sources[row], from[row] = spanOf(sources[row], sourceStride, sourceHigh));
    }
    for (uint32_t row = 0; row < TRANSPOSED_BLOCKS; ++row) {
        RequireAligned(targets[row]);
        Write(VECTOR, targets[row], to[row] = spanOf(targets[row], targetStride, targetHigh));
    }
    for (uint64_t repeat = 0; HasData() && repeat < repeats; ++repeat) {
        uint8_t columns[TRANSPOSED_BLOCKS * BLOCK_BYTES];
        for (uint64_t row = 0; row < TRANSPOSED_BLOCKS; ++row) {
            const uint8_t* line = UbPointer(from[row].address + repeat * from[row].stride);
            for (uint64_t byte = 0; byte < used; byte += size) {
                memcpy(columns + byte * TRANSPOSED_BLOCKS + row * size, line + byte, size);
            }
        }
        for (uint64_t row = 0; row < TRANSPOSED_BLOCKS; ++row) {
            memcpy(UbPointer(to[row].address + repeat * to[row].stride), columns + row * used, used);
        }
    }
}

// Shapes have two axes.
void Broadcast(const Ub& target, const Ub& source, const uint32_t* targetShape, const uint32_t* sourceShape) {
    BeginCall();
    SetMask({Lanes::COUNT, 0, 0, 0});
    const uint64_t size = BytesOf(source.type);
    const uint64_t rowBytes = targetShape[1] * size;
    const uint64_t sourceBytes = uint64_t{sourceShape[0]} * sourceShape[1] * size;
    if (sourceShape[1] == 1) {
        Issue(VECTOR, Work::brcb, CeilDiv(targetShape[0], BLOCKS_IN_REPEAT));
        Issue(VECTOR, Work::copy, targetShape[0] * CeilDiv(rowBytes, REPEAT_BYTES));
    }
    // The device's library spreads a row by Or with zeros, over eight rows at a time.
    for (uint32_t row = 0; sourceShape[1] != 1 && row < targetShape[0]; row += BLOCKS_IN_REPEAT) {
        Issue(VECTOR, Work::integer, CeilDiv(rowBytes, BLOCK_BYTES));
    }
    RequireAligned(source);
    RequireAligned(target);
    Read(VECTOR, source, {source.address, sourceBytes});
    Write(VECTOR, target, {target.address, targetShape[0] * rowBytes});
    if (!HasData() || sourceBytes == 0) {
        return;
    }
    const std::vector<uint8_t> values(UbPointer(source.address), UbPointer(source.address + sourceBytes));
    for (uint64_t row = 0; row < targetShape[0]; ++row) {
        const uint8_t* line = &values[row % sourceShape[0] * sourceShape[1] * size];
        const uint64_t copies = targetShape[1] / sourceShape[1];
        Fill(UbPointer(target.address + row * rowBytes), line, sourceShape[1] * size, copies);
    }
}

}  // namespace tiletune
