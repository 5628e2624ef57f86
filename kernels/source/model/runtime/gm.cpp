#include "runtime/gm.h"

#include <link.h>
#include <sys/mman.h>

#include <span>

#include "runtime/arithmetic.h"
#include "runtime/intervals.h"

namespace tiletune {
namespace {

constexpr uint64_t SPACING = 1ULL << 36;  // between tensors, so that even a wild address tells whose it is
constexpr uint64_t SLACK = 1 << 16;       // mapped after a constant, which may be shorter than its struct
constexpr int64_t NEARBY = 1 << 20;       // a launch that strays further from a tensor is ended
constexpr uint8_t POISON = 0xFD;

struct History {
    Intervals writes;
    Intervals plainWrites;  // that an atomic store has replaced in `writes`
    Intervals reads;        // the first of each phase
    std::map<int64_t, Use> scalarLines;
    std::vector<std::pair<int64_t, int64_t>> loaded;  // of an input
};

std::vector<History> histories;
std::map<uintptr_t, int16_t> tensorByStart;

int64_t OffsetIn(const Region& region, const void* address) {
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(region.start));
}

bool IsConcurrent(const Use& use) { return use.block != currentBlock && use.phase == currentPhase; }

bool IsInFlight(Pipe pipe, const Use& use) {
    return use.block == currentBlock && use.pipe == STORE && use.event > core->clocks[pipe][STORE];
}

// A kernel can also write through a pointer, which shows only in the bytes.
bool IsUntouched(const Region& region, int64_t start, int64_t end) {
    if (region.role != Role::OUTPUT && region.role != Role::WORKSPACE) {
        return false;
    }
    const uint8_t fresh = region.role == Role::OUTPUT && HasData() ? POISON : 0;
    const int64_t sampled = std::min<int64_t>(end, start + 4096);
    return std::all_of(region.start + start, region.start + sampled, [&](uint8_t byte) { return byte == fresh; });
}

Use UseUpTo(int64_t end, Pipe pipe, bool isAtomic) {
    return {end, core->latest[pipe], currentSite, currentBlock, currentPhase, pipe, isAtomic};
}

void NoteRead(Pipe pipe, History& history, int64_t start, int64_t end) {
    static std::vector<std::pair<int64_t, int64_t>> unread;
    unread.clear();
    history.reads.Each(start, end, [&](int64_t from, int64_t to, const Use* use) {
        if (use == nullptr || use->phase != currentPhase) {
            unread.emplace_back(from, to);
        }
    });
    for (const auto& [from, to] : unread) {
        history.reads.Set(from, UseUpTo(to, pipe, false), true);
    }
}

void NoteLoaded(History& history, int64_t start, int64_t end) {
    auto& loaded = history.loaded;
    if (!loaded.empty() && start <= loaded.back().second && end >= loaded.back().first) {
        loaded.back() = {std::min(start, loaded.back().first), std::max(end, loaded.back().second)};
    } else {
        loaded.emplace_back(start, end);
    }
}

// Right kernels skip parts of an input too, but a tiling that drops a part of a long sum shows in no other way.
void CheckLoaded(const Region& region, History& history) {
    std::ranges::sort(history.loaded);
    int64_t reached = 0;
    for (const auto& [start, end] : history.loaded) {
        reached = start <= reached ? std::max(reached, end) : reached;
    }
    if (reached < static_cast<int64_t>(region.bytes)) {
        Report(Severity::WARNING, "input unread", 0, 0, "input %s is left partly unread", region.name.c_str());
    }
}

// Whether what a read finds is up to chance.
bool IsUnsettled(Pipe pipe, const Region& region, int64_t start, int64_t end, const Use* write) {
    const char* name = region.name.c_str();
    if (write == nullptr) {
        if (!IsUntouched(region, start, end)) {
            return false;
        }
        Report(Severity::SUSPECT, "never written", currentSite, 0, "reads bytes of %s that were never written", name);
    } else if (IsConcurrent(*write)) {
        Report(Severity::SUSPECT, "cores race", currentSite, write->site,
               "block %u reads bytes of %s that block %u writes at @, with no SyncAll between", currentBlock, name,
               write->block);
    } else if (IsInFlight(pipe, *write) && pipe == SCALAR) {
        Drain(STORE);
        return false;
    } else if (IsInFlight(pipe, *write)) {
        Report(Severity::SUSPECT, "race", currentSite, write->site,
               "loads bytes of %s that the store at @ may not have written yet: a MTE3_MTE2 flag is missing", name);
    } else {
        return false;
    }
    return true;
}

void CheckOverwrite(Pipe pipe, const Region& region, const Use& earlier, bool isAtomic, bool differs) {
    const char* name = region.name.c_str();
    if (isAtomic && earlier.isAtomic) {
        return;
    }
    differs = differs || isAtomic || earlier.isAtomic;
    if (IsConcurrent(earlier) && differs) {
        // The workspace may hold padding that nothing reads.
        Report(region.role == Role::WORKSPACE && !isAtomic ? Severity::SUSPECT : Severity::ERROR, "cores overwrite",
               currentSite, earlier.site,
               "block %u changes bytes of %s that block %u writes at @, with no SyncAll between", currentBlock, name,
               earlier.block);
    } else if (IsConcurrent(earlier) && !HasData()) {
        Report(Severity::WARNING, "cores overlap", currentSite, earlier.site,
               "block %u writes bytes of %s that block %u writes too, at @", currentBlock, name, earlier.block);
    } else if (IsInFlight(pipe, earlier) && pipe == STORE && differs) {
        Report(Severity::WARNING, "overlapping transfers", currentSite, earlier.site,
               "changes bytes of %s that the store at @ may still be writing: there is no PipeBarrier<PIPE_MTE3>",
               name);
    }
}

// The scalar unit writes whole lines back from its cache, over whatever another core has put there.
void CheckCacheLine(const Region& region, History& history, int64_t start) {
    Use& last = history.scalarLines.try_emplace(start / CACHE_LINE_BYTES, UseUpTo(0, SCALAR, false)).first->second;
    if (IsConcurrent(last)) {
        Report(Severity::WARNING, "shared cache line", currentSite, last.site,
               "blocks %u and %u set values in the same %ld B of %s, and on a device one can undo the other",
               last.block, currentBlock, CACHE_LINE_BYTES, region.name.c_str());
    }
    last = UseUpTo(0, SCALAR, false);
}

void Map(Region& region, int file, uint64_t number) {
    const bool isResult = region.role == Role::OUTPUT || region.role == Role::IN_PLACE;
    const bool isShared = isResult && HasData();
    const bool isFile = isShared || region.role == Role::INPUT || region.role == Role::IN_PLACE;
    const int flags =
        (isShared ? MAP_SHARED | MAP_POPULATE : MAP_PRIVATE) | (isFile ? 0 : MAP_ANONYMOUS) | MAP_NORESERVE;
    const uint64_t bytes = std::max<uint64_t>(1, region.bytes + (region.role == Role::CONSTANT ? SLACK : 0));
    void* wanted = reinterpret_cast<void*>((number + 16) * SPACING);  // NOLINT(performance-no-int-to-ptr)
    void* mapped = mmap(wanted, bytes, PROT_READ | PROT_WRITE, flags, isFile ? file : -1,
                        isFile ? static_cast<off_t>(region.fileOffset) : 0);
    if (mapped == MAP_FAILED) {
        Fail("crash", 0, 0, "%s takes %lu B, more memory than a launch is allowed", region.name.c_str(), region.bytes);
    }
    region.start = static_cast<uint8_t*>(mapped);
    if (isShared && region.role == Role::OUTPUT) {
        memset(region.start, POISON, region.bytes);
    }
    memcpy(region.start, region.content.data(), region.content.size());
    for (size_t member = 0; member < region.pointsTo.size(); ++member) {
        const uint8_t* start = request.regions[region.pointsTo[member]].start;
        memcpy(region.start + region.content.size() + member * sizeof start, static_cast<void*>(&start), sizeof start);
    }
}

// A `const __gm__` array is an ordinary constant here, so the region is all of the program that is read-only.
void FindTables(Region& region) {
    const auto inFirstObject = [](dl_phdr_info* program, size_t, void* result) {
        Region& tables = *static_cast<Region*>(result);
        for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0) {
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                auto* start = reinterpret_cast<uint8_t*>(program->dlpi_addr + segment.p_vaddr);
                tables.start = tables.start == nullptr ? start : tables.start;
                tables.bytes = start + segment.p_memsz - tables.start;
            }
        }
        return 1;
    };
    dl_iterate_phdr(inFirstObject, &region);
}

}  // namespace

