// The table holds no seed, offset or rate: this call's go into the tiling data.
inline std::optional<Tiling> LookupSimThreadExponential(Chip chip, const Shape& self, std::string_view dtype,
                                                        float lambd, std::int64_t seed, std::int64_t offset) {
    const Query query(chip, "SimThreadExponential", {self}, dtype);
    if (!(lambd < 0 || lambd > 0)) return std::nullopt;  // zero or NaN
    const auto key = static_cast<std::uint64_t>(seed), words = static_cast<std::uint64_t>(offset);
    const std::uint64_t draws = words / 4, state = words % 4;
    return query.Find(dtype, {detail::Count(self)},
                      {{"key0", static_cast<std::uint32_t>(key)},
                       {"key1", static_cast<std::uint32_t>(key >> 32)},
                       {"offset_t_low", static_cast<std::uint32_t>(draws)},
                       {"offset_t_high", static_cast<std::uint32_t>(draws >> 32)},
                       {"state", state},
                       {"lambda", lambd}});
}
