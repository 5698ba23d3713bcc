/* Starting NVML, and finding and naming GPUs. */
#include "common.h"

int initializations;

int nvmlInit_v2(void)
{
	REQUIRE(load_driver(), NVML_ERROR_DRIVER_NOT_LOADED);
	REQUIRE(!has_mismatch(), NVML_ERROR_LIB_RM_VERSION_MISMATCH);
	for (unsigned i = 0; i < driver.count; i++)
		await_gpu(driver.gpus[i]);
	__sync_add_and_fetch(&initializations, 1);
	return NVML_SUCCESS;
}
ALSO(nvmlInit, nvmlInit_v2);

int nvmlInitWithFlags(unsigned flags)
{
	return nvmlInit_v2();
}

int nvmlShutdown(void)
{
	BEGIN(true);
	__sync_sub_and_fetch(&initializations, 1);
	return NVML_SUCCESS;
}

const char *nvmlErrorString(unsigned error)
{
	static const char *const texts[] = {
		[NVML_SUCCESS] = "Success",
		[NVML_ERROR_UNINITIALIZED] = "Uninitialized",
		[NVML_ERROR_INVALID_ARGUMENT] = "Invalid Argument",
		[NVML_ERROR_NOT_SUPPORTED] = "Not Supported",
		[NVML_ERROR_NO_PERMISSION] = "Insufficient Permissions",
		[NVML_ERROR_NOT_FOUND] = "Not Found",
		[NVML_ERROR_INSUFFICIENT_SIZE] = "Insufficient Size",
		[NVML_ERROR_DRIVER_NOT_LOADED] = "Driver Not Loaded",
		[NVML_ERROR_TIMEOUT] = "Timeout",
		[NVML_ERROR_GPU_IS_LOST] = "GPU is lost",
		[NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "Driver/library version mismatch",
		[NVML_ERROR_MEMORY] = "Insufficient Memory",
		[NVML_ERROR_ARGUMENT_VERSION_MISMATCH] = "Argument version mismatch",
	};

	return error < COUNT(texts) && texts[error] ? texts[error] : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
	BEGIN(version);
	return give_text(driver.version, version, size);
}

int nvmlSystemGetNVMLVersion(char *version, unsigned size)
{
	char text[64];

	VALID(version);
	REQUIRE(load_driver(), NVML_ERROR_DRIVER_NOT_LOADED);
	snprintf(text, sizeof(text), "%d.%s", cuda_version_number() / 1000, driver.version);
	return give_text(text, version, size);
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
	VALID(version);
	REQUIRE(load_driver(), NVML_ERROR_DRIVER_NOT_LOADED);
	*version = cuda_version_number();
	return NVML_SUCCESS;
}
ALSO(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);

int nvmlDeviceGetCount_v2(unsigned *count)
{
	BEGIN(count);
	*count = driver.count;
	return NVML_SUCCESS;
}
ALSO(nvmlDeviceGetCount, nvmlDeviceGetCount_v2);

static int give_handle(struct gpu *gpu, struct gpu **handle)
{
	REQUIRE(gpu, NVML_ERROR_NOT_FOUND);
	BEGIN_ON(gpu, handle);
	*handle = gpu;
	return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **handle)
{
	BEGIN(index < driver.count);
	return give_handle(driver.gpus[index], handle);
}
ALSO(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2);

int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **handle)
{
	BEGIN(uuid);
	struct gpu *gpu = find_by_uuid(uuid);
	return give_handle(gpu && strlen(gpu->uuid) == strlen(uuid) ? gpu : NULL, handle);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, struct gpu **handle)
{
	BEGIN(id);
	return give_handle(find_by_bus(id), handle);
}
ALSO(nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2);

int nvmlDeviceGetName(struct gpu *gpu, char *name, unsigned size)
{
	char text[96];

	BEGIN_ON(gpu, name);
	snprintf(text, sizeof(text), gpu->parent ? "%s MIG %s" : "%s", gpu->name, gpu->profile);
	return give_text(text, name, size);
}

int nvmlDeviceGetUUID(struct gpu *gpu, char *uuid, unsigned size)
{
	BEGIN_ON(gpu, uuid);
	return give_text(gpu->uuid, uuid, size);
}

int nvmlDeviceGetCudaComputeCapability(struct gpu *gpu, int *major, int *minor)
{
	BEGIN_ON(gpu, major && minor);
	*major = gpu->major_capability;
	*minor = gpu->minor_capability;
	return NVML_SUCCESS;
}

int nvmlDeviceGetArchitecture(struct gpu *gpu, unsigned *architecture)
{
	BEGIN_ON(gpu, architecture);
	architecture_of(gpu, architecture);
	return NVML_SUCCESS;
}

GIVES(nvmlDeviceGetIndex, unsigned, true, gpu->index)
GIVES(nvmlDeviceGetBrand, unsigned, true, NVML_BRAND_NVIDIA)
OF_WHOLE_GPU(nvmlDeviceGetMinorNumber, gpu->minor)
OF_WHOLE_GPU(nvmlDeviceGetDisplayMode, 0)
OF_WHOLE_GPU(nvmlDeviceGetDisplayActive, 0)
OF_WHOLE_GPU(nvmlDeviceGetMultiGpuBoard, 0)

/* building/gpu_driver.py gives it every other name. */
__attribute__((visibility("hidden"))) int unsupported(void)
{
	return NVML_ERROR_NOT_SUPPORTED;
}