void MapRegions(int file) {
    histories.resize(request.regions.size());
    FindTables(request.regions.back());
    for (size_t number = 0; number + 1 < request.regions.size(); ++number) {
        Map(request.regions[number], file, number);
        tensorByStart[reinterpret_cast<uintptr_t>(request.regions[number].start)] = static_cast<int16_t>(number);
    }
}

int16_t TensorAt(const void* address, uint64_t bytes, bool writes) {
    const char* verb = writes ? "stores" : "loads";
    const Region& tables = request.regions.back();
    if (const uint64_t inTables = OffsetIn(tables, address); inTables < tables.bytes && !writes) {
        courseHash = Chained(Chained(courseHash, inTables), bytes);
        return static_cast<int16_t>(request.regions.size() - 1);
    }
    const auto at = reinterpret_cast<uintptr_t>(address);
    auto nearest = tensorByStart.upper_bound(at);
    if (nearest == tensorByStart.end() || (nearest != tensorByStart.begin() && nearest->first - at > NEARBY)) {
        --nearest;
    }
    const Region& region = request.regions[nearest->second];
    const int64_t start = OffsetIn(region, address);
    const auto size = static_cast<int64_t>(region.bytes);
    courseHash = Chained(Chained(courseHash, start), bytes);
    if (start < -NEARBY || start > size + static_cast<int64_t>(SPACING / 2)) {
        Fail("out of bounds", currentSite, 0, "block %u %s at an address of no tensor, or of an absent one",
             currentBlock, verb);
    }
    const int64_t end = start + static_cast<int64_t>(bytes);
    if (start >= 0 && end <= size) {
        return nearest->second;
    }
    const bool isFar = end > size + NEARBY;
    if (writes || isFar || region.role != Role::CONSTANT) {
        Report(writes || isFar ? Severity::ERROR : Severity::WARNING, writes ? "out of bounds" : "loads past a tensor",
               currentSite, 0, "block %u %s %ld B %s of %s, which has %ld B", currentBlock, verb,
               start < 0 ? -start : end - size, start < 0 ? "before the start" : "past the end", region.name.c_str(),
               size);
    }
    if (isFar) {
        Finish(false);
    }
    return nearest->second;
}

