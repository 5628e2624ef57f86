// Tiling keys that stand for the template arguments of a kernel. The arguments are packed from the lowest bit up, in
// the order of their declaration. An unsigned one is packed as its place among its declared values.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace tiletune {
struct TemplateParameter {
    TemplateParameter(const char* name, const char* kind, unsigned bits, std::initializer_list<uint64_t> declared);
    const char* name;
    const char* kind;
    unsigned bits;
    std::vector<uint64_t> values;
};

using TemplateParameters = const std::vector<TemplateParameter>*;
TemplateParameters DeclareTemplate(const char* file, std::initializer_list<TemplateParameter> parameters);
uint64_t TemplateKey(TemplateParameters parameters, std::initializer_list<uint64_t> arguments);
void DescribeTemplates();
}  // namespace tiletune

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

// The kernel takes a "dtype" as a number, and a "type" as the type of that number.
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::tiletune::TemplateParameter(#name, "dtype", 8, {__VA_ARGS__})
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) ::tiletune::TemplateParameter(#name, "type", 8, {__VA_ARGS__})
#define ASCENDC_TPL_FORMAT_DECL(name, ...) ::tiletune::TemplateParameter(#name, "format", 8, {__VA_ARGS__})
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::tiletune::TemplateParameter(#name, "bool", 1, {__VA_ARGS__})
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::tiletune::TemplateParameter(#name, "uint", bits, {__VA_ARGS__})
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) ::tiletune::TemplateParameter(#name, "kernel type", 8, {__VA_ARGS__})
#define ASCENDC_TPL_ARGS_DECL(type, ...)                                \
    static const ::tiletune::TemplateParameters g_tilingDeclareParams = \
        ::tiletune::DeclareTemplate(__FILE__, {__VA_ARGS__})

// The combinations for which a kernel is built. The kernel's side checks a key against them.
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::tiletune::TemplateKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
