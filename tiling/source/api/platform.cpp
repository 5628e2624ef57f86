#include "platform.h"

#include "log.h"

fe::PlatFormInfos& tiletune::ThePlatform() {
    static fe::PlatFormInfos platform;
    return platform;
}

namespace fe {
uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const {
    return type == "VectorCore" || type == "MIX_VECTOR_CORE" || type == "MIX_AIV" ? vector_cores : cube_cores;
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const {
    if (memory >= LocalMemType::HBM) {
        tiletune::Unmodelled("the size of a memory other than UB, L0, L1 and L2");
    }
    bytes = memory_bytes[static_cast<int>(memory)];
}

bool PlatFormInfos::GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const {
    const auto size = [this](LocalMemType memory) { return std::to_string(memory_bytes[static_cast<int>(memory)]); };
    const std::pair<const char*, std::string> entries[] = {
        {"version.SoC_version", name},
        {"version.Short_SoC_version", family},
        {"version.NpuArch", "2201"},
        {"SoCInfo.core_type_list", "CubeCore,VectorCore"},
        {"SoCInfo.ai_core_cnt", std::to_string(cube_cores)},
        {"SoCInfo.cube_core_cnt", std::to_string(cube_cores)},
        {"SoCInfo.vector_core_cnt", std::to_string(vector_cores)},
        {"SoCInfo.l2_size", size(LocalMemType::L2)},
        {"AICoreSpec.ub_size", size(LocalMemType::UB)},
        {"AICoreSpec.l1_size", size(LocalMemType::L1)},
        {"AICoreSpec.ubblock_size", "32"},
    };
    const std::string wanted = section + "." + key;
    for (const auto& [place, text] : entries) {
        if (wanted == place) {
            value = text;
            return true;
        }
    }
    tiletune::Unmodelled("the platform's entry " + wanted);
}

PlatformInfoManager& PlatformInfoManager::Instance() {
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional) const {
    const PlatFormInfos& chip = tiletune::ThePlatform();
    platform.str_info.short_soc_version = chip.family;
    platform.soc_info.ai_core_cnt = chip.cube_cores;
    platform.soc_info.vector_core_cnt = chip.vector_cores;
    chip.GetLocalMemSize(LocalMemType::UB, platform.ai_core_spec.ub_size);
    optional.soc_version = chip.name;
    return 0;
}
}  // namespace fe

namespace platform_ascendc {
void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const {
    platform_->GetLocalMemSize(static_cast<fe::LocalMemType>(memory), bytes);
    if (memory == CoreMemType::UB || memory == CoreMemType::L1) {
        bytes -= platform_->reserved_bytes;
    }
    if (memory == CoreMemType::UB) {
        bytes -= held_bytes_;
    }
}

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
    if (cube_cores == 0 || cube_cores > vector_cores) {
        return slices;
    }
    const uint32_t ratio = vector_cores / cube_cores;
    const uint32_t blocks = (slices + ratio - 1) / ratio;
    return ratio == 2 && blocks > cube_cores ? 0 : blocks;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char* /*chip*/) {
    static PlatformAscendC platform(&tiletune::ThePlatform());
    return &platform;
}
}  // namespace platform_ascendc