void ReadRun(Pipe pipe, int16_t tensor, const void* address, uint64_t bytes, uint8_t* buffer) {
    const Region& region = request.regions[tensor];
    const int64_t origin = OffsetIn(region, address);
    const int64_t start = std::max<int64_t>(origin, 0);
    const int64_t end = std::min(origin + static_cast<int64_t>(bytes), static_cast<int64_t>(region.bytes));
    if (buffer != nullptr && end - start != static_cast<int64_t>(bytes)) {
        memset(buffer, GarbageHere(), bytes);
        Report(Severity::SUSPECT, "out of bounds", currentSite, 0, "block %u loads from beyond the ends of %s",
               currentBlock, region.name.c_str());
    }
    if (start >= end) {
        return;
    }
    if (region.role == Role::INPUT) {
        NoteLoaded(histories[tensor], start, end);
    }
    if (buffer == nullptr) {
        return;
    }
    memcpy(buffer + (start - origin), region.start + start, end - start);
    if (!HasData() || region.role == Role::INPUT || region.role == Role::CONSTANT) {
        return;
    }
    History& history = histories[tensor];
    history.writes.Each(start, end, [&](int64_t from, int64_t to, const Use* write) {
        // The first run takes another's write as it finds it, so as to go on as the author meant.
        if (IsUnsettled(pipe, region, from, to, write) && (write == nullptr || GarbageHere() != 0)) {
            memset(buffer + (from - origin), GarbageHere(), to - from);
        }
    });
    NoteRead(pipe, history, start, end);
}

