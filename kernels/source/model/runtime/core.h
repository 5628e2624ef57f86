// The state of the core that runs a block: its pipes, its queues, its registers and UB.
#pragma once

#include <map>
#include <vector>

#include "runtime/launch.h"

namespace tiletune {

struct Flag {
    std::vector<std::pair<Clock, Site>> set;  // and not yet awaited
    Site owed = 0;                            // a wait that came before its set
};

struct QueueBuffer {
    Buffer buffer;
    int32_t queue;
    bool isTaken = false;
    Site takenAt = 0;
    Clock filled{};
    Pipe consumer = VECTOR;
    Clock freed{};
};

struct Queue {
    Route route;
    uint32_t depth;
    int32_t first;
    uint32_t count;
    uint32_t cursor = 0;
    std::vector<int32_t> waiting{};
    Site overflowAt = 0;
};

// What a block starts afresh.
struct Registers {
    std::array<Clock, PIPES> clocks{};  // what each pipe's next instruction waits for
    Clock latest{};                     // the last event of each pipe
    int32_t firstEvent = 0;             // of this block, in this phase
    std::map<int, Flag> flags;
    uint32_t reservedFlags[PIPES][PIPES] = {};
    std::vector<Queue> queues;
    std::vector<QueueBuffer> buffers;
    void* pipe = nullptr;
    uint32_t ubInUse = 0;
    Site overbookedAt = 0;  // the first InitBuffer that went past the end of UB
    bool counting = false;
    uint64_t mask[2] = {~0ULL, ~0ULL};
    uint8_t compared[16] = {};
    uint8_t reduced[2][8] = {};  // a value and its index
    uint16_t merged[4] = {};
    uint64_t gathered = 0;
    float dequantScale = 1;
    Op atomic = Op::COPY;
    Type atomicType = Type::F32;
    uintptr_t cachedLines[256] = {};  // of GM, in the scalar unit's cache
};

constexpr uint32_t UB_BLOCKS = (PRIVATE_START + PRIVATE_BUFFERS * PRIVATE_BYTES) / BLOCK_BYTES;
constexpr uint32_t BLOCKS_IN_PAGE = 32;

enum Side : uint8_t { READS, WRITES };

// The last event of one pipe that read, or wrote, each block of UB.
struct Touches {
    int32_t ofBlock[UB_BLOCKS];
    int32_t ofPage[UB_BLOCKS / BLOCKS_IN_PAGE];  // no less than that of any of its blocks
};

// A write that ran past the end of its buffer, into a block of another.
struct Spill {
    uint32_t bufferEnd;  // 0 for none
    Site site;           // 0 if the block held nothing of its own
};

// All zeros is a valid state, so only the pages that a kernel uses are ever touched.
struct Memory {
    uint8_t bytes[UB_BLOCKS * BLOCK_BYTES + REPEAT_BYTES];
    Touches touches[SCALAR][2];
    uint32_t unwritten[UB_BLOCKS];   // a bit for each byte
    bool isFiller[UB_BLOCKS];        // its unwritten bytes are what a load repeated to fill the block
    uint64_t fillers[UB_BLOCKS][2];  // the true one, and the one for runs with garbage
    Spill spills[PRIVATE_START / BLOCK_BYTES];
    bool hasSpills;
};

struct Core : Registers {
    Memory* memory;
};

inline Core* core = nullptr;

// `count` runs of bytes in UB.
struct Span {
    uint64_t address;
    uint64_t bytes;
    uint64_t count = 1;
    uint64_t stride = 0;
};

inline uint64_t EndOf(const Span& span) { return span.address + (span.count - 1) * span.stride + span.bytes; }

inline uint8_t* UbPointer(uint64_t address) { return core->memory->bytes + address; }

// pipes.cpp
Event& Issue(Pipe pipe, Work work, uint64_t units);
Clock Completion(Pipe pipe);
void Await(Pipe pipe, const Clock& clock);
void Drain(Pipe pipe);  // the scalar unit waits for all that the pipe was given
void OpenPhase();
void CheckFlags(bool atEnd);
const char* NameOf(Pipe pipe);

// races.cpp
void CheckOrder(Pipe pipe, const Ub& at, const Span& span, bool writes);
void Touch(Pipe pipe, const Span& span, bool writes);

// ub.cpp. An instruction is issued first, then all its reads are noted, and then its writes.
void ClearUb();
void RequireAligned(const Ub& at, uint32_t alignment = BLOCK_BYTES);
void Read(Pipe pipe, const Ub& at, Span span);
void Write(Pipe pipe, const Ub& at, Span span);
void MarkUnwritten(uint64_t address, uint64_t bytes);
void MarkFiller(uint64_t address, const uint8_t* first, const uint8_t* last, uint32_t elementBytes);

}  // namespace tiletune
