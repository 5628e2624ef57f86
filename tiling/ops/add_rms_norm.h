// `op` is the node's type, AddRmsNorm or InplaceAddRmsNorm: one host function serves both, but their kernels have
// different keys. `outputs` is "all", "y_x" or "y". The table holds no epsilon: this call's goes into the tiling data.
inline std::optional<Tiling> LookupAddRmsNorm(Chip chip, std::string_view op, const Shape& x1, const Shape& x2,
                                              const Shape& gamma, std::string_view dtype, float epsilon,
                                              std::string_view outputs = "all") {
    const Query query(chip, op, {x1, x2, gamma}, dtype, {{"outputs", outputs == "all" ? "" : outputs}});
    const std::int64_t width = detail::Count(gamma);
    if (x2 != x1 || gamma.empty() || gamma.size() > x1.size() || width == 0 || !(epsilon >= 0)) return std::nullopt;
    const bool all = outputs == "all";
    if (all ? !std::equal(gamma.rbegin(), gamma.rend(), x1.rbegin()) : gamma != Shape{1, x1.back()}) return std::nullopt;
    const bool few_rows = x1[0] <= 512 && (x1.size() == 2 || (x1.size() == 3 && x1[1] <= 8));
    const bool small = few_rows && dtype != "float32" && gamma.size() == 1 && width <= 2000;
    const std::string kind = std::string(dtype) + (!all ? ", outputs " + std::string(outputs) : small ? ", small batch" : "");
    return query.Find(kind, {detail::Count(x1) / width, width}, {{"epsilon", epsilon}});
}
