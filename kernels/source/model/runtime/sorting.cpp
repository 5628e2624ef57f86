// Sorts and merges of scores with their indices: 8 bytes a pair, the highest score first, and stable.
#include <algorithm>
#include <cmath>

#include "runtime/arithmetic.h"
#include "runtime/core.h"

namespace tiletune {
namespace {

constexpr uint64_t PAIR_BYTES = 8;
constexpr uint32_t SORTED_AT_ONCE = 32;
constexpr uint32_t MOST_LISTS = 4;

float ScoreOf(const void* pair, Type type) {
    float buffer = 0;
    const float score = *AsFloats({pair, type}, 1, &buffer);
    return std::isnan(score) ? INFINITY : score;
}

}  // namespace

void SortRuns(const Ub& target, const Ub& scores, const Ub& indices, uint32_t runs, uint32_t length) {
    BeginCall();
    const uint64_t size = BytesOf(scores.type);
    const uint64_t count = uint64_t{runs} * length;
    // A run of more than 32 is then merged, four lists at a time.
    for (uint32_t sorted = SORTED_AT_ONCE; sorted < MOST_LISTS * length; sorted *= MOST_LISTS) {
        Issue(VECTOR, Work::sort, count / SORTED_AT_ONCE);
    }
    if (count == 0) {
        return;
    }
    for (const Ub& operand : {target, scores, indices}) {
        RequireAligned(operand);
    }
    Read(VECTOR, scores, {scores.address, count * size});
    Read(VECTOR, indices, {indices.address, count * sizeof(uint32_t)});
    Write(VECTOR, target, {target.address, count * PAIR_BYTES});
    if (!HasData()) {
        return;
    }
    std::vector<uint64_t> pairs(count);
    for (uint64_t at = 0; at < count; ++at) {
        pairs[at] = uint64_t{Peek<uint32_t>(UbPointer(indices.address), at)} << 32;
        memcpy(&pairs[at], UbPointer(scores.address + at * size), size);
    }
    for (auto run = pairs.begin(); run != pairs.end(); run += length) {
        std::stable_sort(run, run + length,
                         [&](uint64_t a, uint64_t b) { return ScoreOf(&a, scores.type) > ScoreOf(&b, scores.type); });
    }
    memcpy(UbPointer(target.address), pairs.data(), count * PAIR_BYTES);
}

// Each repeat takes the lists that follow those of the last.
void MergeRuns(const Ub& target, const Ub* sources, const uint16_t* lengths, uint32_t lists, uint32_t repeats,
               bool stopWhenOneEnds) {
    BeginCall();
    uint64_t total = 0;
    for (uint32_t list = 0; list < lists; ++list) {
        total += lengths[list];
    }
    Issue(VECTOR, Work::sort, repeats * CeilDiv(total, SORTED_AT_ONCE));
    for (uint32_t list = 0; list < lists; ++list) {
        RequireAligned(sources[list], PAIR_BYTES);
        Read(VECTOR, sources[list], {sources[list].address, lengths[list] * PAIR_BYTES, repeats, total * PAIR_BYTES});
    }
    std::vector<uint64_t> merged;
    for (uint64_t repeat = 0; repeat < repeats && (HasData() || stopWhenOneEnds); ++repeat) {
        std::ranges::fill(core->merged, 0);
        for (bool isOver = false; !isOver;) {
            const uint8_t* best = nullptr;
            uint32_t chosen = 0;
            for (uint32_t list = 0; list < lists; ++list) {
                const uint8_t* head =
                    UbPointer(sources[list].address + (repeat * total + core->merged[list]) * PAIR_BYTES);
                if (core->merged[list] < lengths[list] &&
                    (best == nullptr || ScoreOf(head, target.type) > ScoreOf(best, target.type))) {
                    best = head;
                    chosen = list;
                }
            }
            if (best != nullptr) {
                merged.push_back(Peek<uint64_t>(best));
            }
            isOver = best == nullptr || (++core->merged[chosen] == lengths[chosen] && stopWhenOneEnds);
        }
    }
    RequireAligned(target);
    Write(VECTOR, target, {target.address, (stopWhenOneEnds ? merged.size() : repeats * total) * PAIR_BYTES});
    if (!merged.empty()) {
        memcpy(UbPointer(target.address), merged.data(), merged.size() * PAIR_BYTES);
    }
}

// The scores, or the indices, of the first `count` pairs.
void TakeFields(const Ub& target, const Ub& sorted, uint32_t offset, uint32_t count) {
    BeginCall();
    const uint64_t size = BytesOf(target.type);
    Issue(VECTOR, Work::gather_mask, CeilDiv(count * PAIR_BYTES, REPEAT_BYTES));
    Read(VECTOR, sorted, {sorted.address, count * PAIR_BYTES});
    Write(VECTOR, target, {target.address, count * size});
    for (uint64_t at = 0; HasData() && at < count; ++at) {
        memcpy(UbPointer(target.address + at * size), UbPointer(sorted.address + at * PAIR_BYTES + offset), size);
    }
}

void ReadMerged(uint16_t* counts) {
    BeginCall();
    Drain(VECTOR);
    Issue(SCALAR, Work::scalar_read, 1);
    ++scalarReadCount;
    std::ranges::copy(core->merged, counts);
}

}  // namespace tiletune
