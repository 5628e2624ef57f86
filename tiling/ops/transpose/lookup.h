// Takes the shape and perm as given or already reduced. Entries of `perm` may be negative.
inline std::optional<Tiling> LookupTranspose(Chip chip, const Shape& x, const Shape& perm, std::int64_t element_bytes) {
    const Query query(chip, "Transpose", {x}, DtypeOfSize(element_bytes), {{"perm", perm}});
    const auto rank = static_cast<std::int64_t>(x.size());
    if (rank < 1 || rank > 8 || perm.size() != x.size() || detail::Count(x) == 0) return std::nullopt;
    std::array<bool, 8> seen{};
    std::array<std::int64_t, 8> joined{};  // by first axis, the size of each run of axes that stay neighbours
    std::vector<std::size_t> firsts;       // in output order
    std::size_t next = x.size();           // the axis that would continue the current run
    for (const std::int64_t entry : perm) {
        if (entry < -rank || entry >= rank) return std::nullopt;
        const auto axis = static_cast<std::size_t>(entry < 0 ? entry + rank : entry);
        if (seen[axis]) return std::nullopt;
        seen[axis] = true;
        if (x[axis] == 1) continue;
        if (axis != next) {
            firsts.push_back(axis);
            joined[axis] = 1;
        }
        joined[firsts.back()] *= x[axis];
        next = axis + 1;
        while (next < x.size() && x[next] == 1) ++next;
    }
    if (firsts.empty()) {
        firsts.push_back(0);
        joined[0] = 1;
    }
    Shape sizes;
    std::array<std::size_t, 8> number{};
    for (std::size_t axis = 0; axis < x.size(); ++axis) {
        number[axis] = sizes.size();
        if (joined[axis] != 0) sizes.push_back(joined[axis]);
    }
    std::string kind = std::to_string(element_bytes) + " B perm ";
    for (const std::size_t first : firsts) kind += std::to_string(number[first]);
    return query.Find(kind, sizes);
}
