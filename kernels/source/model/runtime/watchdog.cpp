// Ends a launch that crashes or never finishes, and says where.
#include <sys/time.h>
#include <ucontext.h>

#include <csignal>
#include <string_view>

#include "runtime/core.h"

namespace tiletune {
namespace {

constexpr uint64_t FIRST_SNAPSHOT = 1 << 14;  // calls of a block
constexpr int QUIET_SECONDS = 2;              // of CPU time, for which a kernel may make no call

// Brent's search for a cycle: a block is stuck if it comes back to a call with the same stack, and either has read no
// data meanwhile or has changed none.
struct {
    uint64_t calls;
    uint64_t next;
    Site site;
    uint64_t scalarReads;
    uint64_t gmChanges;
    std::string stack;
    std::string ub;
} snapshot;

std::string_view UbContent() { return {reinterpret_cast<const char*>(UbPointer(0)), request.ubBytes}; }

Site InterruptedSite(void* context) {
    const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    return SiteOfStack(registers.gregs[REG_RIP], registers.gregs[REG_RBP]);
#else
    return SiteOfStack(registers.pc, registers.regs[29]);
#endif
}

// NOLINTBEGIN(bugprone-signal-handler): the process only reports, and ends
void OnCrash(int number, siginfo_t* /*info*/, void* context) {
    const char* why = "runs into undefined behaviour, or traps";
    if (number == SIGSEGV || number == SIGBUS) {
        why = "follows a pointer to memory that is not its own, or overflows its stack";
    } else if (number == SIGFPE) {
        why = "divides an integer by zero";
    } else if (number == SIGABRT) {
        why = "aborts";
    }
    Fail("crash", InterruptedSite(context), 0, "block %u %s", currentBlock, why);
}

void OnTick(int /*number*/, siginfo_t* /*info*/, void* context) {
    static uint64_t callsAtLastTick = ~0ULL;
    static uint64_t seconds = 0;
    if (callCount == callsAtLastTick && currentStack.high != 0) {
        Fail("endless loop", InterruptedSite(context), 0, "block %u loops for %d s without a call of the API",
             currentBlock, QUIET_SECONDS);
    }
    if (seconds > request.mostSeconds) {
        Fail("endless loop", currentSite, 0, "block %u is still running after %lu s", currentBlock, seconds);
    }
    callsAtLastTick = callCount;
    seconds += QUIET_SECONDS;
}
// NOLINTEND(bugprone-signal-handler)

}  // namespace

void StartWatchdog() {
    static char spare[1 << 16];
    const stack_t stack{.ss_sp = spare, .ss_flags = 0, .ss_size = sizeof spare};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    action.sa_sigaction = OnCrash;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
        sigaction(number, &action, nullptr);
    }
    action.sa_sigaction = OnTick;
    sigaction(SIGVTALRM, &action, nullptr);
    const itimerval ticks{.it_interval = {QUIET_SECONDS, 0}, .it_value = {0, 100'000}};
    setitimer(ITIMER_VIRTUAL, &ticks, nullptr);
}

void WatchNewBlock() {
    snapshot.calls = 0;
    snapshot.next = FIRST_SNAPSHOT;
    snapshot.site = 0;
}

[[gnu::noinline]] void WatchCall() {
    if (++callCount > request.mostCalls) {
        Fail("endless loop", currentSite, 0, "block %u is still running after %lu calls of the API", currentBlock,
             request.mostCalls);
    }
    const bool isDue = ++snapshot.calls == snapshot.next;
    if (!isDue && currentSite != snapshot.site) {
        return;
    }
    const auto* top = static_cast<const char*>(__builtin_frame_address(0));
    const std::string_view stack(top, currentStack.high - reinterpret_cast<uintptr_t>(top));
    if (isDue) {
        snapshot = {snapshot.calls,     2 * snapshot.next,       currentSite, scalarReadCount, gmChangeCount,
                    std::string(stack), std::string(UbContent())};
    } else if (stack == snapshot.stack && (scalarReadCount == snapshot.scalarReads ||
                                           (gmChangeCount == snapshot.gmChanges && UbContent() == snapshot.ub))) {
        const bool mayPoll = request.blocks > 1 && scalarReadCount != snapshot.scalarReads;
        Fail("endless loop", currentSite, 0, "block %u comes back to this call for ever, with no variable changed%s",
             currentBlock,
             mayPoll ? " (if it polls for another block, tiletune cannot run it: blocks run in turn)" : "");
    }
}

}  // namespace tiletune
