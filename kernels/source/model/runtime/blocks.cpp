// Runs the blocks one after another, each on a stack of its own, so that it can wait for the others.
//
// A phase runs every block that can go on, until it ends or waits. What it waits for is seen only by the next phase.
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>

#include "runtime/core.h"

extern "C" {
int64_t block_idx = 0;
int64_t block_num = 0;
}

namespace tiletune {
namespace {

constexpr size_t STACK_BYTES = 1 << 20;
constexpr size_t GUARD_BYTES = 1 << 16;

struct Thread {
    Core core;
    ucontext_t context;
    uint8_t* stack;
};

struct Block {
    enum State : uint8_t { READY, AT_BARRIER, AWAITS_SIGNAL, DONE };
    State state = READY;
    Thread* thread = nullptr;
    Site waitsAt = 0;
    int64_t parties = 0;
    std::pair<int64_t, int32_t> signal;
};

std::vector<Block> blocks;
std::vector<Thread*> idleThreads;
std::map<std::pair<int64_t, int32_t>, int> signals;
ucontext_t scheduler;

uint8_t* Zeros(size_t bytes) {
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        Fail("crash", 0, 0, "the launch needs more memory than it is allowed");
    }
    return static_cast<uint8_t*>(mapped);
}

[[gnu::noinline]] void RunBlock() {
    Enter();
    SettleOverwrites();
    CheckFlags(true);
    blocks[currentBlock].state = Block::DONE;
}

Thread* StartThread() {
    if (idleThreads.empty()) {
        auto* made = new Thread{};
        made->core.memory = reinterpret_cast<Memory*>(Zeros(sizeof(Memory)));
        made->stack = Zeros(GUARD_BYTES + STACK_BYTES) + GUARD_BYTES;
        mprotect(made->stack - GUARD_BYTES, GUARD_BYTES, PROT_NONE);
        idleThreads.push_back(made);
    }
    Thread* thread = idleThreads.back();
    idleThreads.pop_back();
    static_cast<Registers&>(thread->core) = Registers{};
    core = &thread->core;
    ClearUb();
    getcontext(&thread->context);
    thread->context.uc_stack = {.ss_sp = thread->stack, .ss_flags = 0, .ss_size = STACK_BYTES};
    thread->context.uc_link = &scheduler;
    makecontext(&thread->context, RunBlock, 0);
    return thread;
}

void Resume(uint32_t index) {
    Block& block = blocks[index];
    block_idx = currentBlock = index;
    block_num = BlockCount();
    if (block.thread == nullptr) {
        block.thread = StartThread();
    }
    core = &block.thread->core;
    const auto low = reinterpret_cast<uintptr_t>(block.thread->stack);
    currentStack = {low, low + STACK_BYTES};
    OpenPhase();
    WatchNewBlock();
    swapcontext(&scheduler, &block.thread->context);
    currentStack = {};
    if (block.state == Block::DONE) {
        idleThreads.push_back(block.thread);
    }
}

void Suspend(Block::State state) {
    if (request.blocks > request.cores) {
        Fail("deadlock", currentSite, 0, "%lu blocks wait for each other, and only %lu cores can hold them at once",
             request.blocks, request.cores);
    }
    CheckFlags(false);
    Block& block = blocks[currentBlock];
    block.state = state;
    block.waitsAt = currentSite;
    swapcontext(&block.thread->context, &scheduler);
    Issue(SCALAR, Work::sync_all, 1);
}

// Whether any block can go on.
bool Release() {
    const auto arrived = std::ranges::count(blocks, Block::AT_BARRIER, &Block::state);
    bool any = false;
    for (Block& block : blocks) {
        const bool isSignalled = block.state == Block::AWAITS_SIGNAL && signals[block.signal] > 0;
        if (isSignalled) {
            --signals[block.signal];
        }
        if (isSignalled || (block.state == Block::AT_BARRIER && arrived >= block.parties)) {
            block.state = Block::READY;
            any = true;
        }
    }
    return any;
}

void ReportStuck() {
    const auto arrived = std::ranges::count(blocks, Block::AT_BARRIER, &Block::state);
    for (size_t index = 0; index < blocks.size(); ++index) {
        const Block& block = blocks[index];
        if (block.state == Block::AT_BARRIER) {
            Fail("deadlock", block.waitsAt, 0, "block %zu waits here for %ld blocks, and only %ld ever arrive", index,
                 block.parties, arrived);
        }
        if (block.state == Block::AWAITS_SIGNAL) {
            Fail("deadlock", block.waitsAt, 0, "block %zu waits for a signal that block %ld never gives", index,
                 block.signal.first);
        }
    }
}

}  // namespace

void RunBlocks() {
    blocks.resize(request.blocks);
    do {
        for (uint32_t turn = 0; turn < request.blocks; ++turn) {
            const uint32_t index = request.reversed ? request.blocks - 1 - turn : turn;
            if (blocks[index].state == Block::READY) {
                Resume(index);
            }
        }
        ++currentPhase;
    } while (Release());
    ReportStuck();
}

void SyncBlocks(int64_t count) {
    BeginCall();
    blocks[currentBlock].parties = count;
    Suspend(Block::AT_BARRIER);
}

void Signal(int64_t block, int32_t id) {
    Barrier(PIPES);
    ++signals[{block, id}];
}

void AwaitSignal(int64_t block, int32_t id) {
    BeginCall();
    blocks[currentBlock].signal = {block, id};
    Suspend(Block::AWAITS_SIGNAL);
}

int64_t BlockIndex() { return currentBlock; }
int64_t BlockCount() { return static_cast<int64_t>(request.blocks); }
uint64_t TilingKey() { return request.key; }

}  // namespace tiletune
