// What the distilled rules below are written with.

${arithmetic}
inline bool Equal(const Shape& shape, std::initializer_list<Int> sizes) {
    return std::equal(shape.begin(), shape.end(), sizes.begin(), sizes.end());
}

inline bool HasRanks(const Inputs& shapes, std::initializer_list<std::size_t> ranks) {
    bool same = shapes.size() == ranks.size();
    for (std::size_t i = 0; same && i < ranks.size(); ++i) same = shapes[i].size() == ranks.begin()[i];
    return same;
}

inline bool FitsFloat(double value) { return std::fabs(value) <= static_cast<double>(FLT_MAX); }

// Begins a tiling whose data is all zeros, and returns that data.
inline std::uint8_t* Start(Answer& answer, const Scope& scope, std::uint64_t key, Int block_dim, Int workspace_bytes,
                           std::size_t data_bytes, std::initializer_list<Knob> knobs) {
    answer = {&scope, Tiling{key, static_cast<std::uint32_t>(block_dim), static_cast<std::size_t>(workspace_bytes),
                             std::vector<std::uint8_t>(data_bytes), knobs, ""}};
    return answer.tiling->data.data();
}

template <class Stored = Int, class Given = Int>
void Put(std::uint8_t* field, std::initializer_list<std::common_type_t<Given>> values) {
    for (const Given value : values) {
        const auto stored = static_cast<Stored>(value);
        std::memcpy(field, &stored, sizeof stored);
        field += sizeof stored;
    }
}

// Each rule was traced from tiletune's Python. Match tests that a call is of the rule's family, whose variables are n0
// and on. Choose works out the knobs, k0 and on. Each Tile derives the tiling data of one template. Choose and Tile
// return false where the vendor's tiling stays: by choice, or because a limit of the kernel does not hold.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

${rules}
#pragma GCC diagnostic pop
