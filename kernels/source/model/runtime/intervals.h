// Who last used each stretch of a tensor.
#pragma once

#include <algorithm>
#include <map>

#include "runtime/launch.h"

namespace tiletune {

struct Use {
    int64_t end;
    int32_t event;
    Site site;
    uint32_t block;
    uint32_t phase;
    Pipe pipe;
    bool isAtomic;
};

class Intervals {
public:
    // Calls `visit(start, end, use)` for each piece of the stretch, with a null `use` where there is none.
    template <class Visit>
    void Each(int64_t start, int64_t end, Visit visit) const {
        auto next = uses_.upper_bound(start);
        if (next != uses_.begin() && std::prev(next)->second.end > start) {
            --next;
        }
        while (start < end) {
            const bool isGap = next == uses_.end() || next->first > start;
            const int64_t gapEnd = next == uses_.end() ? end : next->first;
            const int64_t stop = std::min(end, isGap ? gapEnd : next->second.end);
            visit(start, stop, isGap ? nullptr : &(next++)->second);
            start = stop;
        }
    }

    // If `extend` is set, a like use that ends at `start` grows, and keeps the map small.
    void Set(int64_t start, const Use& use, bool extend) {
        const auto last = Split(use.end);
        const auto after = uses_.erase(Split(start), last);
        if (extend && after != uses_.begin()) {
            Use& before = std::prev(after)->second;
            if (before.end == start && before.block == use.block && before.phase == use.phase &&
                before.site == use.site) {
                before = use;
                return;
            }
        }
        uses_.emplace_hint(after, start, use);
    }

    [[nodiscard]] bool IsEmpty() const { return uses_.empty(); }

private:
    std::map<int64_t, Use>::iterator Split(int64_t at) {
        const auto next = uses_.lower_bound(at);
        if (next == uses_.begin() || std::prev(next)->second.end <= at) {
            return next;
        }
        Use& before = std::prev(next)->second;
        const auto added = uses_.emplace_hint(next, at, before);
        before.end = at;
        return added;
    }

    std::map<int64_t, Use> uses_;
};

}  // namespace tiletune
