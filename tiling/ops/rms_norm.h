// The table holds no epsilon: this call's goes into the tiling data.
inline std::optional<Tiling> LookupRmsNorm(Chip chip, const Shape& x, const Shape& gamma, std::string_view dtype,
                                           std::string_view gamma_dtype, float epsilon) {
    const Query query(chip, "RmsNorm", {x, gamma}, dtype, {{"gamma_dtype", gamma_dtype == dtype ? "" : gamma_dtype}});
    const bool mixed = gamma_dtype != dtype;
    const std::int64_t width = detail::Count(gamma);
    if (gamma.empty() || gamma.size() > x.size() || width == 0 || !(epsilon >= 0)) return std::nullopt;
    if (!std::equal(gamma.rbegin(), gamma.rend(), x.rbegin()) || (mixed && gamma_dtype != "float32")) return std::nullopt;
    const bool few_rows = x[0] <= 512 && (x.size() == 2 || (x.size() == 3 && x[1] <= 8));
    const bool small = few_rows && dtype != "float32" && gamma.size() == 1 && width <= 5120;
    const std::string kind = std::string(dtype) + (mixed ? ", float32 gamma" : small ? ", small batch" : "");
    return query.Find(kind, {detail::Count(x) / width, width}, {{"epsilon", epsilon}});
}
