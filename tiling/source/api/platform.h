// The chip, as a host is told of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2102 = 2102,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3004 = 3004,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3505 = 3505,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xFFFF,
};

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return vector_cores; }  // what the runtime sets for a vector kernel
    uint32_t GetCoreNumByType(const std::string& type) const;
    void GetLocalMemSize(const LocalMemType& memory, uint64_t& bytes) const;
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
    bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const {
        return GetPlatformRes(section, key, value);
    }

    const char* name = "";    // such as Ascend910B2
    const char* family = "";  // Ascend910B or Ascend910_93
    uint32_t vector_cores = 0;
    uint32_t cube_cores = 0;
    uint64_t reserved_bytes = 0;  // of UB and of L1, which PlatformAscendC holds back
    uint64_t memory_bytes[static_cast<int>(LocalMemType::RESERVED)] = {};
};

struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt = 0;
        uint32_t vector_core_cnt = 0;
    } soc_info;
    struct {
        uint64_t ub_size = 0;
    } ai_core_spec;
};

struct OptionalInfo {
    std::string soc_version;
};

class PlatformInfoManager {
public:
    static PlatformInfoManager& Instance();
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional) const;
};
}  // namespace fe

namespace tiletune {
fe::PlatFormInfos& ThePlatform();
}

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
    ASCEND910 = 0,
    ASCEND910B = 1,
    ASCEND310P = 2,
    ASCEND310B = 3,
    ASCEND950 = 4,
    ASCEND910_95 = 4,
    ASCEND910_55 = 5,
    AS31XM1 = 6,
    ASCEND310 = 9,
    ASCEND610 = 10,
    ASCEND610Lite = 11,
    ASCEND910_93 = 12,
    MC62 = 18,
    MC62CM12A = 18,
    KIRINX90 = 20,
    KIRIN9030 = 21,
    ASCEND350 = 23,
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}
    SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }  // the 910_93 says so too
    NpuArch GetCurNpuArch() const { return NpuArch::DAV_2201; }
    uint32_t GetCoreNum() const { return platform_->GetCoreNum(); }
    uint32_t GetCoreNumAiv() const { return platform_->vector_cores; }
    uint32_t GetCoreNumAic() const { return platform_->cube_cores; }
    uint32_t GetCoreNumVector() const { return 0; }  // counts the extra cores of the 310P
    uint32_t GetLibApiWorkSpaceSize() const { return 16U << 20; }
    uint32_t GetResCubeGroupWorkSpaceSize() const { return 1U << 20; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1U << 20; }
    uint32_t GetVecRegLen() const { return 0; }  // only the 950 has vector registers
    void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const;
    void ReserveLocalMemory(ReservedSize size) { held_bytes_ = 8192U << static_cast<int>(size); }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const;
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
        return CalcTschNumBlocks(slices, cube_cores, vector_cores);
    }

private:
    fe::PlatFormInfos* platform_;
    uint32_t held_bytes_ = 0;
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* chip = nullptr);
};
}  // namespace platform_ascendc
