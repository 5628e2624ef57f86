// What one launch is asked to do, and what it has recorded so far. Each launch has a process of its own.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "api/calls.h"

namespace tiletune {

// For each pipe, the latest of its events that is known to be complete. Events are numbered from 1.
using Clock = std::array<int32_t, PIPES>;
using Site = uint32_t;  // stands for a call stack; 0 for none

// The simulator's timing constants, by name. A transfer has none.
// clang-format off
#define TILETUNE_WORK(X)                                                                                            \
    X(transfer) X(copy) X(scalar) X(add) X(mul) X(integer) X(compare) X(cast) X(exp) X(div) X(gather_mask)          \
    X(broadcast) X(power) X(sigmoid) X(gelu) X(cos) X(reduce) X(block_reduce) X(dependent_add) X(brcb) X(gather)    \
    X(sort) X(transpose) X(scalar_read) X(scalar_write) X(scalar_miss) X(queue_call) X(sync_all)
// clang-format on
#define TILETUNE_ENUMERATOR(name) name,
enum class Work : uint8_t { TILETUNE_WORK(TILETUNE_ENUMERATOR) };

// One instruction, as it was issued.
struct Event {
    Clock awaits;
    uint64_t strideBytes;
    uint32_t rowBytes;
    uint32_t units;  // repeats, rows, or steps of the scalar unit
    Site site;
    uint32_t block;
    uint32_t phase;
    int16_t tensor;
    Pipe pipe;
    Work work;
    uint32_t ubAddress = 0;  // of a store's rows
    uint32_t ubStride = 0;
};

enum class Mode : uint8_t {
    TRACE,  // no tensor is computed; the scalar unit still sees the inputs
    BLIND,  // nor that: every scalar that is read is `garbage`
    DATA,
    HASH,  // see hashing.h
};

enum class Role : uint8_t { INPUT, OUTPUT, IN_PLACE, WORKSPACE, CONSTANT };

struct Region {
    std::string name;
    Role role;
    uint64_t fileOffset;
    uint64_t bytes;
    uint64_t elementBytes;
    std::string content;             // of a constant
    std::vector<uint64_t> pointsTo;  // a tensor list ends with the addresses of these regions
    uint8_t* start = nullptr;
};

struct Request {
    Mode mode;
    uint64_t key;
    uint64_t blocks;
    uint64_t cores;
    uint64_t ubBytes;
    uint64_t mostCalls;
    uint64_t mostSeconds;  // of CPU time
    uint64_t seed;
    bool reversed;      // the order of the blocks
    uint8_t garbage;    // what is read where nothing was written
    bool stopsAtError;  // the first ends the launch
    uint64_t onlyFrom;  // if not 0, the stack hash of the one site that reads `garbage`; the others read zeros
    std::vector<Region> regions;      // the last stands for the kernel's own constant tables
    std::vector<uint64_t> arguments;  // regions, counted from 1; 0 is a null pointer
    std::string scalars;
};

enum class Severity : uint8_t {
    SUSPECT,  // harmless unless it changes a result, which only another run can tell
    WARNING,
    ERROR,
};

inline Request request;
inline std::vector<Event> events(1);
inline uint32_t currentBlock = 0;
inline uint32_t currentPhase = 0;
inline Site currentSite = 0;
inline uint64_t callCount = 0;
inline uint64_t scalarReadCount = 0;
inline uint64_t gmChangeCount = 0;  // of writes that changed a byte of global memory
inline int32_t queueCount = 0;      // the most that a block has set up
inline uint64_t courseHash = 0;     // of each instruction's length, and each address in global memory, in order

inline uint64_t Chained(uint64_t hash, uint64_t value) { return (hash ^ hash >> 29 ^ value) * 0x9E3779B97F4A7C15ULL; }

inline bool HasData() { return request.mode >= Mode::DATA; }

// report.cpp. In a message, `@` stands for the place of `other`.
constexpr int REPLIED = 77;  // the exit status of a launch that has sent its reply
void BeginCall();
Site SiteOfStack(uintptr_t pc, uintptr_t frame);
uint8_t GarbageHere();
[[gnu::format(printf, 5, 6)]] void Report(Severity severity, const char* kind, Site site, Site other,
                                          const char* format, ...);
[[noreturn, gnu::format(printf, 4, 5)]] void Fail(const char* kind, Site site, Site other, const char* format, ...);
[[noreturn]] void Finish(bool complete);

// recording.cpp. trace.py reads both tables.
struct Recording {
    std::string instructions;
    std::string steps;
};
Recording Recorded();

// blocks.cpp
struct Stack {
    uintptr_t low;
    uintptr_t high;
};
inline Stack currentStack{};
void RunBlocks();

// races.cpp
void SettleOverwrites();  // once the call that made them is over

// watchdog.cpp
void StartWatchdog();
void WatchCall();
void WatchNewBlock();

constexpr uint64_t CeilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
constexpr uint64_t RoundUp(uint64_t a, uint64_t b) { return CeilDiv(a, b) * b; }

constexpr uint32_t BitsOf(Type type) {
    constexpr uint8_t BITS[] = {16, 16, 32, 64, 4, 8, 8, 16, 16, 32, 32, 64, 64};
    return BITS[static_cast<int>(type)];
}
constexpr uint32_t BytesOf(Type type) { return (BitsOf(type) + 7) / 8; }
constexpr bool IsFloat(Type type) { return type <= Type::F32; }

}  // namespace tiletune
