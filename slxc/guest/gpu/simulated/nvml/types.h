/* The part of NVML's interface that is simulated. A test compares it with NVIDIA's header. */
enum {
	NVML_SUCCESS = 0,
	NVML_ERROR_UNINITIALIZED = 1,
	NVML_ERROR_INVALID_ARGUMENT = 2,
	NVML_ERROR_NOT_SUPPORTED = 3,
	NVML_ERROR_NO_PERMISSION = 4,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_INSUFFICIENT_SIZE = 7,
	NVML_ERROR_DRIVER_NOT_LOADED = 9,
	NVML_ERROR_TIMEOUT = 10,
	NVML_ERROR_GPU_IS_LOST = 15,
	NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
	NVML_ERROR_MEMORY = 20,
	NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,

	NVML_BRAND_NVIDIA = 14,
	NVML_CLOCK_MEM = 2,
	NVML_CLOCK_COUNT = 4,
	NVML_COMPUTEMODE_PROHIBITED = 2,
	NVML_COMPUTEMODE_EXCLUSIVE_PROCESS = 3,
	NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
	NVML_MEMORY_LOCATION_DRAM = 2,
	NVML_NVLINK_MAX_LINKS = 18,
	NVML_TOPOLOGY_NODE = 40,
	NVML_TOPOLOGY_SYSTEM = 50,
	NVML_VALUE_TYPE_UNSIGNED_INT = 1,
	NVML_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
	NVML_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
	NVML_FI_DEV_ECC_SBE_AGG_TOTAL = 5,
	NVML_FI_DEV_ECC_DBE_AGG_TOTAL = 6,
	NVML_FI_DEV_MEMORY_TEMP = 82,
	NVML_FI_DEV_NVLINK_LINK_COUNT = 91,
	NVML_FI_DEV_POWER_INSTANT = 186,

	nvmlEventTypeSingleBitEccError = 1,
	nvmlEventTypeDoubleBitEccError = 2,
	nvmlEventTypePState = 4,
	nvmlEventTypeXidCriticalError = 8,
	nvmlEventTypeClock = 16,
};

typedef unsigned long long wide;

typedef struct {
	char busIdLegacy[16];
	unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
	char busId[32];
} nvmlPciInfo_t;

typedef struct {
	wide total, free, used;
} nvmlMemory_t;

typedef struct {
	unsigned version;
	wide total, reserved, free, used;
} nvmlMemory_v2_t;

typedef struct {
	wide bar1Total, bar1Free, bar1Used;
} nvmlBAR1Memory_t;

typedef struct {
	unsigned gpu, memory;
} nvmlUtilization_t;

typedef struct {
	unsigned version, sensorType;
	int temperature;
} nvmlTemperature_t;

typedef struct {
	unsigned pid;
	wide usedGpuMemory;
} nvmlProcessInfo_v1_t;

typedef struct {
	unsigned pid;
	wide usedGpuMemory;
	unsigned gpuInstanceId, computeInstanceId;
} nvmlProcessInfo_t;

typedef struct {
	unsigned pid;
	wide timeStamp;
	unsigned smUtil, memUtil, encUtil, decUtil;
} nvmlProcessUtilizationSample_t;

typedef struct {
	unsigned fieldId, scopeId;
	long long timestamp, latencyUsec;
	unsigned valueType, nvmlReturn;
	wide value;
} nvmlFieldValue_t;

typedef struct {
	unsigned multiprocessorCount, sharedCopyEngineCount, sharedDecoderCount, sharedEncoderCount;
	unsigned sharedJpegCount, sharedOfaCount, gpuInstanceSliceCount, computeInstanceSliceCount;
	wide memorySizeMB;
} nvmlDeviceAttributes_t;

typedef struct {
	void *device;
	wide eventType, eventData;
	unsigned gpuInstanceId, computeInstanceId;
} nvmlEventData_t;
