// Forks a process for each call, so that a host can crash, loop or keep state in statics without harm to the next.
//
// The server runs before the host's static constructors, which may already read the constants that a call changes.
// Each fork returns from it, runs those constructors, and goes on to main.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>

#include "reply.h"
#include "request.h"

// Bytes of tiling data that a host never sets must not differ from call to call, so new memory holds zeros.
void* operator new(size_t bytes) {
    void* memory = std::calloc(std::max<size_t>(bytes, 1), 1);
    return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace tiletune {
Reader& TheCall() {
    static Reader call;
    return call;
}

namespace {
constexpr off_t kShownOutputBytes = 1000;
constexpr rlim_t kMostOutputBytes = rlim_t{64} << 20;
constexpr unsigned kWaitingSeconds = 30;

int Channel(const char* name) {
    const char* number = std::getenv(name);
    return number == nullptr ? -1 : static_cast<int>(std::strtol(number, nullptr, 10));
}

// The server ends when tiletune closes the channel.
template <typename Transfer>
void TransferAll(Transfer transfer, int channel, char* bytes, size_t count) {
    while (count > 0) {
        const ssize_t done = transfer(channel, bytes, count);
        if (done <= 0) {
            _exit(0);
        }
        bytes += done;
        count -= done;
    }
}

void Limit(int64_t cpu_milliseconds) {
    itimerval timer = {};
    timer.it_value.tv_sec = cpu_milliseconds / 1000;
    timer.it_value.tv_usec = cpu_milliseconds % 1000 * 1000;
    setitimer(ITIMER_PROF, &timer, nullptr);
    alarm(kWaitingSeconds);
    const rlimit output = {kMostOutputBytes, kMostOutputBytes};
    setrlimit(RLIMIT_FSIZE, &output);
}

// How the call ended, and the last that it printed. The output is a file of our own, which is emptied for the next.
void AddEnding(int status) {
    const off_t end = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    std::string printed(std::clamp<off_t>(end, 0, kShownOutputBytes), ' ');
    if (end > 0) {
        pread(STDOUT_FILENO, printed.data(), printed.size(), end - static_cast<off_t>(printed.size()));
        ftruncate(STDOUT_FILENO, 0);
        lseek(STDOUT_FILENO, 0, SEEK_SET);
    }
    TheReply().size = std::min(TheReply().size, Reply::kCapacity - 4 * kShownOutputBytes);
    Line("end") << (WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status)) << printed;
}

// Returns only in a fork. A request is a limit on CPU time, a call, and its settings.
__attribute__((constructor(101))) void Serve() {
    const int requests = Channel("TILETUNE_REQUESTS");
    const int replies = Channel("TILETUNE_REPLIES");
    for (;;) {
        uint64_t size = 0;
        TransferAll(read, requests, reinterpret_cast<char*>(&size), sizeof size);
        char* request = new char[size];
        TransferAll(read, requests, request, size);
        Reader reader(request);
        const int64_t cpu_milliseconds = reader.Integer();
        TheCall() = Reader(reader.Bytes());
        std::string answers;
        for (int64_t left = reader.Integer(); left > 0; --left) {
            const Reader setting(reader.Bytes());
            TheReply().size = 0;
            const pid_t call = fork();
            if (call == 0) {
                close(requests);
                close(replies);
                Limit(cpu_milliseconds);
                ApplySetting(setting);
                return;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the call reads the request until it ends
            }
            int status = 0;
            if (call < 0 || waitpid(call, &status, 0) < 0) {
                std::perror("cannot start a process");
                _exit(1);
            }
            AddEnding(status);
            answers.append(TheReply().text, TheReply().size);
        }
        delete[] request;
        size = answers.size();
        answers.insert(0, reinterpret_cast<char*>(&size), sizeof size);
        TransferAll(write, replies, answers.data(), answers.size());
    }
}
}  // namespace
}  // namespace tiletune