void WriteRun(Pipe pipe, int16_t tensor, void* address, uint64_t bytes, const uint8_t* buffer) {
    const Region& region = request.regions[tensor];
    const int64_t origin = OffsetIn(region, address);
    const int64_t start = std::max<int64_t>(origin, 0);
    const int64_t end = std::min(origin + static_cast<int64_t>(bytes), static_cast<int64_t>(region.bytes));
    if (start >= end) {
        return;
    }
    if (region.role == Role::INPUT) {
        Report(Severity::WARNING, "writes an input", currentSite, 0, "writes its input %s", region.name.c_str());
    }
    History& history = histories[tensor];
    const bool isAtomic = pipe == STORE && core->atomic != Op::COPY;
    std::vector<int64_t> contested;  // bytes for which either block's value could stay
    history.writes.Each(start, end, [&](int64_t from, int64_t to, const Use* earlier) {
        if (earlier != nullptr) {
            const bool differs = HasData() && memcmp(region.start + from, buffer + (from - origin), to - from) != 0;
            CheckOverwrite(pipe, region, *earlier, isAtomic, differs);
            if (isAtomic && !earlier->isAtomic) {
                Use hidden = *earlier;
                hidden.end = to;
                history.plainWrites.Set(from, hidden, false);
            }
            for (int64_t at = from; differs && IsConcurrent(*earlier) && GarbageHere() != 0 && at < to; ++at) {
                if (!isAtomic && region.start[at] != buffer[at - origin]) {
                    contested.push_back(at);
                }
            }
        } else if (isAtomic && HasData() && IsUntouched(region, from, to)) {
            memset(region.start + from, GarbageHere(), to - from);
            Report(Severity::SUSPECT, "never written", currentSite, 0,
                   "stores atomically into bytes of %s that were never set", region.name.c_str());
        }
    });
    history.plainWrites.Each(start, isAtomic ? end : start, [&](int64_t, int64_t, const Use* earlier) {
        if (earlier != nullptr && IsConcurrent(*earlier)) {
            CheckOverwrite(pipe, region, *earlier, true, true);
        }
    });
    history.reads.Each(start, end, [&](int64_t, int64_t, const Use* read) {
        if (read != nullptr && IsConcurrent(*read)) {
            Report(Severity::SUSPECT, "cores race", read->site, currentSite,
                   "block %u reads bytes of %s that block %u writes at @, with no SyncAll between", read->block,
                   region.name.c_str(), currentBlock);
        }
    });
    history.writes.Set(start, UseUpTo(end, pipe, isAtomic), pipe == SCALAR || !HasData());
    if (pipe == SCALAR) {
        CheckCacheLine(region, history, start);
    }
    if (buffer != nullptr && (isAtomic || memcmp(region.start + start, buffer + (start - origin), end - start) != 0)) {
        ++gmChangeCount;
    }
    if (buffer != nullptr && isAtomic) {
        uint8_t* target = region.start + start;
        const Type type = core->atomicType;
        Calculate(core->atomic, {target, type}, {target, type}, {buffer + (start - origin), type},
                  (end - start) / BytesOf(type));
    } else if (buffer != nullptr) {
        memcpy(region.start + start, buffer + (start - origin), end - start);
    }
    for (const int64_t at : contested) {
        region.start[at] = GarbageHere();
    }
}

void CheckTensors() {
    bool isAnyWritten = false;
    for (size_t number = 0; number < histories.size(); ++number) {
        isAnyWritten |= request.regions[number].role != Role::WORKSPACE && !histories[number].writes.IsEmpty();
    }
    for (size_t number = 0; number < histories.size(); ++number) {
        const Region& region = request.regions[number];
        if (region.role == Role::INPUT) {
            CheckLoaded(region, histories[number]);
        }
        if (region.role != Role::OUTPUT) {
            continue;
        }
        const Intervals& writes = histories[number].writes;
        uint64_t missing = 0;
        uint64_t first = 0;
        Site neighbour = 0;
        writes.Each(0, static_cast<int64_t>(region.bytes), [&](int64_t from, int64_t to, const Use* write) {
            if (write == nullptr && IsUntouched(region, from, to)) {
                first = missing == 0 ? from : first;
                missing += to - from;
            } else if (write != nullptr && (missing == 0 || neighbour == 0)) {
                neighbour = write->site;
            }
        });
        if (missing > 0 && writes.IsEmpty() && isAnyWritten) {
            // Operators declare outputs that they fill only under some attribute.
            Report(Severity::WARNING, "output unused", 0, 0, "nothing writes %s", region.name.c_str());
        } else if (missing > 0 && writes.IsEmpty()) {
            Report(Severity::ERROR, "output unwritten", 0, 0, "nothing writes %s under tiling key %lu",
                   region.name.c_str(), request.key);
        } else if (missing > 0) {
            Report(Severity::ERROR, "output unwritten", neighbour, 0,
                   "%lu of the %lu elements of %s are never written, from element %lu on",
                   CeilDiv(missing, region.elementBytes), region.bytes / region.elementBytes, region.name.c_str(),
                   first / region.elementBytes);
        }
    }
}

}  // namespace tiletune
